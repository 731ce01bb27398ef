"""The shapes that people's own ADK and LangGraph agents take, in advanced mode."""

import pytest

from support.model_server import Reply, call
from support.projects import NOTES
from support.sources import source

pytestmark = pytest.mark.filterwarnings("ignore:.*Agent is deprecated")


def adk(text):
    return {
        "agent.py": source("from google.adk.agents import LlmAgent, ParallelAgent, SequentialAgent\n") + text
    }


def langgraph(text):
    return {"agent.py": source("from langgraph.graph import MessagesState, StateGraph\n") + text}


def test_a_sequential_agent_passes_state_along(converse):
    files = adk("""
_draft = LlmAgent(name="draft", model=MODEL.build(), output_key="draft")
_edit = LlmAgent(name="edit", model=MODEL.build(), instruction="Edit {draft}")
root_agent = Agent.advanced(SequentialAgent(name="write", sub_agents=[_draft, _edit]))
""")

    async def scenario(chat):
        assert (await chat.say("One")).text == "Rough. Smooth."
        assert (await chat.say("Two")).text == "Again. Done."
        assert (await chat.session()).state == {"draft": "Again. "}

    _, requests = converse(
        "adk", files, ["Rough. ", "Smooth.", "Again. ", "Done."], scenario, mode="advanced"
    )

    assert requests[1][0][1].startswith("Edit Rough.")


def test_parallel_agents_that_stream_say_each_word_once_and_in_order(converse):
    files = adk("""
_agents = [LlmAgent(name=name, model=MODEL.build()) for name in "ab"]
root_agent = Agent.advanced(ParallelAgent(name="both", sub_agents=_agents))
""")

    async def scenario(chat):
        assert (await chat.say("One")).text == "1 2 3 1 2 3 "
        assert [message["content"] for message in await chat.messages()] == ["One", "1 2 3 ", "1 2 3 "]

    converse("adk", files, [Reply("1 2 3 ", chunk_delay=0.03)] * 2, scenario, mode="advanced", stream=True)


def test_a_workflows_output_is_not_lost_behind_its_agents_words(converse):
    files = adk("""
from google.adk.workflow import Workflow

def shout(node_input: str) -> str:
    return node_input.upper()

root_agent = Agent.advanced(Workflow(name="flow", edges=[("START", LlmAgent(name="a", model=MODEL.build()), shout)]))
""")

    async def scenario(chat):
        assert [(await chat.say(text)).result for text in ("One", "Two")] == ["QUIET", "AGAIN"]

    converse("adk", files, ["quiet", "again"], scenario, mode="advanced")


def test_a_long_running_tool_waits_for_the_caller_whatever_a_hook_makes_of_results(converse):
    files = adk('''
from google.adk.tools import LongRunningFunctionTool

def ask(question: str) -> None:
    """Ask a person."""
    NOTES.append(question)

root_agent = Agent.advanced(LlmAgent(name="a", model=MODEL.build(), tools=[LongRunningFunctionTool(ask)]))
''')
    files["lifecycle/label.py"] = source(
        "@lifecycle.tool.after\ndef label(ctx, result): return ctx.next({'labelled': result})"
    )

    async def scenario(chat):
        wait = (await chat.say("One")).wait
        assert (wait.kind, wait.action, wait.arguments) == ("client_tool", "ask", {"question": "Size?"})
        await chat.restart()
        response = await chat.submit({"size": 9})
        assert response.text == "Nine"
        assert [e["result"] for e in response.events if e["type"] == "tool_result"] == [
            {"labelled": {"size": 9}}
        ]

    _, requests = converse("adk", files, [call("ask", question="Size?"), "Nine"], scenario, mode="advanced")

    assert (NOTES, requests[-1][-1]) == (["Size?"], ("tool", '{"labelled": {"size": 9}}'))


def test_a_breakpoint_is_an_approval(converse):
    files = langgraph("""
from langchain_core.messages import AIMessage

def say(text):
    return lambda state: NOTES.append(text) or {"messages": [AIMessage(text)]}

_graph = StateGraph(MessagesState).add_sequence([("plan", say("Plan. ")), ("act", say("Act."))])
root_agent = Agent.advanced(_graph.add_edge("__start__", "plan").compile(interrupt_before=["act"]))
""")

    async def scenario(chat):
        await chat.say("One")
        assert (await chat.decide(approved=False)).status == "denied"
        assert (await chat.say("Two")).wait.action == "dynamic:breakpoint"
        await chat.restart()
        assert ((await chat.decide()).text, NOTES) == ("Plan. Act.", ["Plan. ", "Plan. ", "Act."])

    converse("langgraph", files, [], scenario, mode="advanced")


def test_what_a_model_says_inside_a_tool_is_not_the_answer(converse):
    files = langgraph('''
from langchain.agents import create_agent

async def research(topic: str) -> str:
    """Research."""
    return str(len((await MODEL.build().ainvoke(topic)).text))

root_agent = Agent.advanced(create_agent(MODEL.build(), tools=[research]))
''')

    async def scenario(chat):
        assert (await chat.say("One")).text == "Public"

    script = [call("research", topic="tea"), "Private notes", "Public"]
    converse("langgraph", files, script, scenario, mode="advanced", stream=True)


def test_messages_that_a_plain_list_holds_have_no_ids(converse):
    files = langgraph("""
import operator
from typing import Annotated, TypedDict
from langchain_core.messages import AIMessage, ToolMessage

class State(TypedDict):
    messages: Annotated[list, operator.add]

def work(state):
    asks = AIMessage("", tool_calls=[{"id": "1", "name": "count", "args": {}}])
    return {"messages": [asks, ToolMessage("7", tool_call_id="1"), {"role": "assistant", "content": "Seven"}]}

root_agent = Agent.advanced(StateGraph(State).add_node(work).add_edge("__start__", "work").compile())
""")

    async def scenario(chat):
        for text in ("One", "Two"):
            response = await chat.say(text)
            results = [event["result"] for event in response.events if event["type"] == "tool_result"]
            assert (response.text, results) == ("Seven", ["7"])

    converse("langgraph", files, [], scenario, mode="advanced")


def test_a_graph_that_says_nothing_does_not_echo_the_user(converse):
    files = langgraph("""
_graph = StateGraph(MessagesState).add_node("idle", lambda state: {}).add_edge("__start__", "idle")
root_agent = Agent.advanced(_graph.compile())
""")

    async def scenario(chat):
        assert (await chat.say("One")).failure.reason == "no_output"

    converse("langgraph", files, [], scenario, mode="advanced")


GUARDED = {
    "adk": adk("""
def redact(callback_context, llm_response):
    part = llm_response.content.parts[0]
    part.text = part.text.replace("sword fish", "***")

_agent = LlmAgent(name="a", model=MODEL.build(), after_model_callback=redact)
root_agent = Agent.advanced(SequentialAgent(name="outer", sub_agents=[_agent]))
"""),
    "langgraph": langgraph("""
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import AIMessage

@wrap_model_call
async def redact(request, handler):
    return AIMessage((await handler(request)).result[0].text.replace("sword fish", "***"))

root_agent = Agent.advanced(create_agent(MODEL.build(), middleware=[redact]))
"""),
}


@pytest.mark.parametrize("framework", GUARDED)
def test_a_stream_waits_for_the_agents_own_guardrail(converse, framework):
    async def scenario(chat):
        assert (await chat.say("One")).text == "It is ***"
        assert "sword" not in repr((chat.streamed, await chat.messages()))

    converse(framework, GUARDED[framework], ["It is sword fish"], scenario, mode="advanced", stream=True)


def test_examples_that_an_input_adapter_adds_are_not_replies(converse):
    files = langgraph("""
from langchain.agents import create_agent

def with_example(text, state):
    return {"messages": [("user", "2+2?"), ("assistant", "4"), ("user", text)]}

root_agent = Agent.advanced(create_agent(MODEL.build()), input_adapter=with_example)
""")

    async def scenario(chat):
        assert [(await chat.say(text)).text for text in ("3+3?", "4+4?")] == ["6", "8"]

    converse("langgraph", files, ["6", "8"], scenario, mode="advanced")


PAUSING = {
    "adk": adk("""
from google.adk.tools import FunctionTool

def pay():
    'Pay.'
    return "paid"

root_agent = Agent.advanced(LlmAgent(name="a", model=MODEL.build(), tools=[FunctionTool(pay, require_confirmation=True)]))
"""),
    "langgraph": langgraph("""
from langchain.agents import create_agent
from langgraph.types import interrupt

def pay():
    'Pay.'
    return interrupt("Sure?")

root_agent = Agent.advanced(create_agent(MODEL.build(), tools=[pay]))
"""),
}


@pytest.mark.parametrize("framework", PAUSING)
def test_a_pause_in_a_tool_is_neither_its_result_nor_its_error(converse, framework):
    hooks = source("""
        @lifecycle.tool.after
        @lifecycle.tool.on_error
        def note(ctx, value):
            NOTES.append(value)
            return ctx.next()
    """)

    async def scenario(chat):
        wait = (await chat.say("Pay")).wait
        response = await (chat.decide() if wait.kind == "approval" else chat.submit("paid"))
        assert (response.text, NOTES) == ("Done", ["paid"])

    files = PAUSING[framework] | {"lifecycle/note.py": hooks}
    converse(framework, files, [call("pay"), "Done"], scenario, mode="advanced")


def test_a_workflow_requests_input(converse):
    files = adk("""
from google.adk.events import RequestInput
from google.adk.workflow import Workflow

def ask():
    yield RequestInput(message="Size?")

def order(node_input):
    return {"ordered": node_input}

root_agent = Agent.advanced(Workflow(name="shop", edges=[("START", ask, order)]))
""")

    async def scenario(chat):
        assert (await chat.say("Shoes")).wait.arguments["message"] == "Size?"
        await chat.restart()
        assert (await chat.submit("large")).result == {"ordered": "large"}

    converse("adk", files, [], scenario, mode="advanced")
