import asyncio

import pytest
from pydantic import BaseModel

from harnest.adapters.models.configured import ConfiguredModels
from harnest.domain.models.deferred import DeferredModel, OpenedModels
from harnest.domain.models.messages import ToolSpec
from harnest.model import LiteLLMModel
from harnest.testing import Message, ModelError, ModelRequest, ScriptedModel, call, call_named_tool


class Forecast(BaseModel):
    degrees: int


async def converse(model, replies):
    messages = [Message(role="user", text="Hi")]
    for _ in range(replies):
        await asyncio.sleep(0)
        messages.append((await model.complete(ModelRequest(messages=messages))).as_message())
    return [message.text or [(c.name, c.arguments) for c in message.tool_calls] for message in messages[1:]]


def test_each_concurrent_session_hears_the_whole_script():
    model = ScriptedModel([call("find", name="Åse"), call("now")], Forecast(degrees=3), "Bye")

    async def sessions():
        return await asyncio.gather(converse(model, 3), converse(model, 3))

    heard = [[("find", '{"name": "Åse"}'), ("now", "{}")], '{"degrees": 3}', "Bye"]
    assert asyncio.run(sessions()) == [heard, heard]
    assert [len(request.messages) for request in model.requests] == [1, 1, 2, 2, 3, 3]


def test_a_script_that_runs_out_says_so_unless_it_repeats():
    assert asyncio.run(converse(ScriptedModel("A", "B", repeat=True), 3)) == ["A", "B", "A"]
    with pytest.raises(ModelError, match="asked for reply 2"):
        asyncio.run(converse(ScriptedModel("A"), 2))


def test_a_lone_function_answers_every_request():
    async def count(request):
        return str(len(request.messages))

    assert asyncio.run(converse(ScriptedModel(count), 2)) == ["1", "2"]


def test_text_streams_word_by_word():
    pieces = []
    asyncio.run(ScriptedModel(" Two  words\n").complete(ModelRequest(messages=[]), pieces.append))
    assert pieces == [" ", "Two  ", "words\n"]


def test_any_model_is_accepted_and_a_frameworks_own_is_left_alone():
    model = ScriptedModel("Hi")
    assert ConfiguredModels({}).open(model) is model
    assert ConfiguredModels({}).open("gemini-2.5-flash") is None


def test_a_built_model_is_opened_by_the_running_application():
    class Fixed:
        def __init__(self, text):
            self.open = lambda _: ScriptedModel(text)

    deferred = DeferredModel(LiteLLMModel.from_openai_environment(), lambda: Fixed("Alone"))

    async def inside_then_outside():
        async with OpenedModels(Fixed("Running")).running():
            inside = await converse(deferred.opened(), 1)
        return inside + await converse(deferred.opened(), 1)

    assert asyncio.run(inside_then_outside()) == ["Running", "Alone"]


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        ("Please find-order A 1", {"id": "A 1"}),
        ('find_order id="A 1" tags=[1, 2] n=3', {"id": "A 1", "tags": "[1, 2]", "n": "3"}),
        ('find_order {"id": 1}', {"id": 1}),
        ("find_orders", None),
    ],
)
def test_a_message_can_name_the_tool_to_call(message, arguments):
    tools = [ToolSpec(name="find_order", description="", parameters={"required": ["id"]})]
    request = ModelRequest(messages=[Message(role="user", text=message)], tools=tools)
    assert call_named_tool(request) == (arguments and call("find_order", **arguments))
