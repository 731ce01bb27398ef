"""What holds on every route that Harnest speaks itself, against servers as strict as the providers."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, TypeAdapter

from harnest.adapters.models.configured import ConfiguredModels
from harnest.domain.common.errors import HarnestError
from harnest.domain.models.decorator import check_at_start, window_of
from harnest.domain.models.messages import Attachment, Message, ModelRequest, ToolCall, ToolSpec, Usage
from harnest.domain.models.structured import OutputSchema
from harnest.model import LiteLLMModel, ModelError
from harnest.testing import ScriptedModel
from support.model_server import KEY, Call, Failure, Raw, Reply, call
from support.providers import ProviderServer

GPT, CLAUDE, GEMINI = "openai/responses/gpt-5", "anthropic/claude-sonnet-4-5", "gemini/gemini-3-flash"
FIRST_CLASS = [GPT, CLAUDE, GEMINI]
EVERY = [*FIRST_CLASS, "gemini/gemini-2.5-flash", "openai/mistral-large", "openai/deepseek-reasoner"]
HELLO = [Message(role="system", text="Be brief."), Message(role="user", text="Hello")]
WEATHER = ToolSpec(name="weather", description="Today's", parameters={"type": "object", "properties": {}})


class Forecast(BaseModel):
    degrees: int


@pytest.fixture
def server():
    with ProviderServer() as server:
        yield server


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def streamed(request):
    return request.param


def ask(model, messages=HELLO, streamed=False, **request):
    pieces = []
    reply = asyncio.run(
        model.complete(ModelRequest(messages=messages, **request), pieces.append if streamed else None)
    )
    assert "".join(pieces) == (reply.text if streamed else "")
    return reply


def answered(reply):
    return [
        reply.as_message(),
        *(Message(role="tool", text="snow", answers=each) for each in reply.tool_calls),
    ]


@pytest.mark.parametrize("name", FIRST_CLASS)
def test_calls_tools_and_gets_its_signed_reasoning_back(server, name, streamed):
    calls = [call("weather", city="Oslo"), call("weather", city="Zürich")]
    server.script(Reply("Let me look.", calls, thinking="Two cities."), "Grüße 🎉")
    model = server.open(name, thinking=True)
    reply = ask(model, HELLO, streamed, tools=[WEATHER])
    assert (reply.text, reply.thinking, reply.finish_reason) == ("Let me look.", "Two cities.", "tool_calls")
    assert [json.loads(each.arguments)["city"] for each in reply.tool_calls] == ["Oslo", "Zürich"]
    assert reply.usage == Usage(100, 30, 130, cached_tokens=60, reasoning_tokens=20)

    assert ask(model, [*HELLO, *answered(reply)], streamed, tools=[WEATHER]).text == "Grüße 🎉"
    signed = next(iter(server.signed.values()))
    assert json.dumps(signed, sort_keys=True) in json.dumps(server.requests[1], sort_keys=True)


def test_a_conversation_can_pass_from_each_model_to_the_next(server):
    messages = list(HELLO)
    for name in (*EVERY, *EVERY):
        server.script(Reply(calls=[call("weather")], thinking="Hm."))
        messages += answered(ask(server.open(name), messages, tools=[WEATHER]))
    assert len(server.requests) == 12


CALLS = st.builds(
    ToolCall,
    st.sampled_from(["a", "b", "", "functions.add:0", "x" * 1452]),
    st.sampled_from(["weather", "functions.add", "größe", "", "1st"]),
    st.sampled_from(["{}", '{"a": 1}', '{"a": ', "[]", "", '{"a": NaN}', '{"a": "\ud83d"}']),
)
TEXTS = st.sampled_from(["", " \n", "Hi", "half \ud83d"])
FILES = st.builds(
    Attachment,
    media_type=st.sampled_from(["image/png", "image/tiff", "application/pdf", "text/csv", "audio/wav"]),
    url=st.sampled_from(["https://files.example/a", "data:x/y;base64,aGk="]),
)
MESSAGES = st.one_of(
    st.builds(Message, role=st.just("system"), text=TEXTS),
    st.builds(Message, role=st.just("user"), text=TEXTS, attachments=st.tuples() | st.tuples(FILES)),
    st.builds(
        Message, role=st.just("assistant"), text=TEXTS, tool_calls=st.lists(CALLS, max_size=3).map(tuple)
    ),
    st.builds(Message, role=st.just("tool"), text=TEXTS, answers=CALLS),
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(messages=st.lists(MESSAGES, max_size=8))
def test_any_transcript_makes_a_valid_request_for_any_model(shared_server, messages):
    for name in EVERY:
        assert ask(shared_server.open(name), messages).text == "Fine"


@pytest.fixture(scope="module")
def shared_server():
    with ProviderServer(lambda _: "Fine") as server:
        yield server


@pytest.mark.parametrize("name", EVERY)
def test_awkward_tools_are_offered_and_called_by_their_own_names(server, name):
    point = {"type": "object", "properties": {"at": TypeAdapter(tuple[int, int]).json_schema()}}
    tool = ToolSpec(name="größe", description="", parameters={"oneOf": [point, WEATHER.parameters]})

    def call_the_first_tool(body):
        (offered,) = body["tools"]
        return call(offered.get("functionDeclarations", [offered.get("function", offered)])[0]["name"])

    server.script(call_the_first_tool)
    assert ask(server.open(name), tools=[tool]).tool_calls[0].name == "größe"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((name, "length") for name in (*FIRST_CLASS, "openai/m")),
        *((name, "content_filter") for name in (GPT, GEMINI, "openai/m")),
        *((name, "refusal") for name in (GPT, CLAUDE)),
    ],
)
def test_a_reply_that_is_not_whole_says_why(server, name, reason, streamed):
    server.script(Reply("The capital is", finish_reason=reason))
    reply = ask(server.open(name), HELLO, streamed)
    assert (reply.text, reply.incomplete) == ("The capital is", reason)


@pytest.mark.parametrize("name", [GPT, CLAUDE, "openai/m"])
def test_a_call_that_is_cut_off_is_kept(server, name):
    server.script(Reply(calls=[Call("weather", '{"city": "Os')], finish_reason="length"))
    reply = ask(server.open(name), HELLO, True, tools=[WEATHER])
    assert (reply.incomplete, reply.tool_calls[0].arguments) == ("length", '{"city": "Os')


@pytest.mark.parametrize("name", EVERY)
def test_an_agent_with_a_schema_calls_its_tools_and_then_answers_with_json(server, name, streamed):
    def answer(body):
        return (
            call("final_answer", degrees=-3) if "final_answer" in str(body.get("tools")) else {"degrees": -3}
        )

    server.script(call("weather"), answer)
    model, request = server.open(name), {"tools": [WEATHER], "output_schema": OutputSchema.of(Forecast)}
    first = ask(model, HELLO, streamed, **request)
    last = ask(model, [*HELLO, *answered(first)], streamed, **request)
    assert (json.loads(last.text), last.tool_calls, last.finish_reason) == ({"degrees": -3}, (), "stop")
    assert "degrees" in str(server.requests[0])


@pytest.mark.parametrize("name", EVERY)
def test_an_answer_that_does_not_fit_is_repaired_once(server, name, streamed):
    server.script({"degrees": "cold"}, {"degrees": -3}, "Cold", "Still cold")
    model, request = server.open(name), {"tools": [WEATHER], "output_schema": OutputSchema.of(Forecast)}
    repaired = ask(model, HELLO, streamed, **request)
    assert repaired.text == '{"degrees": -3}'
    assert repaired.usage.input_tokens in (20, 200)
    assert "valid integer" in str(server.requests[1])
    assert ask(model, HELLO, streamed, **request).text == "Still cold"


def test_a_schema_that_is_not_an_object_is_answered_as_itself(server):
    server.script(call("final_answer", answer=[1, 2]))
    assert ask(server.open(CLAUDE), output_schema=TypeAdapter(list[int]).json_schema()).text == "[1,2]"


@pytest.mark.parametrize(
    ("name", "keywords", "expected"),
    [
        (
            GPT,
            {"thinking": False, "max_tokens": 5},
            {"reasoning": {"effort": "minimal"}, "max_output_tokens": 16},
        ),
        (GPT, {"temperature": 0.2, "top_k": 3, "seed": 1, "drop_params": True}, {"store": False}),
        (GPT, {"thinking_config": {"thinking_budget": 1000}}, {"reasoning": {"effort": "low"}}),
        ("openai/responses/gpt-4o", {"thinking": False, "temperature": 0.2}, {"temperature": 0.2}),
        ("openai/responses/gpt-5.2", {"temperature": 0.2}, {"temperature": 0.2}),
        ("openai/gpt-4o", {"max_output_tokens": 9}, {"max_completion_tokens": 9}),
        (
            "openai/qwen",
            {"top_k": 3, "thinking_config": {"thinkingLevel": "LOW"}},
            {"top_k": 3, "reasoning_effort": "low"},
        ),
        (CLAUDE, {"stop": "END", "top_k": 3}, {"stop_sequences": ["END"], "top_k": 3}),
        (
            CLAUDE,
            {"thinking": True, "max_tokens": 2000},
            {"thinking": {"type": "enabled", "budget_tokens": 1999}},
        ),
        ("anthropic/claude-opus-4-8", {"thinking": True}, {"thinking": {"type": "adaptive"}}),
        (GEMINI, {"max_tokens": 9, "top_k": 3}, {"generationConfig": {"maxOutputTokens": 9, "topK": 3}}),
        (
            "gemini/gemini-2.5-flash",
            {"thinking": False},
            {"generationConfig": {"thinkingConfig": {"thinkingBudget": 0, "includeThoughts": False}}},
        ),
        (
            GEMINI,
            {"seed": 1, "extra_body": {"generationConfig": {"topK": 2}}},
            {"generationConfig": {"seed": 1, "topK": 2}},
        ),
    ],
)
def test_settings_are_translated(server, name, keywords, expected):
    server.script("Fine")
    ask(server.open(name, **keywords))
    assert {key: server.requests[0].get(key) for key in expected} == expected


@pytest.mark.parametrize(
    ("name", "settings", "refused"),
    [
        ("openai/gpt-5", {"temperature": 0.2}, "temperature"),
        ("openai/gpt-5.6", {"seed": 1}, "seed"),
        ("openai/gpt-5.2", {"top_p": 0.2, "reasoning_effort": "low"}, "top_p unless thinking=False"),
        ("openai/gpt-4o", {"top_k": 3}, "top_k"),
        ("openai/gpt-4o", {"reasoning_effort": "low"}, "reasoning_effort"),
        (CLAUDE, {"seed": 1}, "seed"),
        (CLAUDE, {"temperature": 0.2, "reasoning_effort": "low"}, "temperature with thinking"),
        (CLAUDE, {"temperature": 0.2, "top_p": 0.2}, "top_p together with temperature"),
        ("anthropic/claude-opus-4-8", {"temperature": 0.2}, "temperature"),
        (GEMINI, {"temprature": 0.2}, "temprature"),
        (GEMINI, {"reasoning_effort": "lots"}, "reasoning_effort unless"),
    ],
)
def test_a_setting_that_the_model_does_not_take_stops_the_start(name, settings, refused):
    def check(**keywords):
        model = ConfiguredModels({}).open(LiteLLMModel(name, api_key="k", **keywords))
        check_at_start(model, ModelRequest(messages=(), settings=settings), "shop")

    with pytest.raises(HarnestError, match=f"'shop' cannot start: {name} does not take {refused}"):
        check()
    check(drop_params=True)


def test_a_setting_that_only_chat_completions_has_still_works_on_openai():
    model = ConfiguredModels({}).open(LiteLLMModel("openai/gpt-4o", api_key="k", seed=1))
    assert model.check_request(ModelRequest(messages=())) is None


def test_too_many_tools_stop_the_start(server):
    with pytest.raises(HarnestError, match="at most 128 tools, and was given 129"):
        check_at_start(server.open(GPT), ModelRequest(messages=(), tools=[WEATHER] * 129), "shop")


def test_claudes_prompt_is_marked_for_its_cache_unless_that_is_turned_off(server):
    server.script("One", "Two")
    ask(server.open(CLAUDE))
    ask(server.open(CLAUDE, prompt_cache=False))
    assert [str(body).count("ephemeral") for body in server.requests] == [2, 0]


def test_reasoning_that_the_provider_no_longer_accepts_is_left_out(server):
    server.script(
        Reply("Hi", thinking="Hm."), Failure(400, "Invalid `signature` in `thinking` block"), "Fine"
    )
    model = server.open(CLAUDE, thinking=True)
    assert ask(model, [*HELLO, ask(model).as_message(), HELLO[1]]).text == "Fine"
    assert ["Hm." in str(body) for body in server.requests] == [False, True, False]


@pytest.mark.parametrize("name", FIRST_CLASS)
def test_a_stream_that_breaks_before_any_text_is_tried_again(server, name):
    server.script(Reply(calls=[call("weather")], cut_after=1), "Whole")
    assert ask(server.open(name), HELLO, True).text == "Whole"


@pytest.mark.parametrize(
    ("name", "event", "reason"),
    [
        (GPT, {"type": "error", "code": "insufficient_quota", "message": "No"}, "model_quota"),
        (
            GPT,
            {
                "type": "response.failed",
                "response": {"error": {"code": "context_length_exceeded", "message": "No"}},
            },
            "context_overflow",
        ),
        (
            CLAUDE,
            {"type": "error", "error": {"type": "overloaded_error", "message": "No"}},
            "model_unavailable",
        ),
        (GEMINI, {"error": {"code": 429, "message": "No"}}, "model_rate_limit"),
    ],
)
def test_an_error_in_a_stream_has_its_reason(server, name, event, reason):
    server.script(Raw(f"data: {json.dumps(event)}\n\n".encode(), "text/event-stream"))
    with pytest.raises(ModelError, match="failed: No") as raised:
        ask(server.open(name, num_retries=0), HELLO, True)
    assert raised.value.reason == reason


def test_a_prompt_that_gemini_blocks_is_a_filtered_reply(server):
    server.script(Raw(b'{"promptFeedback": {"blockReason": "OTHER"}}'))
    assert ask(server.open(GEMINI)).incomplete == "content_filter"


def test_a_known_model_has_a_price_and_an_unknown_one_has_none(server):
    server.script(*["Fine"] * 3)
    costs = [ask(server.open(name)).cost_usd for name in (CLAUDE, "anthropic/home-made", "openai/gpt-4o")]
    assert costs == [pytest.approx((40 * 3 + 60 * 0.3 + 30 * 15) / 1e6), None, None]


def test_fallbacks_cross_routes_and_take_the_settings_but_not_the_address(server, streamed):
    server.script(Failure(503), Failure(401), "Third")
    keywords = {"api_base": server.url, "extra_headers": {"X-Team": "a"}, "max_tokens": 99, "num_retries": 0}
    reply = ask(server.open("openai/m", fallbacks=[GEMINI, CLAUDE], **keywords), HELLO, streamed)
    assert (reply.text, reply.provider, server.requests[2]["max_tokens"]) == ("Third", "anthropic", 99)
    assert [headers["X-Team"] for headers in server.headers] == ["a", None, None]


def test_when_every_model_fails_the_first_gives_the_reason(server):
    server.script(Failure(400, "prompt is too long: 9 tokens > 8 maximum"), Failure(401, f"Bad key {KEY}"))
    with pytest.raises(ModelError, match=r"(?s)too long.*Then gemini.*GEMINI_API_KEY") as raised:
        ask(server.open(CLAUDE, fallbacks=[{"model": GEMINI}]))
    assert (raised.value.reason, raised.value.window) == ("context_overflow", 8)
    assert KEY not in str(raised.value)


def test_no_fallback_repeats_text_that_was_shown(server):
    server.script(Reply("one two three", cut_after=1, chunk_delay=0.05))
    spare = ScriptedModel("Spare")
    with pytest.raises(ModelError):
        ask(server.open("openai/m", fallbacks=[spare]), HELLO, True)
    assert not spare.requests


def test_an_author_can_call_a_declared_model_and_wrap_it(server):
    class Signed(LiteLLMModel):
        async def complete(self, request, on_text=None):
            reply = await super().complete(request)
            return type(reply)(text=f"{reply.text} - Shop")

    server.script("Hi", "Hi")
    keywords = {"api_base": server.url, "api_key": KEY}
    assert ask(LiteLLMModel(CLAUDE, **keywords)).text == "Hi"
    assert ask(ConfiguredModels({}).open(Signed(CLAUDE, **keywords))).text == "Hi - Shop"


def test_a_hosted_models_window_is_known_before_any_refusal():
    def window(name, **keywords):
        return window_of(ConfiguredModels({}).open(LiteLLMModel(name, api_key="test-key", **keywords)))

    assert window("openai/gpt-4o") == 128_000
    assert window("openai/gpt-4o", api_base="http://127.0.0.1:1/v1") is None
