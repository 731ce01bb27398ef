"""What every model adapter does, against a strict OpenAI-compatible server."""

import asyncio
import json
import socket
import time

import pytest

from harnest.adapters.models.configured import ConfiguredModels
from harnest.domain.models.messages import Attachment, Message, ModelRequest, ToolCall, ToolSpec, Usage
from harnest.domain.models.ports import ModelError
from harnest.model import LiteLLMModel
from support.model_server import KEY, Failure, ModelServer, Reply, call

HELLO = ModelRequest(messages=[Message(role="user", text="Hello")])
WEATHER = ToolSpec(
    name="weather",
    description="Today's",
    parameters={"type": "object", "properties": {"city": {"type": "string"}}},
)


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture(params=["openai", "hosted_vllm"], ids=["direct", "litellm"])
def open_model(request, server):
    def open_model(**keywords):
        declared = LiteLLMModel(
            f"{request.param}/org/m", **{"api_base": server.url, "api_key": KEY, **keywords}
        )
        return ConfiguredModels({}).open(declared)

    return open_model


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def complete(request, open_model):
    def complete(model_request=HELLO, **keywords):
        pieces = []
        reply = asyncio.run(
            open_model(**keywords).complete(model_request, pieces.append if request.param else None)
        )
        assert "".join(pieces) == (reply.text if request.param else "")
        return reply

    return complete


def test_answers_with_text_reasoning_and_usage(server, complete):
    server.script(Reply("Grüße, 世界 🎉\nand more", thinking="Be kind."))
    reply = complete()
    assert (reply.text, reply.thinking, reply.finish_reason) == (
        "Grüße, 世界 🎉\nand more",
        "Be kind.",
        "stop",
    )
    assert reply.usage == Usage(10, 5, 15)
    assert server.requests[0]["model"] == "org/m"
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"


def test_calls_tools_in_parallel_and_takes_their_results(server, complete):
    server.script([call("weather", city="Oslo"), call("weather", city="Zürich")])
    reply = complete(ModelRequest(messages=HELLO.messages, tools=[WEATHER]))
    assert [json.loads(each.arguments) for each in reply.tool_calls] == [{"city": "Oslo"}, {"city": "Zürich"}]
    assert server.requests[0]["tools"][0]["function"]["parameters"] == WEATHER.parameters

    results = [Message(role="tool", text="snow", answers=each) for each in reply.tool_calls]
    messages = [*HELLO.messages, reply.as_message(), *results]
    assert complete(ModelRequest(messages=messages, tools=[WEATHER])).text == "Result: snow"


def test_a_malformed_call_in_the_history_does_not_spoil_later_turns(server, complete):
    broken = ToolCall("c1", "weather", '{"city": "Os')
    answer = Message(role="tool", text="That was not JSON", answers=broken)
    complete(
        ModelRequest(messages=[*HELLO.messages, Message(role="assistant", tool_calls=(broken,)), answer])
    )
    assert server.requests[0]["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_asks_for_structured_output(server, complete):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    complete(ModelRequest(messages=HELLO.messages, output_schema=schema))
    assert server.requests[0]["response_format"]["json_schema"]["schema"] == schema


def test_a_requests_settings_win_over_the_connectors(server, complete):
    request = ModelRequest(messages=HELLO.messages, settings={"temperature": 0.1})
    complete(request, temperature=0.9, top_p=0.5, extra_headers={"X-Team": "a"}, extra_body={"min_p": 0.2})
    assert {key: server.requests[0][key] for key in ("temperature", "top_p", "min_p")} == {
        "temperature": 0.1,
        "top_p": 0.5,
        "min_p": 0.2,
    }
    assert server.headers[0]["X-Team"] == "a"


def test_sends_images(server, complete):
    image = Attachment(media_type="image/png", url="data:image/png;base64,AAAA")
    complete(ModelRequest(messages=[Message(role="user", text="What is it?", attachments=(image,))]))
    assert server.requests[0]["messages"][0]["content"] == [
        {"type": "text", "text": "What is it?"},
        {"type": "image_url", "image_url": {"url": image.url}},
    ]


def test_waits_as_long_as_the_server_asks(server, complete):
    arrivals = []
    for step in (Failure(429, retry_after=0.6), "Now"):
        server.script(lambda _, step=step: arrivals.append(time.monotonic()) or step)
    assert complete().text == "Now"
    assert arrivals[1] - arrivals[0] >= 0.6


def test_gives_up_after_its_retries(server, complete):
    server.script(*[Failure(503, retry_after=0)] * 5)
    with pytest.raises(ModelError, match="overloaded"):
        complete(num_retries=2)
    assert len(server.requests) == 3


def test_a_refusal_is_final_and_shows_no_key(server, complete):
    server.script(Failure(401, f"Incorrect API key: {KEY}"))
    with pytest.raises(ModelError, match="Incorrect API key") as raised:
        complete()
    assert KEY not in str(raised.value)
    assert len(server.requests) == 1


def test_never_repeats_streamed_text(server, open_model):
    server.script(Reply("one two three four", cut_after=2, chunk_delay=0.05))
    pieces = []
    with pytest.raises(ModelError):
        asyncio.run(open_model().complete(HELLO, pieces.append))
    assert (pieces, len(server.requests)) == (["one ", "two "], 1)


def test_retries_a_reply_that_broke_before_any_text(server, complete):
    server.script(Reply(calls=[call("weather", city="Oslo")], cut_after=2), "Whole")
    reply = complete()
    assert (reply.text, reply.tool_calls) == ("Whole", ())


def test_a_silent_server_times_out(server, complete):
    server.script(Reply("late", delay=60))
    with pytest.raises(ModelError, match=r"silent for 0.2 seconds|Timeout"):
        complete(timeout=0.2, num_retries=0)


def test_an_unreachable_server_is_named(complete):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        with pytest.raises(ModelError, match=str(port)):
            complete(api_base=f"http://127.0.0.1:{port}/v1", num_retries=0)


def test_a_fault_in_the_reader_is_not_blamed_on_the_model(open_model):
    def reader(_):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        asyncio.run(open_model().complete(HELLO, reader))
