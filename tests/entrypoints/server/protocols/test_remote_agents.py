"""An agent that delegates over A2A: to a Harnest server, and to one made with the official SDK alone."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager

import pytest
import uvicorn
from a2a import types
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette

from harnest.a2a import A2AClient, A2AClientError, RemoteAgent, RemoteAgentError
from harnest.domain.toolchain.agent_process.commands import ExportRunsCommand
from harnest.entrypoints.agent.recorded_runs import export
from support.evals import case, evaluate, turn, write_evals
from support.model_server import ModelServer, call
from support.projects import FRAMEWORKS, Chat, agent_container, write_project
from support.served import Served, calling
from support.waiting import eventually

TRANSFER = call("transfer_to_agent", agent_name="desk")
KEYS = """
    from harnest import lifecycle
    from harnest.credentials import Credential, CredentialProvider

    class Keys(CredentialProvider):
        async def resolve(self, request):
            return Credential("key-ana")

    @lifecycle.credential_provider
    def keys():
        return Keys()
"""
GRAPH = """
    from harnest.graph import START, Edge, Graph

    root_agent = Graph("sample", nodes={"desk": "desk"}, edges=[Edge(START, "desk")])
"""


def project(folder, framework, url, files=None):
    desk = f'from harnest.a2a import RemoteAgent\ndesk = RemoteAgent("desk", "{url}", audience="desk")'
    return write_project(
        folder, framework, {"subagents/desk.py": desk, "lifecycle/keys.py": KEYS, **(files or {})}
    )


class Booking(AgentExecutor):
    def __init__(self):
        self.cancelled = asyncio.Event()

    async def execute(self, context, event_queue):
        if context.current_task is None:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work()
        match context.get_user_input():
            case "book":
                await task.requires_input(task.new_agent_message([types.Part(text="Which day?")]))
            case "fail":
                await task.failed(task.new_agent_message([types.Part(text="No tables")]))
            case "hold":
                await task.add_artifact([types.Part(text="Wait")])
                await asyncio.Future()
            case day:
                await task.add_artifact(
                    [types.Part(text="Booked " if context.current_task else "Heard ")], "a"
                )
                await task.add_artifact([types.Part(text=day)], "a", append=True)
                await task.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()
        self.cancelled.set()


@asynccontextmanager
async def sdk_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, booking = f"http://127.0.0.1:{listener.getsockname()[1]}", Booking()
        interface = types.AgentInterface(url=f"{url}/rpc", protocol_binding="JSONRPC", protocol_version="1.0")
        card = types.AgentCard(
            name="desk",
            capabilities=types.AgentCapabilities(streaming=True),
            supported_interfaces=[interface],
        )
        handler = DefaultRequestHandler(booking, InMemoryTaskStore(), card)
        app = Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/rpc")])
        server = uvicorn.Server(
            uvicorn.Config(app, log_config=None, lifespan="off", ws="none", timeout_graceful_shutdown=1)
        )
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield url, booking
        finally:
            server.should_exit = True
            await serving


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_subagent_on_the_sdk_asks_back_streams_and_is_cancelled(tmp_path, framework):
    async def main(model):
        async with (
            sdk_server() as (url, booking),
            Chat(project(tmp_path, framework, url), model.environment, stream=True) as chat,
        ):
            assert (await chat.say("book")).text == "Which day?"
            await chat.restart()
            assert (await chat.say("Monday")).text == "Booked Monday"
            assert [e["text"] for e in chat.streamed if e["type"] == "message"] == [
                "Which day?",
                "Booked ",
                "Monday",
            ]
            assert list((await chat.session()).state["a2a.desk"]) == ["contextId"]
            async with await chat.start("hold") as run:
                async for event in run:
                    if event["type"] == "message":
                        await chat.conversations.cancel(chat.caller, run.id)
            await asyncio.wait_for(booking.cancelled.wait(), 10)

    with ModelServer(TRANSFER, TRANSFER) as model:
        asyncio.run(main(model))
    assert len(model.requests) == 2 and "Booked Monday" in str(model.requests[1])


def test_a_harnest_agent_is_a_subagent_whose_approval_reaches_the_user_and_a_graph_node(tmp_path, any_server):
    async def main(model):
        async with Chat(
            project(tmp_path / "a", "adk", any_server.url), model.environment, stream=True
        ) as chat:
            assert "5" in (await chat.say(calling("refund", amount=5, to="remote"))).text
            assert (await chat.say("approve")).text.startswith("Result: ")
        graph = project(tmp_path / "b", "langgraph", any_server.url, {"agent.py": GRAPH})
        async with Chat(graph, model.environment) as chat:
            await chat.say("first")
            assert (await chat.say("recall")).result == "first"
        async with A2AClient(any_server.url) as client:
            asked = await client.send(calling("refund", amount=5, to="remote"), credential="key-ana")
            with pytest.raises(A2AClientError, match="approve"):
                await client.send("what?", task_id=asked.task_id, credential="key-ana")
            cancelled = await client.cancel_task(asked.task_id, credential="key-ana")
            assert (asked.state, cancelled.status.state) == (
                "input_required",
                types.TaskState.TASK_STATE_CANCELED,
            )
            with pytest.raises(A2AClientError, match="Authentication required"):
                await client.send("Hello")

    with ModelServer(TRANSFER) as model:
        asyncio.run(main(model))


def test_the_client_and_the_tool():
    async def main():
        async with sdk_server() as (url, booking):
            ask = RemoteAgent("desk", url).as_tool()
            assert (await ask("hello"))["text"] == "Heard hello"
            with pytest.raises(RemoteAgentError, match="No tables"):
                await ask("fail")
            async with A2AClient(url, streaming=True) as client:
                assert [update.text async for update in client.stream("hi") if update.text] == [
                    "Heard ",
                    "hi",
                ]
                card = client.card
            async with A2AClient(url, card=card, timeout=1) as client:
                with pytest.raises(A2AClientError, match="within 1 seconds"):
                    await client.send("hold")
            assert booking.cancelled.is_set()
            async with A2AClient(url.replace("127.0.0.1", "localhost"), card=card) as client:
                with pytest.raises(A2AClientError, match="not in allowed_hosts"):
                    await client.send("hi")

    asyncio.run(main())
    with pytest.raises(ValueError, match="allow_insecure"):
        RemoteAgent("desk", "http://desk.invalid")  # A declaration connects to nothing.


def test_a_cancel_goes_from_one_harnest_server_to_another(tmp_path, any_server):
    async def states():
        async with A2AClient(any_server.url) as client:
            listed = await client.list_tasks(credential="key-ana")
        return {task.id: task.status.state for task in listed.tasks}

    earlier = asyncio.run(states())
    with (
        ModelServer(TRANSFER) as model,
        Served(project(tmp_path / "a", "langgraph", any_server.url), model) as front,
    ):
        started = front.ask(calling("block", name="delegated"), background=True).json()
        eventually(lambda: "delegated" in any_server.marks())
        assert front.http.post(f"/responses/{started['id']}/cancel").json()["status"] == "cancelled"
    any_server.release("delegated")

    def ended():
        new = [state for id, state in asyncio.run(states()).items() if id not in earlier]
        return new != [types.TaskState.TASK_STATE_WORKING] and new

    assert eventually(ended) == [types.TaskState.TASK_STATE_CANCELED]


def test_a_caller_cannot_point_their_session_at_another_remote_conversation(tmp_path, any_server):
    async def main(model):
        graph = project(tmp_path, "langgraph", any_server.url, {"agent.py": GRAPH})
        async with Chat(graph, model.environment) as chat:
            await chat.say("private")
            stolen, chat.session_id = (await chat.session()).state, None
            await chat.say("mine", state_delta=stolen)
            assert (await chat.say("recall")).result == "mine"

    with ModelServer() as model:
        asyncio.run(main(model))


@pytest.mark.parametrize("files", [{}, {"agent.py": GRAPH}], ids=["subagent", "node"])
def test_an_eval_stubs_or_refuses_a_remote_agent_as_it_does_a_tool(tmp_path, any_server, files):
    asked, ask = turn("book", "Booked"), {"criteria": {"response_match_score": 1}}
    root = project(tmp_path, "langgraph", any_server.url, files)
    write_evals(
        root,
        case("stubbed", asked, toolStubs={"desk": {"args": {"input": "book"}, "result": "Booked"}}, **ask),
        case("refused", asked, allowedTools=[], **ask),
    )
    with ModelServer(lambda body: TRANSFER) as model:
        outcome = evaluate(root, model.environment)
    assert outcome.statuses == {"stubbed": "passed", "refused": "error"}
    assert "desk was called with" in outcome.text


def test_an_exported_run_has_the_remote_agents_answer_as_a_stub(tmp_path, any_server):
    async def main(model):
        async with Chat(root, model.environment) as chat:
            return await chat.say("hello")

    root = project(tmp_path, "langgraph", any_server.url)
    with ModelServer(lambda body: TRANSFER) as model:
        response = asyncio.run(main(model))
        export(ExportRunsCommand(set_id="real", id=response.id), agent_container(root, model.environment))
        (saved,) = json.loads((root / "evals/real.evalset.json").read_text())["eval_cases"]
        assert (saved["toolStubs"]["desk"][0]["result"], saved["allowedTools"]) == (response.text, [])
        assert evaluate(root, model.environment).code == 0
