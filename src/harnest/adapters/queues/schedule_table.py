"""Users' schedules, in one table beside DBOS's own. The table is made with the first schedule.

They are not DBOS schedules, since every process reads all of those every few seconds.
"""

import asyncio
import json
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict
from typing import Any, TypeVar

import sqlalchemy as sa

from harnest.adapters.queues.databases import SystemDatabase, opened
from harnest.adapters.queues.marks import FAILURES
from harnest.adapters.queues.schedules import next_tick
from harnest.domain.authoring.stores import Database
from harnest.domain.authoring.tasks.errors import CronRuntimeError
from harnest.domain.authoring.tasks.user_schedules import CronJob
from harnest.domain.common.logs import get_logger
from harnest.domain.conversation.tasks.layout import SCHEDULE_TABLE
from harnest.domain.conversation.tasks.schedules import StoredSchedule

FORMAT_VERSION = 1
BATCH = 200

T = TypeVar("T")
log = get_logger("tasks")


class ScheduleRows:
    """One agent's rows. Its calls block."""

    def __init__(self, database: SystemDatabase, agent: str) -> None:
        self._database = database
        self._agent = agent
        self._exists = False
        self._table = sa.Table(
            SCHEDULE_TABLE,
            sa.MetaData(schema=database.schema),
            sa.Column("id", sa.Text, primary_key=True),
            sa.Column("agent", sa.Text, nullable=False),
            sa.Column("user_id", sa.Text, nullable=False, index=True),
            sa.Column("due_at", sa.BigInteger, index=True),
            sa.Column("revision", sa.Integer, nullable=False),
            sa.Column("record", sa.Text, nullable=False),
        )

    def add(self, schedule: StoredSchedule) -> None:
        if not self._is_there():
            self._create()
        row = {"id": schedule.job.id, "agent": self._agent, "user_id": schedule.user_id, **_row(schedule)}
        with suppress(sa.exc.IntegrityError):
            self._write(self._table.insert().values(row))

    def matching(self, **values: str) -> list[StoredSchedule]:
        return self._read(self._table.select().filter_by(agent=self._agent, **values).order_by("id"))

    def due(self, now: float) -> list[StoredSchedule]:
        own = self._table.select().filter_by(agent=self._agent)
        return self._read(own.where(self._table.c.due_at <= int(now)).order_by("due_at").limit(BATCH))

    def replace(self, schedule: StoredSchedule) -> bool:
        unchanged = self._table.update().filter_by(id=schedule.job.id, revision=schedule.revision)
        return bool(self._write(unchanged.values(_row(schedule))))

    def delete(self, **values: str) -> None:
        self._write(self._table.delete().filter_by(agent=self._agent, **values))

    def _is_there(self) -> bool:
        self._exists = self._exists or sa.inspect(self._database.engine).has_table(
            SCHEDULE_TABLE, self._database.schema
        )
        return self._exists

    def _create(self) -> None:
        if not self._database.may_migrate:
            raise CronRuntimeError(
                f"There is no table {SCHEDULE_TABLE}. Make one schedule with setup_schema=True."
            )
        try:
            self._table.create(self._database.engine)
        except sa.exc.DatabaseError:
            if not self._is_there():  # Otherwise another process was first.
                raise

    def _read(self, query: Any) -> list[StoredSchedule]:
        if not self._is_there():
            return []
        with self._database.engine.connect() as connection:
            return [_schedule(row) for row in connection.execute(query)]

    def _write(self, statement: Any) -> int:
        if not self._is_there():
            return 0
        with self._database.engine.begin() as connection:
            return int(connection.execute(statement).rowcount)


class SqlScheduleTable:
    """The `ScheduleTable` port. It connects at its first use."""

    def __init__(self, database: Database, agent: str) -> None:
        self._database = database
        self._agent = agent
        self._rows: ScheduleRows | None = None
        self._opened = ExitStack()
        self._lock = threading.Lock()

    async def add(self, schedule: StoredSchedule) -> None:
        await self._call(lambda rows: rows.add(schedule))

    async def get(self, id: str) -> StoredSchedule | None:
        return next(iter(await self._call(lambda rows: rows.matching(id=id))), None)

    async def of_user(self, user_id: str) -> list[StoredSchedule]:
        return await self._call(lambda rows: rows.matching(user_id=user_id))

    async def due(self, now: float) -> list[StoredSchedule]:
        return await self._call(lambda rows: rows.due(now))

    async def replace(self, schedule: StoredSchedule) -> bool:
        return await self._call(lambda rows: rows.replace(schedule))

    async def delete(self, id: str) -> None:
        await self._call(lambda rows: rows.delete(id=id))

    def next_tick(self, expression: str, timezone: str, after: float) -> int:
        return next_tick(expression, timezone, after)

    async def close(self) -> None:
        self._rows = None
        await asyncio.to_thread(self._opened.close)

    async def _call(self, work: Callable[[ScheduleRows], T]) -> T:
        def call() -> T:
            with self._lock:
                rows = self._rows or ScheduleRows(
                    self._opened.enter_context(opened(self._database)), self._agent
                )
                self._rows = rows
            return work(rows)

        try:
            return await asyncio.to_thread(call)
        except FAILURES as error:
            cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
            log.error("task.store_unavailable", cause=cause)  # It may name hosts, so only the log has it.
            raise CronRuntimeError("The task database is unavailable") from None


def _row(schedule: StoredSchedule) -> dict[str, Any]:
    record = {
        "version": FORMAT_VERSION,
        "job": asdict(schedule.job),
        "permissions": schedule.permissions,
        "tagged_only": schedule.tagged_only,
    }
    return {"due_at": schedule.due_at, "revision": schedule.revision + 1, "record": json.dumps(record)}


def _schedule(row: Any) -> StoredSchedule:
    record = json.loads(row.record)
    return StoredSchedule(
        job=CronJob(**record["job"]),
        user_id=row.user_id,
        permissions=record["permissions"],
        tagged_only=record["tagged_only"],
        due_at=row.due_at,
        revision=row.revision,
    )
