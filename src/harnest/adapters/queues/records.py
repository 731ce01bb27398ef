"""The `JobRecords` port on DBOS. It uses a client alone, and so takes no job."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import sqlalchemy as sa
from dbos import DBOSClient, WorkflowStatus
from pydantic.alias_generators import to_camel

from harnest.adapters.queues.databases import opened
from harnest.adapters.queues.dbos import open_client
from harnest.adapters.queues.schedule_table import ScheduleRows
from harnest.domain.authoring.stores import Database
from harnest.domain.conversation.tasks.layout import JOB, application_name, job_json

BATCH = 1000


@contextmanager
def job_records(database: Database, agent: str) -> Iterator["DbosJobRecords | None"]:
    """Open the agent's jobs. None if it has never run with tasks."""
    with opened(database) as system:
        if not sa.inspect(system.engine).has_table("workflow_status", system.schema):
            yield None
            return
        client = open_client(system, application_name(agent))
        try:
            yield DbosJobRecords(client, application_name(agent), ScheduleRows(system, agent))
        finally:
            client.destroy()


class DbosJobRecords:
    """A job's user is only in its input, so each call reads all of the agent's jobs."""

    def __init__(self, client: DBOSClient, application: str, schedules: ScheduleRows) -> None:
        self._schedules = schedules
        self._client = client
        self._application = application

    async def of_user(self, user_id: str) -> list[dict[str, Any]]:
        return [
            job_json(workflow.workflow_id, workflow.status, job, workflow.output)
            for workflow, job in await asyncio.to_thread(self._jobs, user_id)
        ]

    async def schedules_of_user(self, user_id: str) -> list[dict[str, Any]]:
        found = await asyncio.to_thread(self._schedules.matching, user_id=user_id)
        return [{to_camel(name): value for name, value in vars(each.job).items()} for each in found]

    async def cancel_of_user(self, user_id: str) -> bool:
        await asyncio.to_thread(self._schedules.delete, user_id=user_id)
        jobs = await asyncio.to_thread(self._jobs, user_id, status=["DELAYED", "ENQUEUED", "PENDING"])
        for workflow, _ in jobs:
            await asyncio.to_thread(self._client.cancel_workflow, workflow.workflow_id)
        return any(workflow.status == "PENDING" for workflow, _ in jobs)

    async def delete_of_user(self, user_id: str) -> int:
        ids = [workflow.workflow_id for workflow, _ in await asyncio.to_thread(self._jobs, user_id)]
        for start in range(0, len(ids), BATCH):
            await asyncio.to_thread(self._client.delete_workflows, ids[start : start + BATCH])
        return len(ids)

    def _jobs(self, user_id: str, **filters: Any) -> list[tuple[WorkflowStatus, dict[str, Any]]]:
        found = []
        for offset in count(0, BATCH):
            page = self._client.list_workflows(name=JOB, limit=BATCH, offset=offset, **filters)
            own = (each for each in page if each.application_name == self._application)
            jobs = ((each, each.input["args"][0]) for each in own if each.input)
            found += [(workflow, job) for workflow, job in jobs if job["user_id"] == user_id]
            if len(page) < BATCH:
                break
        return found
