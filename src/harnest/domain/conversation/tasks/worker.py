"""One attempt at a task: as its user, with `harnest.context`, and with a verdict on what comes next."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NoReturn

from harnest.domain.authoring import lifecycle
from harnest.domain.authoring.auth import AuthPrincipal
from harnest.domain.authoring.invocation import ContextUnavailableError
from harnest.domain.authoring.tasks.declarations import Task, as_stored
from harnest.domain.authoring.tasks.ports import Begin, Job, JobOutcome
from harnest.domain.common.authored_errors import summary
from harnest.domain.common.calling import call_off_loop
from harnest.domain.common.errors import RunFailed
from harnest.domain.common.logs import get_logger
from harnest.domain.common.values import json_value, storable
from harnest.domain.conversation.errors import NotFound
from harnest.domain.conversation.service import Conversations
from harnest.domain.conversation.tasks.agent import TaskAgent
from harnest.domain.runtime.journal.record import SessionState
from harnest.domain.runtime.running import RunningApplication
from harnest.domain.runtime.turn.invocation import Scope
from harnest.domain.runtime.turn.meter import Meter

QUEUE_SLOTS = 16
"""How many tasks of one `queue=` a process runs at once."""
LONGEST_RETRY_SECONDS = 300
MAX_CAUSE_LENGTH = 4096

log = get_logger("tasks")


class ProcessLost(RunFailed):
    """An attempt ended with its process. That uses a retry, since the task may have been the cause."""


class TaskWorker:
    def __init__(
        self, runtime: RunningApplication, conversations: Conversations, tasks: Mapping[str, Task[..., Any]]
    ) -> None:
        self._runtime = runtime
        self._conversations = conversations
        self._tasks = tasks
        self._slots = {task.queue: asyncio.Semaphore(QUEUE_SLOTS) for task in tasks.values()}

    async def attempt(self, job: Job, number: int, begin: Begin) -> JobOutcome:
        task = self._tasks.get(job.task)
        if task is None:  # A schedule queued it, and has been given another task since.
            return _failure(job, number, LookupError(f"There is no task named {job.task}"), retries=0)
        try:
            async with self._slots[task.queue]:
                if not await begin():
                    raise ProcessLost("The process that ran it was killed, crashed or lost its database")
                async with (
                    self._conversations.task_spending(job.user_id) as meter,
                    self._runtime.invocation(await self._scope(job, number, meter)),
                ):
                    result = await call_off_loop(task.function, **job.arguments)
        except BaseException as error:  # Even sys.exit() or a stray CancelledError ends only this attempt.
            if (running := asyncio.current_task()) and running.cancelling():
                raise
            return _failure(job, number, error, retries=task.max_retries)
        try:
            return JobOutcome(result=as_stored(json_value(storable(result)), "The result"))
        except (TypeError, ValueError) as error:  # The work is done, so it is not done again.
            return _failure(job, number, error, retries=0)

    async def _scope(self, job: Job, attempt: int, meter: Meter) -> Scope:
        # Where every caller needs a grant, a schedule starts with an empty one.
        needs_grant = job.is_scheduled and bool(self._runtime.hooks[lifecycle.http.agent_principal])
        principal = AuthPrincipal(
            job.user_id, permissions=frozenset(job.permissions), tagged_only=job.tagged_only or needs_grant
        )
        data = _ReadOnly()
        if job.session_id:
            with suppress(NotFound):
                session = await self._conversations.sessions.get(principal, job.session_id)
                data = _ReadOnly(session.application_data)
        return Scope(
            invocation_id=job.id,
            session_id=job.session_id or job.id,
            principal=principal,
            metadata={**job.metadata, "attempt": attempt},
            session=SessionState(application_data=data),
            approve=_refuse_approval,
            meter=meter,
            agent=TaskAgent(self._conversations, principal, job),
        )


def _failure(job: Job, attempt: int, error: BaseException, *, retries: int) -> JobOutcome:
    cause = summary(error)[:MAX_CAUSE_LENGTH].encode(errors="replace").decode()
    attempted = log.bind(task=job.task, taskId=job.id, attempt=attempt)
    if attempt > retries:
        attempted.error("task.failed", exc_info=error)
        return JobOutcome(cause=cause)
    seconds = min(2 ** (attempt - 1), LONGEST_RETRY_SECONDS)
    attempted.warning("task.retrying", cause=cause, inSeconds=seconds)
    return JobOutcome(cause=cause, retry_in=seconds)


async def _refuse_approval(action: str, *_: object) -> NoReturn:
    raise ContextUnavailableError(f"{action} needs approval, and a task has no caller to ask")


class _ReadOnly(dict[str, Any]):
    """Only a turn commits a session, so what a task wrote would be lost."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise ContextUnavailableError("A task can read context.session, but not change it")

    update = pop = _refuse
