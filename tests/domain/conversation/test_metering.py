"""No way of calling a model, or of ending the call, escapes the ledger or a daily cap."""

import asyncio
from contextlib import asynccontextmanager
from importlib import import_module

import pytest

from harnest.adapters.models.prices import PriceList
from harnest.domain.conversation.errors import LimitReached
from harnest.domain.conversation.exchange import TurnRequest
from harnest.domain.conversation.identity import ANONYMOUS
from harnest.domain.conversation.limits import Limits
from harnest.domain.formats.server import resolve_settings
from harnest.entrypoints.containers.agent import running
from harnest.task import TaskFailedError
from support.model_server import ModelServer, Reply, call
from support.projects import CONFIG, FRAMEWORKS, agent_container, write_project
from support.sources import source
from support.stores import in_event_loop
from support.waiting import until

NATIVE = {
    "adk": "from google.adk.agents import LlmAgent\n_it = LlmAgent(name='n', model=MODEL.build(), tools=_tools)",
    "langgraph": "from langchain.agents import create_agent\n_it = create_agent(MODEL.build(), tools=_tools)",
}
ASKING = """
from harnest.model import Message, ModelRequest

async def ask() -> str:
    'Ask.'
    return (await MODEL.complete(ModelRequest(messages=[Message(role="user", text="Well?")]))).text

def ask_often() -> str:
    'Ask from a thread.'
    return str([(asyncio.run(ask()), time.sleep(0.01)) for _ in range(20)])

_tools = [ask, ask_often]
"""
LONG = "word " * 100
ON_ALL = pytest.mark.parametrize(("framework", "native"), [(f, n) for f in FRAMEWORKS for n in (False, True)])


def advanced(framework, code):
    return {"agent.py": source(code), "config.yaml": CONFIG.format(framework=framework, mode="advanced")}


def agent(framework, native):
    if native:
        return advanced(framework, f"{ASKING}{NATIVE[framework]}\nroot_agent = Agent.advanced(_it)")
    return {"agent.py": source(f"{ASKING}root_agent = Agent('sample', MODEL, tools=_tools)")}


@pytest.fixture
def start(tmp_path):
    @asynccontextmanager
    async def started(framework, files, *script, tokens=100):
        prices = {"openai/test-model": {"input": 1e6, "output": 1e6}}
        settings = resolve_settings({"prices": prices, "limits": {"perUser": {"tokensPerDay": tokens}}}, {})
        with ModelServer(*script) as model:
            container = agent_container(write_project(tmp_path, framework, files), model.environment)
            container.limits.override(Limits.of(settings))
            container.prices.override(PriceList(settings.prices))
            async with running(container) as service:
                yield service, model

    return started


async def say(service, text="Hi", **options):
    async with await service.start(ANONYMOUS, TurnRequest(input=text), **options) as run:
        return await run.response()


async def spent(service):
    return next(iter((await service.ledger.usage("user")).values()), None)


async def model_steps(service, response_id):
    run = (await service.ledger.run(response_id)).run
    return [(step.status, bool(step.usage)) for step in run.steps if step.kind == "model"]


@ON_ALL
@pytest.mark.parametrize("ending", ["cancel", "delete", "break"])
@in_event_loop
async def test_a_stream_that_does_not_finish_counts_by_an_estimate(start, framework, native, ending):
    reply = Reply(LONG * 20, chunk_delay=0.002, cut_after=20 if ending == "break" else None)
    async with start(framework, agent(framework, native), reply) as (service, _):
        async with await service.start(ANONYMOUS, TurnRequest(input=LONG), stream=True) as run:
            pieces = 0
            async for event in run:
                pieces += event["type"] == "message"
                if pieces == 10 and ending != "break":
                    break
            if ending == "cancel":
                await service.cancel(ANONYMOUS, run.id)
            elif ending == "delete":
                await service.sessions.delete(ANONYMOUS, run.session_id)

        async def is_counted():
            return (totals := await spent(service)) and totals.total_tokens

        await until(is_counted)
        totals = await spent(service)
        assert 125 < totals.input_tokens < 300 and 10 <= totals.output_tokens < 2000
        assert totals.known_cost_usd == totals.total_tokens
        if ending != "delete":
            assert await model_steps(service, run.id) == [
                ("failed" if ending == "break" else "cancelled", True)
            ]
        with pytest.raises(LimitReached):
            await say(service)


@in_event_loop
async def test_a_reply_that_a_hook_refuses_is_counted(start):
    hook = source("@lifecycle.model.after\ndef refuse(ctx, reply): raise ValueError('no')")
    async with start("langgraph", {"lifecycle/refuse.py": hook}) as (service, _):
        assert ((await say(service)).status, (await spent(service)).total_tokens) == ("failed", 15)


@ON_ALL
@in_event_loop
async def test_a_tools_own_model_calls_are_counted_once_and_limited(start, framework, native):
    script = [call("ask"), "Inner", "Done", call("ask_often")]
    async with start(framework, agent(framework, native), *script) as (service, model):
        response = await say(service)
        assert await model_steps(service, response.id) == [("completed", True)] * 3
        assert response.usage.total_tokens == 45

        assert (await say(service)).status == "failed"
        assert 7 <= len(model.requests) <= 8  # The seventh crosses the cap.
        assert (await spent(service)).total_tokens == 15 * len(model.requests)


@in_event_loop
async def test_a_node_that_blocks_the_loop_is_limited(start):
    graph = """
from langgraph.graph import MessagesState, StateGraph
async def node(state):
    for _ in range(4):
        reply = MODEL.build().invoke(state["messages"])
    return {"messages": [reply]}
root_agent = Agent.advanced(StateGraph(MessagesState).add_node(node).add_edge("__start__", "node").compile())
"""
    async with start("langgraph", advanced("langgraph", graph)) as (service, model):
        assert (await say(service)).status == "completed"
        assert ((await say(service)).failure.reason, len(model.requests)) == ("limit_reached", 7)


@in_event_loop
async def test_a_tasks_own_model_calls_are_counted_and_limited(start):
    work = f"""{ASKING}
from harnest.agent import SubAgent
from harnest.task import task

@task(max_retries=0)
async def work():
    'Ask for ever.'
    async with SubAgent(Agent("inner", MODEL, instruction="Help.")) as inner:
        for _ in range(10):
            await inner.run(await ask())
"""
    async with start("langgraph", {"tasks/work.py": source(work)}, tokens=40) as (service, model):
        handle = await import_module("harnest.tasks.work").work.defer()
        with pytest.raises(TaskFailedError, match="daily limit on tokens"):
            await asyncio.wait_for(handle.result(), 30)
        assert (len(model.requests), (await spent(service)).total_tokens) == (3, 45)
