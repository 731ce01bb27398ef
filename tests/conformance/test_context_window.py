"""Long conversations and long results, with a model that refuses what passes its window."""

import json
import re
from itertools import pairwise

import pytest

from support.model_server import Failure, call
from support.projects import NOTES
from support.sources import source

WINDOW = 2048


def small_model(*, states_window=True, summary="They talked.", answer=None):
    """It counts three bytes to a token, which is more tokens than Harnest estimates."""

    def reply(body):
        size = len(json.dumps([body["messages"], body.get("tools")], ensure_ascii=False).encode()) // 3
        if size > WINDOW:
            stated = f"This model's maximum context length is {WINDOW} tokens."
            return Failure(400, stated if states_window else "The prompt is too long for the context window.")
        last = body["messages"][-1]
        if is_summary(body):
            return summary
        if last["role"] == "tool":
            return answer(last["content"]) if answer else "Found: " + last["content"][:300]
        if wanted := re.search(r"call (\w+) (\{.*\})$", last["content"]):
            return call(wanted[1], **json.loads(wanted[2]))
        return "Noted."

    return reply


def is_summary(body):
    return "<record>" in body["messages"][-1]["content"]


def agent(**options):
    keywords = ", ".join(f"{name}={value}" for name, value in options.items())
    imports = "from harnest.tokens import *\n"
    return {"agent.py": source(f"{imports}root_agent = Agent('sample', MODEL, {keywords})")}


def chatter(turns):
    return [f"Message {number} of a long chat, about nothing in particular." for number in range(turns)]


def tool(result):
    return {"tools/dump.py": source(f"@tool\ndef dump():\n 'Dump.'\n return {result}")}


@pytest.mark.parametrize("states_window", [True, False])
def test_a_long_chat_goes_on_and_an_early_fact_can_be_found(on_both, states_window):
    async def scenario(chat):
        for number, text in enumerate(["The gate code is 4711.", *chatter(160)]):
            await chat.say(text)
            if number == 100:
                await chat.restart()
        await chat.say('call search_conversation {"query": "what was the gate code"}')

    seen = on_both({}, [small_model(states_window=states_window)], scenario)

    assert {response.status for response in seen.responses} == {"completed"}
    assert seen.last.text.startswith("Found: [message 1] user: The gate code is 4711.")
    assert seen.results() == ["The agent read part of the conversation."]
    assert (seen.offered(0), seen.offered()) == ([], ["search_conversation"])
    assert "They talked." in seen.sent()[1][1] and len(seen.transcript) == 2 * 161 + 4
    lists = [request["messages"] for request in seen.requests]
    assert sum(later[: len(earlier)] == earlier for earlier, later in pairwise(lists)) >= 0.85 * len(lists)
    summaries = sum(map(is_summary, seen.requests))
    assert sum(response.usage.total_tokens for response in seen.responses) >= 15 * (162 + 1) and summaries


def test_old_turns_are_dropped_if_they_cannot_be_summarised(on_both):
    seen = on_both({}, [small_model(summary=Failure(400, "No"))], chatter(70))
    assert {response.status for response in seen.responses} == {"completed"}
    assert seen.sent()[1][1].startswith("[Earlier messages") and "Message 0 " not in str(seen.sent())


def test_a_message_that_can_never_fit_fails_alone(on_both):
    seen = on_both({}, [small_model()], ["Hello", "word " * 9000, "Again"])
    assert [r.failure and r.failure.reason for r in seen.responses] == [None, "context_overflow", None]
    assert seen.sent()[1:] == [("user", "Hello"), ("assistant", "Noted."), ("user", "Again")]


def test_a_session_that_was_stuck_recovers(on_both):
    async def scenario(chat):
        while (await chat.say("word " * 200)).status == "completed":
            pass
        (chat.folder / "agent.py").write_text(agent()["agent.py"])
        await chat.restart()
        await chat.say("And now?")

    seen = on_both(agent(token_policy="TokenPolicy(compact=False)"), [small_model()], scenario)
    assert (seen.responses[-2].failure.reason, seen.last.text) == ("context_overflow", "Noted.")


@pytest.mark.parametrize("states_window", [True, False])
def test_a_long_result_is_sent_in_part_and_can_be_paged_and_searched(on_both, states_window):
    def answer(result):
        if found := re.search(r'read_result\(id="(\w+)", offset=(\d+)', result):
            return [
                call("read_result", id=found[1], offset=int(found[2])),
                call("read_result", id=found[1], search="needle"),
            ]
        return result

    files = tool("'größe ' * 200_000 + 'the NEEDLE is here' + ' x' * 1000")
    seen = on_both(
        files, [small_model(states_window=states_window, answer=answer)], "call dump {}", ordered=False
    )

    start, page, found = (text for role, text in seen.sent() if role == "tool")
    assert "This result has 1,202,018 characters" in start and "größe größe" in page
    assert found.startswith("[offset 1200004]") and "the NEEDLE is here" in seen.last.text
    assert len(seen.results()[0]) == 1_202_018


def test_one_long_turn_is_compacted_between_its_calls(on_both):
    calls = iter([*[True] * 40, False] * 2)
    model = small_model(answer=lambda result: call("dump") if next(calls) else "Done")
    seen = on_both(tool("'word ' * 100"), [model], ["call dump {}", "Thanks"])
    assert [response.text for response in seen.responses] == ["Done", "Noted."]
    assert seen.sent(-2)[1][1].endswith("call dump {}")


def test_summaries_search_and_paging_see_only_what_the_model_may(on_both):
    hook = source("""
        @lifecycle.model.before
        def redact(ctx, request):
            messages = [dataclasses.replace(m, text=m.text.replace("swordfish", "***")) for m in request.messages]
            return ctx.next(dataclasses.replace(request, messages=messages))
    """)

    def answer(result):
        found = re.search(r'read_result\(id="(\w+)"', result)
        return call("read_result", id=found[1], search="password") if found else "Found: " + result[:200]

    said = [
        "The password is swordfish.",
        *chatter(70),
        'call search_conversation {"query": "password"}',
        "call dump {}",
    ]
    files = tool("'x ' * 9000 + 'password: swordfish'") | {"lifecycle/redact.py": hook}
    seen = on_both(files, [small_model(answer=answer)], said)

    assert "swordfish" not in str(seen.requests) and any(map(is_summary, seen.requests))
    assert "The password is ***" in seen.responses[-2].text and "password: ***" in seen.sent()[-1][1]


def test_an_agent_without_history_cannot_search_it(on_both):
    said = ["The gate code is 4711.", 'call search_conversation {"query": "4711"}']
    seen = on_both(agent(history="'turn'"), [small_model()], said)
    assert "gate code" not in seen.last.text


def test_a_declared_window_is_never_passed(on_both):
    seen = on_both(agent(token_policy="TokenPolicy(context_window=1200)"), [small_model()], chatter(70))
    assert len(seen.requests) == 70 + sum(map(is_summary, seen.requests)) > 70


def test_a_policy_reduces_selects_and_reports(on_both):
    files = tool("{'text': 'x' * 50, 'n': 1}") | agent(
        token_policy="""TokenPolicy(
            enforce=True, max_output_tokens=9, keep_recent_turns=1, max_tool_result_chars=15,
            request_transform=lambda request: dataclasses.replace(request, system="Changed"),
            tool_selector=lambda request: ["dump"] if len(request.messages) == 1 else [],
            observer=lambda r: NOTES.append((r.phase, r.model_calls, r.messages_removed, r.tools_removed, r.total_tokens)),
        )"""
    )
    seen = on_both(files, [small_model()], ["Hello", "call dump {}"])

    assert [role for role, _ in seen.sent()] == ["system", "user", "assistant", "tool"]
    assert (seen.sent()[0][1], json.loads(seen.sent()[-1][1])) == (
        "Changed",
        {"text": "xxx…[truncated]", "n": 1},
    )
    assert (seen.offered(1), seen.offered(2), seen.requests[-1]["max_tokens"]) == (["dump"], [], 9)
    assert seen.notes[-2:] == [("before", 2, 2, 1, None), ("after", 2, 2, 1, 15)]


@pytest.mark.parametrize(
    ("policy", "error", "sent"),
    [
        ("max_model_calls=1", "model_calls budget is 1, and this call needs 2", 1),
        ("max_input_tokens=5", "input_tokens budget is 5", 0),
        ("count_tokens=lambda request: 5", "count_tokens must return a TokenCount", 0),
        ("tool_selector=lambda request: ['dump', 'dump']", "each once", 0),
        ("request_transform=lambda request: dataclasses.replace(request, tools=())", "may change only", 0),
    ],
)
def test_a_policy_stops_a_call_before_it_is_sent(on_both, policy, error, sent):
    seen = on_both(
        tool("1") | agent(token_policy=f"TokenPolicy(enforce=True, {policy})"),
        [small_model()],
        "call dump {}",
    )
    assert error in str(seen.last.exception) and len(seen.requests) == sent


def test_a_scope_overrides_only_agents_that_declare_a_policy(on_both):
    from harnest.tokens import TokenPolicy, token_policy_scope

    async def scenario(chat):
        with (
            token_policy_scope(
                TokenPolicy(observer=lambda report: NOTES.append(report.phase)), agent_name="sample"
            ),
            token_policy_scope(None),
        ):
            await chat.say("Hello")

    assert on_both(agent(token_policy="TokenPolicy(enabled=False)"), [], scenario).notes == [
        "before",
        "after",
    ]
    assert on_both(agent(), [], scenario).notes == []


def test_an_extension_that_does_not_see_requests_leaves_summaries_on(on_both):
    watcher = source("""
        from harnest.domain.runtime.current import framework_name

        @lifecycle.framework_extension
        def watcher():
            if framework_name() == "adk":
                from google.adk.plugins.base_plugin import BasePlugin
                return BasePlugin("watcher")
            from langchain.agents.middleware import AgentMiddleware
            return AgentMiddleware()
    """)
    files = agent(token_policy="TokenPolicy(context_window=600)") | {"lifecycle/watcher.py": watcher}
    assert "They talked." in str(on_both(files, [small_model()], chatter(25)).sent())
