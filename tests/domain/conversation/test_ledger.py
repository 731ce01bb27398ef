"""The ledger and the limits that rest on it, with real agents on both frameworks and both databases."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

import pytest

from harnest.adapters.models.prices import PriceList
from harnest.auth import AuthPrincipal
from harnest.domain.assets.errors import AssetStoreError
from harnest.domain.assets.service import as_stream
from harnest.domain.common.errors import HarnestError
from harnest.domain.conversation.attachments import from_bytes
from harnest.domain.conversation.errors import LimitReached, NotFound, StoreUnavailable, TooLarge
from harnest.domain.conversation.exchange import TurnRequest
from harnest.domain.conversation.ledger.ports import RunFilter
from harnest.domain.conversation.ledger.reading import run_of
from harnest.domain.conversation.ledger.runs import RunWithText
from harnest.domain.conversation.ledger.shapes import run_json
from harnest.domain.conversation.limits import Limits
from harnest.domain.formats.server import resolve_settings
from harnest.domain.models.messages import Usage
from harnest.domain.runtime.journal import items
from harnest.domain.runtime.journal.ending import end_turn
from harnest.entrypoints.containers.agent import running
from support.commands import harnest_in_process
from support.model_server import ModelServer
from support.projects import CONFIG, FRAMEWORKS, agent_container, write_project
from support.served import calling, obedient, project
from support.sources import source
from support.stores import in_event_loop, new_database, new_turn
from support.waiting import until

ANA, BEN = AuthPrincipal("ana"), AuthPrincipal("ben")
PRICES = {"prices": {"openai/test-model": {"input": 1000, "output": 2000}}}
CALL_COST = 0.02
FILES = {
    "tools/lookup.py": source("""
        @tool
        def lookup(name: str) -> str:
            'Find a customer.'
            raise LookupError(f"no customer {name}")
    """),
    "tools/pause.py": source("""
        @tool
        async def pause() -> str:
            'Wait for good.'
            await asyncio.Event().wait()
    """),
}
NATIVE = {
    "adk": "from google.adk.agents import LlmAgent\nnative = LlmAgent(name='n', model=MODEL.build(), tools=[add])",
    "langgraph": "from langchain.agents import create_agent\nnative = create_agent(MODEL.build(), tools=[add])",
}


@pytest.fixture(scope="module")
def model():
    with ModelServer(obedient) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    return new_database(request.param, tmp_path)


@pytest.fixture
def start(tmp_path, model):
    @asynccontextmanager
    async def started(database=None, server=PRICES, *, framework="langgraph", files=None):
        if files:
            root = write_project(tmp_path / "agent", framework, files)
        else:
            root = project(tmp_path / "agent", framework, FILES)
        settings = resolve_settings(server, {})
        container = agent_container(root, model.environment)
        container.limits.override(Limits.of(settings))
        container.prices.override(PriceList(settings.prices, required=settings.limits.has_cap_in_dollars))
        if database:
            container.database.override(database)
        async with running(container) as conversations:
            conversations.store = container.store()
            yield conversations

    return started


async def say(conversations, text, caller=ANA, **more):
    async with await conversations.start(caller, TurnRequest(input=text, **more)) as run:
        return await run.response()


async def shown(conversations, id):
    return run_json(await conversations.ledger.run(id))


def steps(run):
    return [(step["kind"], step["status"]) for step in run["steps"]]


@in_event_loop
async def test_a_completed_run_whose_tool_raised_is_among_those_with_errors(start, database):
    async with start(database) as service:
        raised = await say(service, calling("lookup", name="x"))
        await say(service, calling("add", a=1))
        found = await service.ledger.runs(RunFilter(with_errors=True), limit=9)

    assert [(each.run.id, each.run.status) for each in found] == [(raised.id, "completed")]


@in_event_loop
async def test_a_run_outlives_its_journal_and_its_session_but_its_text_does_not(start, database):
    async with start(database) as service:
        response = await say(service, calling("lookup", name="Zoë Quill"))
        await service.store.purge(turns_before=time.time() + 1, sessions_before=None, limit=10)
        run = await shown(service, response.id)
        await service.sessions.delete(ANA, response.session_id)
        after = await shown(service, response.id)

    assert steps(run) == [("model", "completed"), ("tool", "failed"), ("model", "completed")]
    assert run["steps"][1]["error"].startswith("LookupError: no customer Zoë Quill\n  tools/lookup.py:")
    assert "Quill" in run["steps"][1]["details"]["Arguments"]
    assert (run["userId"], run["status"], len(run["build"])) == ("ana", "completed", 12)
    assert (run["usage"]["totalTokens"], run["usage"]["costUsd"]) == (30, 2 * CALL_COST)
    assert 0 < sum(step["seconds"] for step in run["steps"]) <= run["seconds"]
    assert "Quill" not in json.dumps(after)
    assert after["steps"][1]["error"].startswith("LookupError\n  tools/lookup.py:")
    assert (steps(after), after["usage"]) == (steps(run), run["usage"])


@in_event_loop
async def test_runs_are_filtered_searched_rated_and_summed(start, database):
    async with start(database) as service:
        ledger = service.ledger
        hello, failed = await say(service, "hello there"), await say(service, "fail", BEN)
        waiting = await say(service, calling("refund", amount=1, to="x"))
        await ledger.rate(ANA, hello.id, "bad")
        for caller, id in ((BEN, hello.id), (ANA, waiting.id), (ANA, "\0")):
            with pytest.raises(NotFound):
                await ledger.rate(caller, id, "good")

        async def ids(search="", **wanted):
            return [each.run.id for each in await ledger.runs(RunFilter(**wanted), limit=9, search=search)]

        assert await ids() == [waiting.id, failed.id, hello.id]
        assert await ids(status="failed") == await ids(user_id="ben") == [failed.id]
        assert await ids(status="requires_action") == await ids("REFUND") == [waiting.id]
        assert await ids(rating="bad") == await ids("o the") == [hello.id]
        assert await ids(since=time.time()) == await ids(failed.failure.id, user_id="ana") == []

        run = await shown(service, failed.failure.id)
        assert (run["id"], steps(run), run["reason"]) == (failed.id, [("model", "failed")], "model_error")
        assert (run["usage"]["callsWithoutUsage"], run["usage"]["costUsd"]) == (1, None)

        await (await service.decide(ANA, waiting.wait.id, approved=True)).response()
        assert [kind for kind, _ in steps(await shown(service, waiting.id))] == [
            "model",
            "wait",
            "tool",
            "model",
        ]
        by_user, by_model = await ledger.usage("user"), await ledger.usage("model")
        assert [(user, t.runs, t.failed_runs, t.total_tokens) for user, t in by_user.items()] == [
            ("ana", 2, 0, 45),
            ("ben", 1, 1, 0),
        ]
        assert [(name, t.calls, t.calls_without_usage) for name, t in by_model.items()] == [
            ("openai/test-model", 4, 1)
        ]
        for period in (60, 86400):
            history = await ledger.history(period, 3, time.time(), "ana")
            assert sum(t.known_cost_usd for t in history.values()) == pytest.approx(3 * CALL_COST)

        ever = await ledger.totals_ever()
        assert not await service.store.ledger.purge(time.time() + 2 * 86400, limit=9)
        assert (await ids(), await ledger.usage("user"), await ledger.usage("day")) == ([], {}, {})
        assert [row[3].calls + row[3].runs for row in await ledger.totals_ever()] == [
            row[3].calls + row[3].runs for row in ever
        ]


@in_event_loop
async def test_a_turn_whose_session_is_deleted_under_it_is_still_counted(start, database):
    async with start(database) as service:
        run = await service.start(ANA, TurnRequest(input=calling("pause")))

        async def in_tool():
            return ("tool", "in_progress") in steps(await shown(service, run.turn.id))

        await until(in_tool)
        await service.sessions.delete(ANA, run.session_id)

        assert steps(await shown(service, run.turn.id)) == [("model", "completed"), ("tool", "cancelled")]
        assert [(t.runs, t.total_tokens) for t in (await service.ledger.usage("user")).values()] == [(1, 15)]


@in_event_loop
async def test_an_unknown_price_is_unknown_and_cannot_be_capped(start):
    async with start(server={}) as service:
        usage = (await shown(service, (await say(service, "hi")).id))["usage"]
    assert (usage["totalTokens"], usage["costUsd"], usage["callsWithoutCost"]) == (15, None, 1)

    with pytest.raises(HarnestError, match="the price of openai/test-model is not known"):
        async with start(server={"limits": {"perAgent": {"usdPerDay": 5}}}):
            pass


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("framework", FRAMEWORKS)
@in_event_loop
async def test_spend_is_checked_before_each_model_call(start, model, framework, native):
    add = "def add(a: int) -> dict:\n    'Add.'\n    return {'sum': a}\n"
    root = "root_agent = Agent(name='sample', model=MODEL, tools=[tool(add)])"
    files = {"agent.py": source(add + root)}
    if native:
        files = {
            "agent.py": source(f"{add}{NATIVE[framework]}\nroot_agent = Agent.advanced(native)"),
            "config.yaml": CONFIG.format(framework=framework, mode="advanced"),
        }
    limits = {"perUser": {"usdPerDay": 2.5 * CALL_COST}, "perAgent": {"tokensPerDay": 60}}
    before = len(model.requests)
    async with start(None, PRICES | {"limits": limits}, framework=framework, files=files) as service:
        first = await shown(service, (await say(service, calling("add", a=1))).id)
        stopped = await say(service, calling("add", a=2))
        with pytest.raises(LimitReached, match="Your daily limit on cost") as refused:
            await say(service, "hi")
        assert (await say(service, "hi", BEN)).status == "completed"
        with pytest.raises(LimitReached, match="The agent's daily limit on tokens"):
            await say(service, "hi", BEN)

    assert steps(first) == [("model", "completed"), ("tool", "completed"), ("model", "completed")]
    assert first["usage"]["costUsd"] == 2 * CALL_COST
    assert stopped.failure.reason == "limit_reached"
    assert len(model.requests) - before == 4
    assert refused.value.retry_after == pytest.approx(86400 - time.time() % 86400, abs=30)


@pytest.mark.parametrize("limit", ["turnsPerMinute", "concurrentTurns"])
@in_event_loop
async def test_two_replicas_admit_exactly_the_limit(start, database, limit):
    server = {"limits": {"perUser": {limit: 5}}}
    async with start(database, server) as one, start(database, server) as two:
        request = TurnRequest(input=calling("pause"), mode="background")
        tries = [service.start(ANA, request) for service in (one, two) * 15]
        results = await asyncio.gather(*tries, return_exceptions=True)
        admitted = [each for each in results if not isinstance(each, LimitReached)]

        assert len(admitted) == len((await one.sessions.page(ANA)).items) == 5
        assert (await say(two, "hi", BEN)).status == "completed"
        queued = TurnRequest(input="hi", mode="background", session_id=admitted[0].session_id)
        with pytest.raises(LimitReached):
            await two.start(ANA, queued)
        await one.cancel(ANA, admitted[0].turn.id)
        if limit == "concurrentTurns":
            assert (await say(two, "hi")).status == "completed"
        else:
            with pytest.raises(LimitReached) as refused:
                await say(two, "hi")
            assert 30 < refused.value.retry_after <= 60


def test_the_commands_read_a_stopped_agents_ledger(tmp_path, model, monkeypatch):
    config = CONFIG.format(framework="langgraph", mode="managed") + f"server: {json.dumps(PRICES)}\n"
    hook = source("""
        @lifecycle.agent.before
        def check(context, request):
            if request.input == "boom":
                raise ValueError("it went wrong")
            return context.next()
    """)
    root = project(tmp_path, "langgraph", FILES | {"config.yaml": config, "lifecycle/check.py": hook})

    async def talk():
        async with running(agent_container(root, model.environment)) as service:
            return await say(service, calling("lookup", name="x")), await say(service, "boom", BEN)

    done, failed = asyncio.run(talk())

    def output(*arguments):
        return harnest_in_process(*arguments).stdout

    listed = output("runs", "list", root, "--status", "failed", "--since", "1h").splitlines()
    assert listed[1].split()[:1] + listed[1].split()[3:5] == [failed.id, "ben", "failed"]
    assert len(listed) == 2
    assert 'in check: raise ValueError("it went wrong")' in output("runs", "show", failed.failure.id, root)
    assert "tool lookup" in output("runs", "show", done.id, root)
    assert output("usage", root, "--by", "user").splitlines()[1].split() == [
        "ana",
        "1",
        "0",
        "2",
        "20",
        "10",
        "$0.0400",
    ]
    assert json.loads(output("usage", root, "--json"))["total"]["costUsd"] == 2 * CALL_COST
    with pytest.raises(HarnestError, match="no run or error with the id err_0"):
        output("runs", "show", "err_0", root)

    with pytest.raises(HarnestError, match="Add --yes"):
        output("users", "erase", "ana", root)
    assert output("users", "erase", "anna", root, "--yes").startswith("No data of 'anna' was found")
    before = output("usage", root, "--by", "user").split()
    output("users", "erase", "ana", root, "--yes")
    after = output("usage", root, "--by", "user").split()
    assert after == ["(erased)" if word == "ana" else word for word in before]


@in_event_loop
async def test_a_graphs_run_names_the_node_that_raised(start):
    graph = source("""
        def tidy(text):
            return text.strip()

        def divide(text):
            return 1 / len(text[9:])

        nodes = {"tidy": tidy, "divide": divide}
        root_agent = Graph("sample", nodes, [Edge(START, "tidy"), Edge("tidy", "divide")])
    """)
    async with start(files={"agent.py": graph}) as service:
        run = await shown(service, (await say(service, "hi")).id)

    assert [(step["name"], step["status"]) for step in run["steps"]] == [
        ("tidy", "completed"),
        ("divide", "failed"),
    ]
    assert run["error"] == run["steps"][1]["error"]
    assert run["error"].endswith("in divide: return 1 / len(text[9:])")
    assert run["usage"]["costUsd"] == 0


@pytest.mark.parametrize("framework", FRAMEWORKS)
@in_event_loop
async def test_a_graphs_run_has_its_path_and_loses_its_values_with_the_session(start, database, framework):
    graph = source("""
        def again(text):
            return Event(output=text + "!", route="done" if text.endswith("!") else "more")

        _inner = Graph("inner", {"echo": Agent(name="echo", model=MODEL)}, [Edge(START, "echo")])
        edges = [Edge(START, "again"), Edge("again", "again", "more"), Edge("again", "ask", "done")]
        root_agent = Graph("sample", {"again": again, "ask": _inner}, edges)
    """)
    async with start(database, framework=framework, files={"agent.py": graph}) as service:
        response = await say(service, "hi")
        visits = (await shown(service, response.id))["visits"]
        await service.sessions.delete(ANA, response.session_id)
        bare = (await shown(service, response.id))["visits"]

    assert [(each["graph"], each["sources"], each["node"], each["details"]) for each in visits] == [
        ("sample", ["START"], "again", {"Input": "hi", "Output": "hi!", "Route": "more"}),
        ("sample", ["again"], "again", {"Input": "hi!", "Output": "hi!!", "Route": "done"}),
        ("sample", ["again"], "ask", {"Input": "hi!!", "Output": "You said: hi!!"}),
        ("inner", ["START"], "echo", {"Input": "hi!!", "Output": "You said: hi!!"}),
    ]
    assert bare == [each | {"details": {}, "status": "completed"} for each in visits]


@pytest.mark.parametrize("start_was_written", [True, False])
def test_a_call_that_a_crash_interrupted_has_unknown_usage(start_was_written):
    asked, turn = items.ModelRequested(agent="a", model="p/m"), new_turn("t", "hi")
    replied = items.ModelCalled(agent="a", model="m", provider="p", usage=Usage(1, 2, 3), cost_usd=0.5)
    turn.append(*[asked] * start_was_written, items.TakenOver(resumed=True), asked, replied)
    end_turn(turn, "completed")

    run = run_json(RunWithText(run_of(turn)))

    assert [(step["status"], step["usage"]["costUsd"]) for step in run["steps"]] == [
        ("cancelled", None),
        ("completed", 0.5),
    ]
    assert run["usage"].items() >= {"totalTokens": 3, "callsWithoutUsage": 1, "costUsd": None}.items()


@in_event_loop
async def test_a_users_files_cannot_pass_their_quota(start, database):
    async def upload(caller, session_id):
        return await service.files.upload(caller, session_id, as_stream(b"x" * 800), name="a.txt")

    async with start(database, {"limits": {"perUser": {"fileBytes": "2KiB"}}}) as service:
        one, two, bens = [(await service.sessions.create(caller)).id for caller in (ANA, ANA, BEN)]
        await upload(ANA, one)
        raced = await asyncio.gather(*(upload(ANA, one) for _ in range(4)), return_exceptions=True)
        assert sum(isinstance(each, TooLarge) for each in raced) >= 3
        inline = from_bytes(b"y" * 1300, "text/plain", "b.txt")
        with pytest.raises(TooLarge, match="limit of 2KiB"):
            await say(service, "Read this", session_id=two, attachments=(inline,))
        await upload(BEN, bens)
        await service.sessions.delete(ANA, one)
        assert (await say(service, "Read this", session_id=two, attachments=(inline,))).status == "completed"


@in_event_loop
async def test_an_upload_that_the_store_fails_takes_none_of_the_quota(start, database, monkeypatch):
    async def upload():
        return await service.files.upload(ANA, session, as_stream(b"x" * 1500), name="a.txt")

    async def unavailable(content):
        raise AssetStoreError("The store is down")
        yield

    async with start(database, {"limits": {"perUser": {"fileBytes": "2KiB"}}}) as service:
        session = (await service.sessions.create(ANA)).id
        with monkeypatch.context() as outage, pytest.raises(StoreUnavailable):
            outage.setattr("harnest.domain.assets.service._chunks_of", unavailable)
            await upload()

        assert (await upload()).size_bytes == 1500
