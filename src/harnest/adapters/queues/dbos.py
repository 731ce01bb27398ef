"""The queue port on DBOS, whose calls block and so are made off the event loop."""

import asyncio
import logging
import math
import threading
import time
import uuid
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import asdict
from typing import TypeVar

from dbos import DBOS, DBOSClient, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions
from dbos import error as dbos_errors

from harnest.adapters.queues.databases import SystemDatabase, opened
from harnest.adapters.queues.marks import FAILURES, AttemptMarks
from harnest.adapters.queues.retention import forget_old_jobs
from harnest.adapters.queues.schedules import queue_missed_first_ticks, store_schedules
from harnest.adapters.queues.takeover import BEAT_SECONDS, Takeover
from harnest.adapters.queues.workflows import JobFailed, Workflows
from harnest.domain.authoring.stores import Database
from harnest.domain.authoring.tasks.errors import TaskUnavailableError
from harnest.domain.authoring.tasks.ports import Attempt, Job, JobState, Schedule
from harnest.domain.common.errors import HarnestError
from harnest.domain.common.logs import get_logger
from harnest.domain.conversation.tasks.layout import JOB, STATUSES, application_name
from harnest.domain.conversation.tasks.worker import QUEUE_SLOTS

FORMAT_VERSION = 1
"""Of the stored workflows. DBOS skips other versions' work, so it must not follow the agent's code."""
POLL_SECONDS = 0.5
COMMAND_POLL_SECONDS = 2
"""A command wakes its own queues, so these are polled only for what it delayed or left behind."""
SLOT_FREED_SECONDS = 0.02
STOP_SECONDS = 5
"""For running attempts, at a stop that no drain came before."""
SAVE_SECONDS = 5
"""For saving the last outcomes, which cannot be done while the database is away."""
FORGET_SECONDS = 3600

T = TypeVar("T")
log = get_logger("tasks")


class DbosQueue:
    """Each task and schedule has a DBOS queue of its own, and a process listens to those that it has.

    So during an upgrade an old replica takes no job that only the new code can run. A task has a second
    queue for the jobs that a short command defers. Such a command listens only there, and servers to both.
    """

    _client: DBOSClient
    _workflows: Workflows

    def __init__(self, database: Database, agent: str) -> None:
        self.location = ""
        self._database = database
        self._application = application_name(agent)
        self._executor = uuid.uuid4().hex  # With DBOS's shared default, a new process reruns live work.
        self._is_brief = False
        self._stopping: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def working(
        self,
        attempt: Attempt,
        tasks: Collection[str],
        schedules: Sequence[Schedule] | None,
        *,
        brief: bool = False,
    ) -> AsyncIterator[None]:
        self._is_brief, self._stopping = brief, None
        self._workflows = Workflows(attempt, schedules or (), self._wake_soon)
        started = ExitStack()
        starting = asyncio.create_task(asyncio.to_thread(self._start, started, tasks, schedules))
        try:
            await asyncio.shield(starting)
            yield
        finally:
            await asyncio.wait([starting])  # A thread cannot be interrupted.
            seconds = 0 if self._stopping else STOP_SECONDS
            try:
                await self.drain(seconds)
            finally:
                await self._workflows.interrupt()
                await self._stop_within(seconds)
                await asyncio.to_thread(started.close)

    async def drain(self, seconds: float) -> None:
        self._stop_within(seconds)
        await self._workflows.wait_for_attempts(seconds)

    def _stop_within(self, seconds: float) -> asyncio.Task[None]:
        """Have DBOS take no more jobs. The task ends with its last workflow, or soon after that time."""
        if self._stopping is None:
            self._workflows.is_draining = True
            # Any wait at all takes DBOS a whole second.
            limit = math.ceil(seconds) + SAVE_SECONDS if self._workflows.active else 0
            stop = asyncio.to_thread(DBOS.destroy, workflow_completion_timeout_sec=limit)
            self._stopping = asyncio.create_task(stop)
        return self._stopping

    async def put(self, job: Job, delay: float) -> None:
        options = EnqueueOptions(
            workflow_name=JOB, queue_name=self._task_queue(job.task, brief=self._is_brief), workflow_id=job.id
        )
        if delay:
            options["delay_seconds"] = delay
        await _call(lambda: self._client.enqueue(options, asdict(job)))
        self._wake(job.task)

    async def state(self, id: str) -> JobState | None:
        found = await _call(lambda: self._client.list_workflows(workflow_ids=[id], name=JOB))
        if not found or found[0].application_name != self._application or found[0].input is None:
            return None
        workflow, job = found[0], Job(**found[0].input["args"][0])
        status, cause = STATUSES.get(workflow.status, "failed"), None
        if status == "failed":
            cause = getattr(workflow.error, "message", "The processes that ran it kept stopping")
        return JobState(
            task=job.task, user_id=job.user_id, status=status, result=workflow.output, cause=cause
        )

    async def unfinished(self, ids: Collection[str]) -> set[str]:
        found = await _call(
            lambda: self._client.list_workflows(workflow_ids=list(ids), load_input=False, load_output=False)
        )
        return {each.workflow_id for each in found if STATUSES.get(each.status) in ("queued", "running")}

    async def cancel(self, id: str) -> None:
        await _call(lambda: self._client.cancel_workflow(id))

    def _start(
        self,
        started: ExitStack,
        tasks: Collection[str],
        schedules: Sequence[Schedule] | None,
    ) -> None:
        by_queue = {f"{self._application}.cron.{schedule.name}": schedule for schedule in schedules or ()}
        queues: dict[str, float] = {
            self._task_queue(task, brief=True): COMMAND_POLL_SECONDS for task in tasks
        }
        if not self._is_brief:
            queues |= dict.fromkeys([*map(self._task_queue, tasks), *by_queue], POLL_SECONDS)
        _join_our_logs()
        try:
            database = started.enter_context(opened(self._database))
            self.location = database.location
            self._client = open_client(database, self._application)
            started.callback(self._client.destroy)
            queue_missed_first_ticks(self._client)
            marks = AttemptMarks(self._client, self._executor)
            started.callback(DBOS.destroy, destroy_registry=True)
            DBOS(config=self._config(database))
            tick = self._workflows.register(marks)
            DBOS.listen_queues(list(queues))
            with database.migrating():
                DBOS.launch()
            started.callback(self._keep_up(Takeover(self._client, self._executor, marks)))
            for queue, seconds in queues.items():
                DBOS.register_queue(queue, worker_concurrency=QUEUE_SLOTS, polling_interval_sec=seconds)
            if schedules is not None:
                store_schedules(by_queue, tick)
        except FAILURES as error:
            raise HarnestError(f"The task database cannot be opened: {_cause(error)}") from None

    def _config(self, database: SystemDatabase) -> DBOSConfig:
        return DBOSConfig(
            name=self._application,
            application_version=f"{self._application}.{FORMAT_VERSION}",
            executor_id=self._executor,
            system_database_engine=database.engine,
            dbos_system_schema=database.schema,
            run_migrations=database.may_migrate,
            serializer=DBOSPortableJSONSerializer(),  # The default is pickle.
            use_listen_notify=False,
            notification_listener_polling_interval_sec=0.1,  # Unused, but a stop waits for its sleep.
            scheduler_polling_interval_sec=5,
            enable_otlp=False,
            log_level="WARNING",
        )

    def _keep_up(self, takeover: Takeover) -> Callable[[], None]:
        """In a thread, so that a task that blocks the event loop is not taken for dead. Returns the stop."""
        stopping = threading.Event()

        def chores() -> None:
            forget_at, pause = 0.0, 0.0
            while not stopping.wait(pause):
                pause = BEAT_SECONDS
                with suppress(*FAILURES):  # DBOS's own threads are saying that the database is away.
                    takeover.beat()
                    if time.monotonic() >= forget_at and not forget_old_jobs(self._client):
                        forget_at = time.monotonic() + FORGET_SECONDS

        def stop() -> None:
            stopping.set()
            thread.join()
            with suppress(*FAILURES):
                takeover.release()

        thread = threading.Thread(target=chores, name="harnest-task-upkeep", daemon=True)
        thread.start()
        return stop

    def _task_queue(self, task: str, *, brief: bool = False) -> str:
        return f"{self._application}.{'command-tasks' if brief else 'tasks'}.{task}"

    def _wake(self, task: str) -> None:
        with suppress(dbos_errors.DBOSException):  # It is stopping.
            DBOS.wake_queue(self._task_queue(task, brief=self._is_brief))

    def _wake_soon(self, task: str) -> None:
        """A backlog must not wait for the next poll, and DBOS frees a slot only once the end is saved."""
        asyncio.get_running_loop().call_later(SLOT_FREED_SECONDS, self._wake, task)


def open_client(database: SystemDatabase, application: str) -> DBOSClient:
    """Unlike DBOS's own calls, a client's can fail while the database is away, rather than wait."""
    return DBOSClient(
        system_database_engine=database.engine,
        dbos_system_schema=database.schema,
        serializer=DBOSPortableJSONSerializer(),
        application_name=application,
        retry_connection_errors=False,
    )


async def _call(work: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(work)
    except FAILURES as error:
        log.error("task.store_unavailable", cause=_cause(error))  # It may name hosts, so only the log has it.
        raise TaskUnavailableError("The task database is unavailable") from None


def _cause(error: BaseException) -> str:
    return str(getattr(error, "orig", None) or error).partition("\n")[0]


def _join_our_logs() -> None:
    """Finding no handler, DBOS would add one with a format of its own."""
    logger = logging.getLogger("dbos")
    if not logger.handlers:
        logger.addHandler(logging.NullHandler())
        logger.addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    """Harnest reports a failed job or start in its own words, and an interrupted job is no fault."""
    is_job_failure = record.exc_info and isinstance(record.exc_info[1], JobFailed)
    return not (
        is_job_failure or record.getMessage().startswith(("DBOS failed to launch", "Asyncio task cancelled"))
    )
