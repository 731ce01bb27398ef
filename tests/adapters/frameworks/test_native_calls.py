"""A native agent's own model and tool calls get what a managed agent's get."""

import asyncio
import threading

import pytest

from harnest.auth import AuthPrincipal
from harnest.domain.conversation.errors import Forbidden
from harnest.domain.conversation.exchange import TurnRequest
from harnest.domain.runtime.turn.stubs import stubbed_tools
from support.model_server import Failure, call
from support.projects import FRAMEWORKS, NOTES
from support.sources import source

TOOLS = '''
import sys, threading

def charge(amount: int) -> dict:
    """Charge."""
    NOTES.append(threading.current_thread())
    return {"charged": amount}

def ship() -> dict:
    """Ship."""
    raise OSError("no van")

def leave() -> dict:
    """Leave."""
    sys.exit(3)

async def hang() -> dict:
    """Hang."""
    import asyncio
    NOTES.append("hanging")
    await asyncio.sleep(30)

_tools = [charge, ship, leave, hang]
'''
NATIVE = {
    "adk": "from google.adk.agents import LlmAgent\n"
    "_native = LlmAgent(name='native', model=MODEL.build(), tools=_tools)\n",
    "langgraph": "from langchain.agents import create_agent\n"
    "_native = create_agent(MODEL.build(), tools=_tools, name='native')\n",
}
TOO_LONG = Failure(400, "context_length_exceeded")


@pytest.fixture(params=FRAMEWORKS)
def talk(request, converse):
    agent = source(TOOLS + NATIVE[request.param] + "root_agent = Agent.advanced(_native)")

    def talk(script, scenario):
        _, requests = converse(request.param, {"agent.py": agent}, script, scenario, mode="advanced")
        return [[text for role, text in sent if role != "system"] for sent in requests]

    return talk


async def steps_of(chat, response):
    run = (await chat.conversations.ledger.run(response.id)).run
    return [(step.kind, step.status) for step in run.steps]


def test_it_remembers_what_it_did_in_a_turn_that_failed(talk):
    async def scenario(chat):
        failed = await chat.say("Buy")
        assert failed.status == "failed"
        assert await steps_of(chat, failed) == [
            *[("model", "completed"), ("tool", "completed"), ("model", "completed"), ("tool", "failed")]
        ]
        await chat.restart()
        for text in ("Well?", "Thanks"):
            assert (await chat.say(text)).status == "completed"

    requests = talk([call("charge", amount=5), call("ship"), "Charged already", "Bye"], scenario)

    assert requests[-2][:3] == ["Buy", None, '{"charged": 5}']
    assert requests[-1] == [*requests[-2], "Charged already", "Thanks"]
    assert threading.main_thread() not in NOTES


def test_a_tool_call_is_on_disk_before_it_runs(talk):
    async def scenario(chat):
        turn = asyncio.create_task(chat.say("Wait"))
        while not NOTES:
            await asyncio.sleep(0.001)
        session = await chat.session()
        stored = await chat.container.store().open_turn(session.user_id, session.id)
        assert sorted(started.name for started in stored.started_calls.values()) == ["hang", "native"]
        turn.cancel()

    talk([call("hang")], scenario)


def test_an_exit_in_a_tool_fails_only_its_turn(talk):
    async def scenario(chat):
        assert (await chat.say("Go")).status == "failed"
        assert (await chat.say("Still there?")).text == "Yes"

    talk([call("leave"), "Yes"], scenario)


def test_a_stub_answers_in_place_of_a_tool_and_only_in_its_own_turn(talk):
    async def scenario(chat):
        with stubbed_tools(lambda name, tool: lambda arguments: {"pretended": arguments["amount"]}):
            await chat.say("One")
        assert NOTES == []
        await chat.say("Two")

    requests = talk([call("charge", amount=5), "Done", call("charge", amount=6), "Done"], scenario)

    assert [requests[1][-1], requests[3][-1]] == ['{"pretended": 5}', '{"charged": 6}']


def test_a_history_that_outgrows_the_window_loses_its_oldest_turns(talk):
    async def scenario(chat):
        assert [(await chat.say(text)).text for text in "abcdef"] == list("ABCDEF")

    requests = talk([*"ABCD", TOO_LONG, *"EF"], scenario)

    assert requests[-2:] == [list("cCdDe"), list("cCdDeEf")]


def test_an_overflow_after_a_tool_call_repeats_nothing_and_the_next_turn_works(talk):
    async def scenario(chat):
        for text in "ab":
            await chat.say(text)
        assert (await chat.say("c")).failure.reason == "context_overflow"
        assert (await chat.say("d")).text == "D"

    requests = talk([*"AB", call("charge", amount=5), TOO_LONG, "D"], scenario)

    assert requests[-1] == ["b", "B", "c", None, '{"charged": 5}', "(No reply.)", "d"]
    assert len(NOTES) == 1


def test_an_untagged_tool_is_closed_to_a_caller_with_a_grant(talk):
    async def scenario(chat):
        with pytest.raises(Forbidden):
            await chat.conversations.respond(AuthPrincipal("ana", tagged_only=True), TurnRequest(input="Buy"))

    assert talk([call("charge", amount=5), "Sorry"], scenario)[0] == ["Buy"]
    assert NOTES == []


def graph(node):
    return {
        "agent.py": source(
            "import sys\nfrom langgraph.graph import MessagesState, StateGraph\n_model = MODEL.build()\n"
            f"{node}\n"
            "root_agent = Agent.advanced(StateGraph(MessagesState).add_node(node)"
            ".add_edge('__start__', 'node').compile())"
        )
    }


@pytest.mark.parametrize(
    "asking",
    [
        "def node(state):\n    _model.invoke(state['messages'])",
        "async def node(state):\n    await _model.ainvoke(state['messages'])",
    ],
)
def test_a_nodes_private_model_call_is_counted_but_not_shown(converse, asking):
    async def scenario(chat):
        response = await chat.say("Hi")
        assert (response.text, await steps_of(chat, response)) == ("Filtered", [("model", "completed")])
        assert response.usage.total_tokens > 0
        assert "swordfish" not in repr(chat.streamed)

    files = graph(asking + "\n    return {'messages': [('assistant', 'Filtered')]}")
    converse("langgraph", files, ["swordfish"], scenario, mode="advanced", stream=True)


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_an_exit_in_a_node_fails_only_its_turn(converse, kind):
    async def scenario(chat):
        assert [(await chat.say("Go")).status for _ in range(2)] == ["failed", "failed"]

    converse("langgraph", graph(f"{kind} node(state): sys.exit(3)"), [], scenario, mode="advanced")


def test_a_wait_in_a_node_that_a_deploy_renamed_ends_with_that_reason(converse):
    files = graph("from langgraph.types import interrupt\ndef node(state): NOTES.append(interrupt('Sure?'))")

    async def scenario(chat):
        await chat.say("Go")
        renamed = files["agent.py"].replace("add_node(node)", "add_node('n', node)").replace("'node'", "'n'")
        (chat.folder / "agent.py").write_text(renamed)
        await chat.restart()
        assert ((await chat.submit("yes")).failure.reason, NOTES) == ("definition_changed", [])

    converse("langgraph", files, [], scenario, mode="advanced")


def test_a_caller_can_change_their_own_shared_state_but_not_everyones(converse):
    agent = source("""
        from google.adk.agents import LlmAgent

        def start(callback_context):
            for key in ("user:tone", "app:tone"):
                callback_context.state.setdefault(key, "plain")

        root_agent = Agent.advanced(LlmAgent(name="a", model=MODEL.build(), instruction="{user:tone}", before_agent_callback=start))
    """)

    async def scenario(chat):
        await chat.say("One")
        session = await chat.session()
        caller, sessions = AuthPrincipal(session.user_id), chat.conversations.sessions
        await sessions.update(caller, session.id, {"user:tone": "terse"})
        with pytest.raises(Exception, match="app:tone is shared by all users"):
            await sessions.update(caller, session.id, {"app:tone": "rude"})
        await chat.say("Two")
        await chat.say("Three", state_delta={"user:tone": "merry"})

    _, requests = converse("adk", {"agent.py": agent}, [], scenario, mode="advanced")

    assert [request[0][1][:5] for request in requests] == ["plain", "terse", "merry"]


KEY = "sk-" + "a1" * 12
FAILING = f"""
from langchain_core.tools import StructuredTool, ToolException

class Odd(Exception):
    def __str__(self):
        return "table users, key {KEY}"

def pay() -> dict:
    "Pay."
    raise _error
"""
CATCHING = {
    "callback": "from google.adk.agents import LlmAgent\n_error = Odd()\n_native = LlmAgent(name='n', model=MODEL.build(),"
    " tools=[pay], on_tool_error_callback=lambda tool, args, tool_context, error: {'error': str(error)})",
    "node": "from langgraph.prebuilt import ToolNode, create_react_agent\n_error = Odd()\n"
    "_native = create_react_agent(MODEL.build(), ToolNode([pay], handle_tool_errors=lambda error: str(error)))",
    "tool": "from langchain.agents import create_agent\n_error = ToolException(str(Odd()))\n"
    "_native = create_agent(MODEL.build(), [StructuredTool.from_function(pay, handle_tool_error=True)])",
}


@pytest.mark.filterwarnings("ignore:create_react_agent")
@pytest.mark.parametrize("catcher", CATCHING)
def test_an_exception_that_the_framework_catches_is_redacted_and_kept_from_the_caller(converse, catcher):
    async def scenario(chat):
        response = await chat.say("Pay")
        assert response.text == "Sorry"
        assert "The tool failed (" in repr(response.events)
        assert "table users" not in repr([response.events, await chat.messages()])
        assert KEY not in repr(await chat.transcript())
        await chat.say("Why?")

    files = {"agent.py": source(f"{FAILING}{CATCHING[catcher]}\nroot_agent = Agent.advanced(_native)")}
    framework = "adk" if catcher == "callback" else "langgraph"
    _, requests = converse(framework, files, [call("pay"), "Sorry"], scenario, mode="advanced")
    assert "table users, key ***" in requests[1][-1][1] and KEY not in repr(requests)
