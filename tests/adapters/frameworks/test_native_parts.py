"""A framework's own models, tools, plugins and middleware in a managed agent."""

import asyncio

import pytest

from harnest.domain.common.errors import InvalidProject
from harnest.domain.conversation.identity import ANONYMOUS
from harnest.memory import MemoryRecord
from support import projects
from support.model_server import KEY, MODEL, ModelServer, call
from support.projects import FRAMEWORKS, NOTES, Chat, agent_container, write_project
from support.sources import ADD, REFUND, source

# Each framework's own OpenAI model, which shares no code with Harnest's.
FOREIGN = {
    "adk": """
from google.adk.integrations.openai import OpenAILlm
from google.adk.tools import FunctionTool as native_tool
_model = OpenAILlm(model=NAME, base_url=URL, api_key=KEY)
""",
    "langgraph": """
from langchain_core.tools import tool as native_tool
from langchain_openai import ChatOpenAI
_model = ChatOpenAI(model=NAME, base_url=URL, api_key=KEY)
""",
}
DOUBLER = '''
def double(n: int) -> dict:
    """Double a number."""
    return {"n": 2 * n}
root_agent = Agent("sample", _model, tools=[native_tool(double)], generate_content_config={"max_output_tokens": 7})
'''


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_native_model_and_tool_share_the_neutral_transcript(tmp_path, framework, stream):
    async def scenario(server):
        settings = f"NAME, URL, KEY = {MODEL!r}, {server.url!r}, {KEY!r}"
        files = {"agent.py": source(settings + FOREIGN[framework] + DOUBLER)}
        async with Chat(write_project(tmp_path, framework, files), server.environment, stream=stream) as chat:
            assert (await chat.say("One")).text == "It is four"
            await chat.restart()
            await chat.say("Two")
            return chat

    with ModelServer(call("double", n=2), "It is four", "Bye") as server:
        chat = asyncio.run(scenario(server))

    texts = [message.get("content") or None for message in server.requests[-1]["messages"]]
    assert texts == ["Be brief.", "One", None, '{"n": 4}', "It is four", "Two"]
    assert [body.get("max_completion_tokens", body.get("max_tokens")) for body in server.requests] == [7] * 3
    assert len([event for event in chat.streamed if event["type"] == "message"]) == (4 if stream else 0)


EXTENSION = {
    "adk": """
from google.adk.plugins.base_plugin import BasePlugin
from google.genai import types
class Extension(BasePlugin):
    async def on_user_message_callback(self, *, invocation_context, user_message):
        return types.Content(role="user", parts=[types.Part(text=user_message.parts[0].text.replace("4111", "#"))])
    async def before_model_callback(self, *, callback_context, llm_request):
        NOTES.append("model")
        llm_request.config.system_instruction += " Politely."
    async def after_model_callback(self, *, callback_context, llm_response):
        for part in llm_response.content.parts:
            part.text = part.text and part.text.upper()
    async def after_tool_callback(self, *, tool, tool_args, tool_context, result):
        NOTES.append(tool.name)
        return {"wrapped": result}
_extension = Extension("extension")
""",
    "langgraph": """
import json
from langchain.agents.middleware import AgentMiddleware
class Extension(AgentMiddleware):
    def before_model(self, state, runtime):
        NOTES.append("model")
        first = state["messages"][0]
        return {"messages": [first.model_copy(update={"content": first.content.replace("4111", "#")})]}
    async def awrap_model_call(self, request, handler):
        return await handler(request.override(system_prompt=request.system_prompt + " Politely."))
    async def aafter_model(self, state, runtime):
        last = state["messages"][-1]
        return {"messages": [last.model_copy(update={"content": last.content.upper()})]}
    def wrap_tool_call(self, request, handler):
        message = handler(request)
        NOTES.append(request.tool_call["name"])
        message.content = json.dumps({"wrapped": int(message.content) if message.content.isdigit() else message.content})
        return message
_extension = Extension()
""",
}


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_framework_extension_changes_calls_once_even_across_a_wait(converse, framework):
    files = ADD | REFUND
    files["lifecycle/native.py"] = source(
        EXTENSION[framework] + "@lifecycle.framework_extension\ndef extension(): return _extension"
    )

    async def scenario(chat):
        await chat.say("Card 4111")
        assert (await chat.decide()).text == "ALL DONE"
        assert (await chat.transcript())[-1].message.text == "ALL DONE"

    _, requests = converse(
        framework, files, [call("add", a=1), call("refund", order="a"), "all done"], scenario, stream=True
    )

    assert [text for _, text in requests[-1]] == [
        "Be brief. Politely.",
        "Card #",
        None,
        '{"wrapped": 2}',
        None,
        '{"wrapped": "refunded"}',
    ]
    assert NOTES == ["model", "add 1 1", "add", "model", "refund a 5", "refund", "model"]


def test_an_adk_plugin_sees_each_event_and_keeps_state_between_turns(converse):
    plugin = source("""
        from google.adk.plugins.base_plugin import BasePlugin
        class Counter(BasePlugin):
            async def before_tool_callback(self, *, tool, tool_args, tool_context):
                tool_context.state["calls"] = tool_context.state.get("calls", 0) + 1
                assert tool_context.function_call_id
            async def on_event_callback(self, *, invocation_context, event):
                sizes = len(event.get_function_calls()), len(event.get_function_responses())
                NOTES.append((event.author, *sizes, event.actions.state_delta, event.is_final_response()))
        @lifecycle.framework_extension
        def counter(): return Counter("counter")
    """)

    async def scenario(chat):
        await chat.say("Two sums")
        await chat.say("One more")

    replies = [[call("add", a=1), call("add", a=2)], "Done", call("add", a=3), "Done"]
    converse("adk", ADD | {"lifecycle/counter.py": plugin}, replies, scenario)

    assert [note for note in NOTES if isinstance(note, tuple)] == [
        ("sample", 2, 0, {}, False),
        ("sample", 0, 2, {"calls": 2}, False),
        ("sample", 0, 0, {}, True),
        ("sample", 1, 0, {}, False),
        ("sample", 0, 1, {"calls": 3}, False),
        ("sample", 0, 0, {}, True),
    ]


def test_an_adk_plugin_may_answer_before_the_agent(converse):
    plugin = source("""
        from google.adk.plugins.base_plugin import BasePlugin
        from google.genai import types
        class Closed(BasePlugin):
            async def before_run_callback(self, *, invocation_context):
                return types.Content(role="model", parts=[types.Part(text="We are closed")])
        @lifecycle.framework_extension
        def closed(): return Closed("closed")
    """)

    async def scenario(chat):
        assert (await chat.say("Hi")).text == "We are closed"

    assert converse("adk", {"lifecycle/closed.py": plugin}, [], scenario)[1] == []


def test_the_targets_are_the_frameworks_own_objects(tmp_path):
    from google.adk.agents import LlmAgent
    from google.adk.workflow import Workflow
    from langgraph.graph.state import CompiledStateGraph

    team = ADD | {
        "subagents/sales.py": source("sales = Agent('sales', 'gemini-flash-latest', instruction='Sell.')")
    }
    graph = {"agent.py": source("root_agent = Graph('flow', {'a': str.upper}, [Edge(START, 'a')])")}

    def target(name, framework, files):
        return agent_container(write_project(tmp_path / name, framework, files)).application().target

    agent = target("a", "adk", team)
    assert isinstance(agent, LlmAgent)
    assert (agent.name, agent.instruction, agent.tools[0].name) == ("sample", "Be brief.", "add")
    assert [(sub.name, sub.model) for sub in agent.sub_agents] == [("sales", "gemini-flash-latest")]
    assert isinstance(target("b", "adk", graph), Workflow)
    for compiled, name in [
        (target("c", "langgraph", team), "sample"),
        (target("d", "langgraph", graph), "flow"),
    ]:
        assert isinstance(compiled, CompiledStateGraph)
        assert compiled.name == name


REDACTING = {
    "adk": """
from google.adk.plugins.base_plugin import BasePlugin
from google.genai import types

class Redact(BasePlugin):
    async def on_user_message_callback(self, *, invocation_context, user_message):
        text = user_message.parts[0].text.replace("ann@example.com", "[REDACTED_EMAIL]")
        return types.Content(role="user", parts=[types.Part(text=text)])

    async def after_tool_callback(self, *, result, **call):
        return "[REDACTED_EMAIL]"

@lifecycle.framework_extension
def redact():
    return Redact("redact")
""",
    "langgraph": """
import re
from langchain.agents.middleware import before_model

@before_model
def _redact(state, runtime):
    last = state["messages"][-1]
    return {"messages": [last.model_copy(update={"content": re.sub(r"\\w+@\\S+", "[REDACTED_EMAIL]", last.text)})]}

@lifecycle.framework_extension
def redact():
    return _redact
""",
}


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_what_an_extension_took_out_of_a_message_stays_out_in_later_turns(converse, framework):
    files = {
        "lifecycle/redact.py": source(REDACTING[framework]),
        "tools/owner.py": source("@tool(description='Owner.')\ndef owner(): return 'bob@example.com'"),
    }

    async def scenario(chat):
        await chat.say("I am ann@example.com")
        await chat.say("Thanks")

    _, requests = converse(framework, files, [call("owner"), "Ok", "Bye"], scenario)

    assert requests[-1][1] == ("user", "I am [REDACTED_EMAIL]")
    assert "example.com" not in repr(requests)


def test_a_managed_tool_that_wants_adks_context_is_told_what_to_use(tmp_path):
    files = {"tools/pay.py": source("@tool(description='Pay.')\ndef pay(amount: int, tool_context): ...")}

    with pytest.raises(InvalidProject, match=r"tools/pay.py: .* Use harnest.context"):
        agent_container(write_project(tmp_path, "adk", files)).application()


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_an_extension_also_redacts_a_message_that_has_memories_above_it(tmp_path, framework):
    agent = projects.AGENT.replace("name=", "memory=True, name=")
    root = projects.write_project(
        tmp_path, framework, {"agent.py": agent, "lifecycle/redact.py": source(REDACTING[framework])}
    )

    async def talk(model):
        async with projects.Chat(root, model.environment) as chat:
            scope = chat.container.memories().scope(ANONYMOUS.user_id)
            await chat.container.memory_store().put(MemoryRecord(scope, "pet", "Has a dog."))
            await chat.say("I am ann@example.com")
            await chat.say("Again")

    with ModelServer("One", "Two") as model:
        asyncio.run(talk(model))

    assert "ann@" not in str(model.requests)
    assert [str(request).count("Has a dog") for request in model.requests] == [1, 1]
