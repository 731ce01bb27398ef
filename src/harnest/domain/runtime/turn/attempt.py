"""One attempt at a turn: its steps, and how it stops for a wait or a failure."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any, NoReturn

from harnest.domain.authoring.approval import ApprovalDenied, ApprovalExpired
from harnest.domain.runtime.journal.items import (
    CallEnded,
    CallStarted,
    ErrorRaised,
    ModelCalled,
    StepFinished,
    WaitOpened,
    WaitSettled,
)
from harnest.domain.runtime.journal.outcomes import Cause
from harnest.domain.runtime.journal.record import Entry, SessionState, Wait, WaitKind, WaitOutcome
from harnest.domain.runtime.journal.turn import Turn
from harnest.domain.runtime.turn.errors import StepStopped, ToolTimedOut
from harnest.domain.runtime.turn.output import TurnOutput
from harnest.domain.runtime.turn.ports import TurnHost
from harnest.domain.runtime.turn.services import TurnServices

Work = Callable[[], Awaitable[Any]]
Fits = Callable[[], Awaitable[bool]]

running_step: ContextVar[str | None] = ContextVar("running_step", default=None)
"""The step of the tool or graph node whose code this is."""


def is_cancellation(error: BaseException) -> bool:
    """Say whether this task is being cancelled, and has not merely awaited something that was."""
    task = asyncio.current_task()
    return isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling() > 0


def require_approval(outcome: WaitOutcome, action: str) -> None:
    """Raise unless an approval was given."""
    if outcome != "approved":
        error = ApprovalDenied if outcome == "denied" else ApprovalExpired
        raise error(f"{action}: approval {'denied' if outcome == 'denied' else 'expired'}")


def _as_exception(error: BaseException) -> Exception:
    """A `SystemExit` that left a task would stop the event loop, and every other user's turn with it."""
    if isinstance(error, Exception):
        return error
    failure = RuntimeError(f"The agent's own code raised {error!r}")
    failure.__cause__ = error
    return failure


class Attempt:
    """Runs a turn's steps in one process, until the turn is complete, waits or fails.

    Frameworks cancel a call's siblings when it raises, so nothing is raised into them. A step that waits or
    fails just stops; the others finish what they began; then the attempt cancels the framework's run.
    """

    only_checks = False
    """Whether this merely walks the journal, with no framework, to see that it fits the code."""

    def __init__(self, services: TurnServices, turn: Turn, session: SessionState, host: TurnHost) -> None:
        self.services = services
        self.hooks = services.hooks
        self.turn = turn
        self.session = session
        self.host = host
        self.output = TurnOutput(turn, self.hooks, services.output_policy)
        self.withheld_state: dict[str, Any] = {}
        """Answers by `output_key`. Callers can read the state, so these too wait for `agent.after`."""
        self.call_ids = {"", *(call.id for call in turn.tool_calls)}
        """The ids that a new tool call may not have."""
        self.model_calls = Counter(item.agent for item in turn.items if isinstance(item, ModelCalled))
        """By agent. An agent with a token policy adds each call that it tries."""
        self._task: asyncio.Task[Any] | None = None
        self._history: tuple[int, Sequence[Entry]] | None = None
        self._steps_in_flight = 0
        self._in_threads: set[asyncio.Task[None]] = set()
        self._has_new_results = False
        self._stopping = False
        self._failure: Exception | None = None

    async def drive(self, work: Coroutine[Any, Any, None]) -> None:
        """Run the work until it is done, waits or fails."""
        self._task = asyncio.create_task(work)
        try:
            await self._task
        except asyncio.CancelledError as error:
            if is_cancellation(error):
                raise
            if not self._stopping:
                raise _as_exception(error) from error
        except StepStopped as stopped:  # From code that is in no step, such as an output adapter.
            self._failure = self._failure or stopped.failure
        finally:
            self._stopping = True
            if self._in_threads:
                await self._end_steps_in_threads()
            self._task = None
        if self._failure:
            raise self._failure

    async def step(self, key: str, work: Work, *, fits: Fits | None = None, in_thread: bool = False) -> Any:
        """Do something once in the life of a turn, and return the JSON value that the work returned.

        The work must append its results after its last `await`, so that they are stored together with the
        step's end. `fits` says whether the code can still finish what an earlier attempt began of this step.
        """
        steps = self.turn.steps
        if key in steps:
            return steps[key]
        if self._stopping:
            await self._stop()
        async with self.hide_errors_from_framework():
            self._steps_in_flight += 1
            try:
                await (self._perform_shielded(key, work) if in_thread else self.perform(key, work))
            finally:
                self._steps_in_flight -= 1
        if self._task and self._task.cancelling():  # The work swallowed the turn's cancellation.
            raise asyncio.CancelledError
        if self._stopping:
            await self._stop()
        return steps[key]

    async def perform(self, key: str, work: Work) -> None:
        """Do a step's work and journal its end. Inside a framework's run, use `step`."""
        began = time.time()
        try:
            value = await work()
        except Exception as error:
            self.note_error(key, error)
            raise
        if key in self.turn.started_calls:
            self._has_new_results = True
            self.host.commit_soon()
        self.turn.append(StepFinished(step=key, value=value, started_at=began, seconds=time.time() - began))

    def note_error(self, step: str, error: BaseException) -> None:
        """Journal an exception for the ledger. A denied approval is no fault."""
        if not isinstance(error, ApprovalDenied | ApprovalExpired):
            self.turn.append(ErrorRaised(step=step, cause=Cause.of(error, self.services.folder)))

    def streamed_text(self, agent: str) -> str:
        """Return what has been shown of the reply that an agent has not finished."""
        unfinished = self.turn.shown.unfinished_texts().values()
        return "".join(message["text"] for message in unfinished if message.get("agent") == agent)

    @asynccontextmanager
    async def calling(self, call: CallStarted) -> AsyncIterator[None]:
        """Put a call's start on disk, then run the block, which is the call's own code."""
        if self.host.limits_spend:  # The code may call a model from where the store cannot be asked.
            await self.host.learn_spend()
        is_first_try = call.step not in self.turn.started_calls
        self.turn.append(call)
        try:
            await self.host.commit()
        except BaseException:
            if is_first_try:
                self.turn.append(CallEnded(call.step, "skipped"))
            raise
        token = running_step.set(call.step)
        try:
            yield
        except BaseException as error:
            if isinstance(error, ToolTimedOut):
                self.turn.append(CallEnded(call.step, "timed_out"))
            elif not is_cancellation(error):
                self.turn.append(CallEnded(call.step, "raised"))
            raise
        finally:
            running_step.reset(token)

    async def commit_results(self) -> None:
        """Put finished calls on disk before a model is told of them."""
        if self._has_new_results:
            self._has_new_results = False
            await self.host.commit()

    async def history(self, start: int = 0) -> Sequence[Entry]:
        """Return the transcript before this turn, from a position on. Only what is asked for is loaded."""
        if self._history is None or start < self._history[0]:
            self._history = start, await self.host.history(start)
        loaded_from, entries = self._history
        return entries[start - loaded_from :]

    @asynccontextmanager
    async def hide_errors_from_framework(self) -> AsyncIterator[None]:
        """Keep a wait or a failure of the block from the framework that called it."""
        try:
            yield
        except StepStopped as stopped:
            self._failure = self._failure or stopped.failure
            await self._stop()
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if is_cancellation(error):
                raise
            self._failure = self._failure or _as_exception(error)
            await self._stop()

    def wait_of(self, step: str, kind: WaitKind) -> Wait | None:
        return next((w for w in self.turn.waits.values() if w.step == step and w.kind == kind), None)

    def await_caller(self, step: str, kind: WaitKind, seconds: float, **asked: Any) -> WaitSettled:
        """Return the outcome of the step's wait. Until it has one, the step stops here."""
        if (wait := self.wait_of(step, kind)) is None:
            wait = Wait.new(kind, seconds, step=step, **asked)
            self.turn.append(WaitOpened(wait))
        if wait.id not in self.turn.settled_waits:
            raise StepStopped
        return self.turn.settled_waits[wait.id]

    async def approve(
        self, action: str, message: str, arguments: Mapping[str, Any], seconds: float, permission: str | None
    ) -> None:
        """Ask for approval on behalf of code that stays in memory meanwhile."""
        asked = {"action": action, "arguments": dict(arguments), "message": message, "permission": permission}
        try:
            outcome = await self.host.hold(Wait.new("approval", seconds, step="", **asked))
        except asyncio.CancelledError as error:
            if not is_cancellation(error) and (task := asyncio.current_task()):
                task.cancel()  # The host has stopped the turn; the tool has not failed.
            raise
        require_approval(outcome, action)

    async def _perform_shielded(self, key: str, work: Work) -> None:
        """A thread runs on after a cancel, so its step does too, to record the real result."""
        task = asyncio.create_task(self.perform(key, work))
        self._in_threads.add(task)
        try:
            await asyncio.shield(task)
        finally:
            if task.done():
                self._in_threads.discard(task)

    async def _end_steps_in_threads(self) -> None:
        try:
            await asyncio.wait(self._in_threads, timeout=self.host.grace_seconds)
        finally:
            for task in self._in_threads:
                task.cancel()
        await asyncio.gather(*self._in_threads, return_exceptions=True)

    async def _stop(self) -> NoReturn:
        self._stopping = True
        if self._task and not self._steps_in_flight and not self._task.cancelling():
            self._task.cancel()
        await asyncio.Future()
        raise AssertionError("only a cancellation ends that wait")
