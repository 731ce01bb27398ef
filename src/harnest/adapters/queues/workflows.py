"""The two DBOS workflows: a deferred job, and a schedule's tick.

They run on DBOS's own event loop and hand each attempt to the application's. Every decision is made inside
a step, so a workflow that one version of an agent began replays the same way in the next.
"""

import asyncio
import contextvars
import itertools
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from dbos import DBOS

from harnest.adapters.queues.marks import AttemptMarks, Earlier
from harnest.adapters.queues.schedules import is_due
from harnest.domain.authoring.tasks.ports import Attempt, Job, JobOutcome, Schedule
from harnest.domain.common.errors import RunFailed
from harnest.domain.conversation.tasks.layout import JOB

TICK = "tick"
MAX_RECOVERIES = 125
"""A backstop above the most retries, for a job that takes its process down before an attempt begins."""
UNWIND_SECONDS = 1


class JobFailed(RunFailed):
    """Its message is the cause."""


class Workflows:
    """Runs jobs and ticks, attempt by attempt, and ends them when the process stops."""

    _marks: AttemptMarks

    def __init__(
        self, attempt: Attempt, schedules: Sequence[Schedule], on_end: Callable[[str], None]
    ) -> None:
        """Call it on the application's loop. `on_end` gets the task of each deferred job that ends."""
        self.active = 0
        self.is_draining = False
        """Once it is set, no attempt begins."""
        self._attempt = attempt
        self._schedules = {schedule.name: schedule for schedule in schedules}
        self._on_end = on_end
        self._loop = asyncio.get_running_loop()
        self._context = contextvars.copy_context()
        self._begun: set[asyncio.Task[Any]] = set()
        """Attempts, on the application's loop."""
        self._interruptible: dict[str, asyncio.Task[Any]] = {}
        """Workflows by id, on DBOS's loop, except those with an outcome that is still to be saved."""
        self._is_interrupted = False

    def register(self, marks: AttemptMarks) -> Callable[..., Any]:
        """Register both workflows with DBOS, and return the one for schedules to name."""
        self._marks = marks

        @DBOS.workflow(name=JOB, max_recovery_attempts=MAX_RECOVERIES)
        async def job(fields: dict[str, Any]) -> Any:
            try:
                return await self._retrying(
                    lambda number, earlier: self._on_application_loop(Job(**fields), number, earlier)
                )
            finally:
                self._on_end(fields["task"])

        @DBOS.workflow(name=TICK, max_recovery_attempts=MAX_RECOVERIES)
        async def tick(at: datetime, context: dict[str, Any]) -> Any:
            id, schedule = DBOS.workflow_id or "", context["name"]
            return await self._retrying(lambda number, earlier: self._tick(id, schedule, at, number, earlier))

        return tick

    async def wait_for_attempts(self, seconds: float) -> None:
        if self._begun:
            await asyncio.wait(self._begun, timeout=seconds)

    async def interrupt(self) -> None:
        """Cancel unfinished workflows, which stay pending, and let attempts run their `finally` blocks."""
        self._is_interrupted = True
        for id, workflow in self._interruptible.copy().items():
            with suppress(RuntimeError):  # DBOS has closed its loop.
                workflow.get_loop().call_soon_threadsafe(self._cancel_if_due, id)
        await self.wait_for_attempts(UNWIND_SECONDS)

    def _cancel_if_due(self, id: str) -> None:
        if self._is_interrupted and (workflow := self._interruptible.pop(id, None)):
            workflow.cancel()

    async def _retrying(self, attempt: Callable[[int, Earlier], Awaitable[JobOutcome]]) -> Any:
        id, workflow = DBOS.workflow_id or "", _current_task()

        async def step(number: int) -> dict[str, Any]:
            return asdict(await attempt(number, await self._marks.earlier(id)))

        def allow_interruption() -> None:
            self._interruptible[id] = workflow
            self._cancel_if_due(id)

        self.active += 1
        try:
            allow_interruption()
            for number in itertools.count(1):
                recorded = await DBOS.run_step_async({"name": "attempt", "preemptible": True}, step, number)
                outcome = JobOutcome(**recorded)
                if outcome.cause is None:
                    return outcome.result
                if outcome.retry_in is None:
                    raise JobFailed(outcome.cause)
                allow_interruption()
                await DBOS.sleep_async(outcome.retry_in)
        finally:
            self._interruptible.pop(id, None)
            self.active -= 1

    async def _tick(self, id: str, name: str, at: datetime, number: int, earlier: Earlier) -> JobOutcome:
        schedule = self._schedules[name]
        if number == 1 and not earlier.has_begun and not is_due(schedule, at, datetime.now(UTC)):
            return JobOutcome()
        job = Job(
            id=id,
            task=schedule.task,
            user_id=schedule.user_id,
            arguments=deepcopy(schedule.arguments),
            metadata={"scheduledAt": at.astimezone(UTC).isoformat()},
            is_scheduled=True,
        )
        return await self._on_application_loop(job, number, earlier)

    async def _on_application_loop(self, job: Job, number: int, earlier: Earlier) -> JobOutcome:
        async def begin() -> bool:
            if self.is_draining:
                await asyncio.Future()  # Until the stop hands the job to another process.
            if earlier.lost_attempt == number:
                return False
            running = _current_task()
            self._begun.add(running)
            running.add_done_callback(self._begun.discard)
            await self._marks.begin(job.id, number)
            return True

        async def attempt() -> JobOutcome:
            outcome = await self._attempt(job, number, begin)
            self._interruptible.pop(job.id, None)  # Here, since a drain ends as soon as this returns.
            return outcome

        # In the application's context variables, so that none of DBOS's reach authored code.
        started = self._context.copy().run(asyncio.run_coroutine_threadsafe, attempt(), self._loop)
        return await asyncio.wrap_future(started)


def _current_task() -> asyncio.Task[Any]:
    task = asyncio.current_task()
    assert task is not None
    return task
