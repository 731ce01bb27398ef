"""A prompt that passes Ollama's context is compacted or refused, and never answered in part."""

import asyncio

import pytest

from harnest.adapters.models.configured import ConfiguredModels
from harnest.domain.models.compaction import CompactionRules, FittedConversation
from harnest.domain.models.decorator import window_of
from harnest.domain.models.messages import Message, ModelRequest, ToolCall
from harnest.model import LiteLLMModel, ModelError
from support.providers.ollama import CONTEXT, Ollama

CALL = ToolCall("one", "look", '{"at": "this"}')
LONG = ModelRequest(messages=[Message(role="user", text="word " * CONTEXT)])
BOTH_APIS = pytest.mark.parametrize("name", ["openai/smol", "ollama_chat/smol"])


class Chat(FittedConversation):
    def __init__(self, model, messages):
        super().__init__(CompactionRules(), messages)
        self.model, self.shown = model, []

    async def send(self, request, shorten):
        return await self.model.complete(shorten(request), self.shown.append)

    async def write_summary(self, old, as_request):
        return (await self.model.complete(as_request(ModelRequest(messages=old)))).text

    def how_to_read_more(self, result, offset):
        return ""

    async def say(self, text):
        self.messages.append(Message(role="user", text=text))
        instructions = ModelRequest(messages=[Message(role="system", text="Be brief.")])
        self.messages.append((await self.complete(self.model, instructions)).as_message())


@pytest.fixture
def ollama(monkeypatch):
    with Ollama() as server:
        monkeypatch.setenv("OLLAMA_API_BASE", server.url)  # LiteLLM's own look-ups go by this.
        yield server


def model_on(server, name="openai/smol"):
    url = server.url + "/v1" * name.startswith("openai/")
    return ConfiguredModels({}).open(LiteLLMModel(name, api_base=url, num_retries=0))


def history(turns):
    turn = [
        Message(role="user", text="word " * 60),
        Message(role="assistant", tool_calls=(CALL,)),
        Message(role="tool", text="A cat", answers=CALL),
        Message(role="assistant", text="Noted."),
    ]
    return turn * turns


@BOTH_APIS
@pytest.mark.parametrize("earlier_turns", [0, 40])
def test_a_long_chat_is_summarised_even_if_it_is_too_long_at_its_first_call(ollama, name, earlier_turns):
    chat = Chat(model_on(ollama, name), history(earlier_turns))

    async def talk():
        for _ in range(12):
            await chat.say("word " * 120)

    asyncio.run(talk())
    assert (chat.shown, chat.summary, window_of(chat.model)) == (["Noted."] * 12, "They talked.", CONTEXT)
    assert not any(was_cut for _, was_cut in ollama.answered[1:])


@BOTH_APIS
@pytest.mark.parametrize("streams", [False, True])
def test_one_message_that_is_too_long_is_refused_before_any_text(ollama, name, streams):
    model, shown = model_on(ollama, name), []

    async def ask_at_once():
        calls = (model.complete(LONG, shown.append if streams else None) for _ in range(2))
        return await asyncio.gather(*calls, return_exceptions=True)

    for errors in (asyncio.run(ask_at_once()), asyncio.run(ask_at_once())):
        assert [(type(each), each.reason, each.window) for each in errors] == [
            (ModelError, "context_overflow", CONTEXT)
        ] * 2
        ollama.is_loaded = False  # As after five idle minutes.
    assert not shown


def test_a_short_prompt_is_sent_once(ollama):
    model = model_on(ollama)
    for _ in range(2):
        asyncio.run(model.complete(ModelRequest(messages=[Message(role="user", text="Hello")]), print))
    assert len(ollama.answered) == 2


def test_another_server_is_asked_nothing_more():
    with Ollama(fingerprint="b6000-llama.cpp") as server:
        asyncio.run(model_on(server).complete(LONG, print))
    assert server.paths == ["/v1/chat/completions"]


def test_a_gateway_that_hides_ollamas_own_api_still_answers():
    with Ollama(has_own_api=False) as server:
        assert asyncio.run(model_on(server).complete(LONG, print)).text
    assert len(server.answered) == 1
