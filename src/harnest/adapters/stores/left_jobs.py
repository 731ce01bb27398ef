"""The `JobRecords` port for an agent that once had tasks, and has none now.

Its environment no longer holds DBOS, so this works on the tables that `adapters/queues` left behind.
"""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from pydantic.alias_generators import to_camel

from harnest.adapters.stores.engine import Engine, each, for_rows
from harnest.adapters.stores.sqlite import SqliteEngine
from harnest.domain.authoring.stores import Database, PostgresStore, SqliteFile
from harnest.domain.conversation.tasks.layout import (
    FILE,
    JOB,
    SCHEDULE_TABLE,
    application_name,
    job_json,
    schema_beside,
)

BATCH = 1000
JOB_TABLES = ("workflow_status", "workflow_input", "workflow_output", "operation_outputs")
"""The other tables' rows go with that of the first."""
UNFINISHED = ("DELAYED", "ENQUEUED", "PENDING")


@asynccontextmanager
async def left_jobs(database: Database, agent: str) -> AsyncIterator["LeftJobs | None"]:
    """Open the agent's jobs. None if it has never run with tasks."""
    engine: Engine
    if isinstance(database, PostgresStore):
        from harnest.adapters.stores.postgres import PostgresEngine

        engine = PostgresEngine(database)
    elif isinstance(database, SqliteFile) and (path := database.path.absolute().with_name(FILE)).exists():
        engine = SqliteEngine(path)
    else:
        yield None
        return
    try:
        await engine.open()
        if isinstance(database, PostgresStore):
            schema = schema_beside((await engine.read("SELECT current_schema()"))[0][0])
            names = await engine.read("SELECT tablename FROM pg_tables WHERE schemaname = $1", schema)
        else:
            schema, names = "main", await engine.read("SELECT name FROM sqlite_master")
        quoted = schema.replace('"', '""').replace("{", "{{").replace("}", "}}")
        tables = {name: f'"{quoted}".{name}' for (name,) in names}
        yield LeftJobs(engine, tables, agent) if JOB_TABLES[0] in tables else None
    finally:
        await engine.close()


class LeftJobs:
    """A job's user is only in its input, so each call reads all of the agent's jobs."""

    def __init__(self, engine: Engine, tables: dict[str, str], agent: str) -> None:
        self._engine = engine
        self._tables = tables
        self._agent = agent

    async def of_user(self, user_id: str) -> list[dict[str, Any]]:
        return [job_json(*job) for job in await self._jobs(user_id)]

    async def schedules_of_user(self, user_id: str) -> list[dict[str, Any]]:
        if not (table := self._tables.get(SCHEDULE_TABLE)):
            return []
        query = f"SELECT record FROM {table} WHERE agent = $1 AND user_id = $2 ORDER BY id"
        return [
            {to_camel(name): value for name, value in json.loads(record)["job"].items()}
            for (record,) in await self._engine.read(query, self._agent, user_id)
        ]

    async def cancel_of_user(self, user_id: str) -> bool:
        """A replica of an earlier version may still be running a job."""
        if table := self._tables.get(SCHEDULE_TABLE):
            query = f"DELETE FROM {table} WHERE agent = $1 AND user_id = $2"
            await self._engine.write_one(query, self._agent, user_id)
        statuses = {id: status for id, status, *_ in await self._jobs(user_id) if status in UNFINISHED}
        query = f"""UPDATE {self._tables["workflow_status"]} SET status = 'CANCELLED', owner_xid = NULL
            WHERE workflow_uuid = $1"""
        await self._engine.write(each(for_rows(query, [(id,) for id in statuses])), may_be_slow=True)
        return "PENDING" in statuses.values()

    async def delete_of_user(self, user_id: str) -> int:
        ids = [(id,) for id, *_ in await self._jobs(user_id)]
        queries = (f"DELETE FROM {self._tables[name]} WHERE workflow_uuid = $1" for name in JOB_TABLES)
        deletions = [statement for query in queries for statement in for_rows(query, ids)]
        await self._engine.write(each(deletions), may_be_slow=True)
        return len(ids)

    async def _jobs(self, user_id: str) -> list[tuple[str, str, dict[str, Any], Any]]:
        """Return each job's id, status, input and result."""
        query = f"""SELECT s.workflow_uuid, s.status,
                coalesce(i.inputs, s.inputs), coalesce(o.output, s.output)
            FROM {self._tables["workflow_status"]} s
            LEFT JOIN {self._tables["workflow_input"]} i ON i.workflow_uuid = s.workflow_uuid
            LEFT JOIN {self._tables["workflow_output"]} o ON o.workflow_uuid = s.workflow_uuid
            WHERE s.name = $1 AND s.application_name = $2 AND s.workflow_uuid > $3
            ORDER BY s.workflow_uuid LIMIT {BATCH}"""
        found, after = [], ""
        while page := await self._engine.read(query, JOB, application_name(self._agent), after):
            for id, status, inputs, output in page:
                if inputs and (job := json.loads(inputs)["positionalArgs"][0])["user_id"] == user_id:
                    found.append((id, status, job, output and json.loads(output)))
            after = page[-1][0]
        return found
