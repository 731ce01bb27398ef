"""Exporting and erasing one user while the agent serves."""

import asyncio
import json
import sqlite3
import sys
import zipfile
from pathlib import Path

import asyncpg
import pytest

from harnest.adapters.queues.dbos import DbosQueue
from harnest.adapters.queues.records import job_records
from harnest.adapters.queues.schedule_table import SqlScheduleTable
from harnest.domain.authoring.stores import PostgresStore, SqliteFile
from harnest.domain.authoring.tasks.ports import Job, JobOutcome
from harnest.domain.authoring.tasks.user_schedules import CronJob
from harnest.domain.conversation.tasks.schedules import StoredSchedule
from support.commands import harnest, harnest_in_process
from support.model_server import ModelServer
from support.postgres import shared_postgres
from support.served import Served, calling, obedient, project
from support.sources import source
from support.waiting import eventually, until

FILES = {
    "tasks/brood.py": source("""
        from harnest.lib.marks import mark
        from harnest.task import task

        @task
        async def brood(text: str) -> None:
            'Wait for good.'
            mark("brooding")
            try:
                await asyncio.Event().wait()
            finally:
                mark("task stopped")
    """),
    "tools/later.py": source("""
        from harnest.tasks.brood import brood

        @tool
        async def later(text: str) -> str:
            'Start a task, and fail.'
            await brood.defer(text=text)
            await context.memory.put("pet", text)
            raise ValueError(text)
    """),
    "tools/linger.py": source("""
        from harnest.lib.marks import mark

        @tool
        async def linger(text: str) -> str:
            'Wait for good.'
            mark("lingering")
            try:
                await asyncio.Event().wait()
            finally:
                mark("turn stopped")
    """),
}
SETTINGS = {"limits": {"perUser": {"turnsPerMinute": 99}, "perAgent": {"tokensPerDay": 90}}}
OWN_STATE = "INSERT INTO harnest_shared_state VALUES ('sample', 'zelda', 'user:pet', '\"quokka\"')"


async def every_row(url):
    connection = await asyncpg.connect(url)
    tables = await connection.fetch(
        "SELECT schemaname, tablename FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')"
    )
    rows = [await connection.fetch(f'SELECT * FROM "{schema}"."{table}"') for schema, table in tables]
    await connection.close()
    return repr([tuple(row) for table in rows for row in table]).encode()


async def execute(url, statement):
    connection = await asyncpg.connect(url)
    await connection.execute(statement)
    await connection.close()


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_export_has_everything_and_after_erase_a_search_finds_nothing(tmp_path, kind):
    root, state = project(tmp_path / "agent", "langgraph", FILES), tmp_path / "state"
    url = shared_postgres().database() if kind == "postgres" else None
    where = {"HARNEST_STATE_DIR": str(state), "PYTHONPATH": str(Path(__file__).parents[2])} | (
        {"HARNEST_DATABASE_URL": url} if url else {}
    )

    def stored():
        on_disk = b"".join(path.read_bytes() for path in state.rglob("*") if path.is_file())
        return on_disk + (asyncio.run(every_row(url)) if url else b"")

    keys = {"HARNEST_API_KEYS": "zelda:key-number-one,ben:key-number-two"}
    with (
        ModelServer(obedient) as model,
        Served(root, model, SETTINGS, **where, **keys) as server,
        server.client("key-number-one") as zelda,
        server.client("key-number-two") as ben,
    ):
        kept = ben.post("/responses", json={"input": "wombat"}).json()
        zelda.post("/sessions", json={"id": "quokka-session", "state": {"pet": "quokka"}})
        file = {"type": "file", "url": "data:text/plain,quokka%20notes", "name": "quokka.txt"}
        for input in ([file], calling("later", text="quokka"), calling("refund", amount=1, to="quokka")):
            assert zelda.post("/responses", json={"input": input, "sessionId": "quokka-session"}).is_success
        zelda.post("/responses", json={"input": calling("linger", text="quokka"), "background": True})
        if url:
            asyncio.run(execute(url, OWN_STATE))
        else:
            (connection := sqlite3.connect(state / "sample/sessions.db", isolation_level=None)).execute(
                OWN_STATE
            )
            connection.close()
        eventually(lambda: {"brooding", "lingering"} <= set(server.marks()))
        assert b"quokka" in stored()

        exported = harnest("users", "export", "zelda", root, "--to", tmp_path / "zelda.zip", env=where)
        assert exported.returncode == 0, exported.stderr
        erased = harnest("users", "erase", "zelda", root, "--yes", env=where)
        assert erased.returncode == 0, erased.stderr

        assert {"task stopped", "turn stopped"} <= set(server.marks())
        left = stored().lower()
        assert (b"zelda" in left, b"quokka" in left, b"wombat" in left) == (False, False, True)
        assert ben.get(f"/sessions/{kept['sessionId']}").is_success
        refused = ben.post("/responses", json={"input": "The agent's cap still counts her calls"})
        assert (refused.status_code, refused.headers["retry-after"]) == (
            429,
            str(refused.json()["retryAfter"]),
        )

    with zipfile.ZipFile(tmp_path / "zelda.zip") as archive:
        data = json.loads(archive.read("user.json"))
        assert [archive.read(each["path"]) for each in data["files"]] == [b"quokka notes"]
    assert [len(data[part]) for part in ("sessions", "memories", "tasks", "runs")] == [2, 1, 1, 4]
    assert (data["state"], data["tasks"][0]["arguments"]) == ({"user:pet": "quokka"}, {"text": "quokka"})
    assert "wombat" not in json.dumps(data)


async def leave_jobs(database):
    """Store jobs and schedules as an agent with tasks does. Returns what that agent would export of zelda's."""

    async def echo(job, number, begin):
        await begin()
        return JobOutcome(result=job.arguments)

    async def is_done():
        return (await queue.state("a")).status == "succeeded"

    queue, schedules = DbosQueue(database, "sample"), SqlScheduleTable(database, "sample")
    async with queue.working(echo, ["work"], None, brief=False):
        for id, user, pet, delay in (
            ("a", "zelda", "quokka", 0),
            ("b", "zelda", "quokka", 999),
            ("c", "ben", "wombat", 999),
        ):
            await queue.put(Job(id=id, task="work", user_id=user, arguments={"pet": pet}), delay)
            daily = CronJob(
                id=id,
                key=id,
                expression="0 9 * * *",
                timezone="UTC",
                task_name="work",
                arguments={"pet": pet},
            )
            await schedules.add(StoredSchedule(job=daily, user_id=user, permissions=(), tagged_only=False))
        await until(is_done)
    await schedules.close()
    with job_records(database, "sample") as records:
        return await records.of_user("zelda"), await records.schedules_of_user("zelda")


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_tasks_are_covered_after_the_projects_last_task_is_removed(tmp_path, monkeypatch, kind):
    root, state = project(tmp_path / "agent", "langgraph"), tmp_path / "state"
    url = shared_postgres().database() if kind == "postgres" else None
    monkeypatch.setenv("HARNEST_STATE_DIR", str(state))
    if url:
        monkeypatch.setenv("HARNEST_DATABASE_URL", url)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    harnest_in_process("users", "erase", "zelda", root, "--yes")
    assert not list(state.rglob("tasks.db"))

    database = PostgresStore(url) if url else SqliteFile(state / "sample/sessions.db")
    expected = asyncio.run(leave_jobs(database))
    for module in ("dbos", "sqlalchemy", "harnest.adapters.queues.records"):  # Gone from its environment.
        monkeypatch.setitem(sys.modules, module, None)
    harnest_in_process("users", "export", "zelda", root, "--to", tmp_path / "zelda.zip")
    erased = harnest_in_process("users", "erase", "zelda", root, "--yes")

    with zipfile.ZipFile(tmp_path / "zelda.zip") as archive:
        data = json.loads(archive.read("user.json"))
    assert (data["tasks"], data["schedules"]) == expected
    assert [task["status"] for task in data["tasks"]] == ["succeeded", "queued"]
    assert "tasks: 2" in erased.output
    left = b"".join(path.read_bytes() for path in state.rglob("*") if path.is_file())
    left += asyncio.run(every_row(url)) if url else b""
    assert (b"zelda" in left, b"quokka" in left, b"wombat" in left) == (False, False, True)
