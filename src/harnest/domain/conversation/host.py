"""Running one attempt at a turn under a lease: the conversation service's side of `TurnHost`."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal, TypeVar

from harnest.domain.authoring.approval import ApprovalDenied, ApprovalExpired
from harnest.domain.authoring.auth import AuthPrincipal
from harnest.domain.authoring.permissions import AgentRuntimePermissionError
from harnest.domain.conversation.errors import StoreUnavailable, log_failure, logged_failure
from harnest.domain.conversation.exchange import Response
from harnest.domain.conversation.leases import HeldLease
from harnest.domain.conversation.limits import MAX_HELD_APPROVALS, MAX_RESUMES, Limits
from harnest.domain.conversation.outages import waiting_out
from harnest.domain.conversation.ports import NEVER_RESUME, LeaseLost, Store
from harnest.domain.conversation.quotas import FRESH_SECONDS, Spending
from harnest.domain.conversation.stream import ResponseStream
from harnest.domain.conversation.writer import JournalWriter
from harnest.domain.models.ports import ModelError
from harnest.domain.runtime.journal.ending import end_turn
from harnest.domain.runtime.journal.items import ModelCalled, Paused, WaitOpened, WaitSettled
from harnest.domain.runtime.journal.outcomes import Reason
from harnest.domain.runtime.journal.record import Entry, Wait, WaitOutcome
from harnest.domain.runtime.journal.request import RunTerms
from harnest.domain.runtime.journal.turn import Turn
from harnest.domain.runtime.turn.errors import ReplyIncomplete, SpendLimitReached, StepStopped, TurnStopped
from harnest.domain.runtime.turn.ports import TurnExecutor

T = TypeVar("T")
Stop = Literal["cancelled", "denied", "incomplete", "shutdown", "not_stored", Reason]

WRITE_SECONDS = 0.25
"""How far the stored journal may lag behind a running turn, and so behind its readers on other replicas."""
RESULT_WRITE_SECONDS = 0.005
"""Likewise for a call's result. The next call's start usually comes sooner, and shares its write."""


def reason_not_to_resume(turn: Turn) -> Literal["interrupted", "timeout"] | None:
    """Say why a turn that was left running must end, or return None if another attempt is safe."""
    may_have_had_effects = any(not call.idempotent for call in turn.started_calls.values())
    if turn.terms.mode == "attached" or turn.pause or may_have_had_effects or turn.takeovers >= MAX_RESUMES:
        return "interrupted"
    return "timeout" if turn.terms.seconds_left <= 0 else None


class AttemptHost:
    """Runs a turn until it ends, waits or must move to another process, and answers those who read it."""

    def __init__(
        self,
        *,
        store: Store,
        limits: Limits,
        held: HeldLease,
        turn: Turn,
        principal: AuthPrincipal,
        holding: set["AttemptHost"],
    ) -> None:
        self.turn = turn
        self.principal = principal
        self.writer = JournalWriter(store, held.lease, turn, limits.outage, partial(self.stop, "not_stored"))
        self._store = store
        self._limits = limits
        self._held = held
        self._holding = holding
        self._readers: list[ResponseStream] = []
        self._latest: Response | None = None
        """What readers are told while the turn is paused, and once this attempt is over."""
        self._next_terms: RunTerms | None = None
        self._scope: asyncio.Timeout | None = None
        self._stopped: Stop | None = None
        self._cause: BaseException | None = None
        self._has_checked_spend = False
        self._spending = Spending(store.ledger, turn.user_id, limits.user_cap, limits.agent_cap)
        self._items_in_spending = 0
        self._asking = asyncio.Lock()
        self._answered = asyncio.Event()
        held.on_check = self._on_check
        turn.on_append = self._on_append

    def add_reader(self, stream: ResponseStream) -> None:
        stream.turn = self.turn
        if self._latest:
            stream.finish(self._latest)
        else:
            self._readers = [*(each for each in self._readers if not each.finished.done()), stream]
            stream.notify()

    def serve(self, stream: ResponseStream, terms: RunTerms) -> None:
        """Make this the request that the turn runs for: its first, or the answer to a held approval."""
        self._latest, self._next_terms = None, terms
        self.add_reader(stream)
        if terms.mode == "attached":
            stream.on_abandon = partial(self.stop, "cancelled")
        self._answered.set()

    def stop(self, reason: Stop, cause: BaseException | None = None) -> None:
        """Interrupt the turn's code, but never the commit that follows it."""
        if self._stopped is None:
            self._stopped, self._cause = reason, cause
            self._set_deadline(0)

    async def perform(self, executor: TurnExecutor) -> bool:
        """Run the turn, commit it and answer its readers. False if the store lacks its outcome."""
        with self._held:
            await self._run(executor)
            try:
                self._answer(await self._conclude())
            except Exception as error:
                self._answer(await self._not_stored(error))
                return False
            finally:
                # With no cycle left, the turn's memory is freed at once.
                self.turn.on_append = self._held.on_check = None
                self.writer.close()
            return True

    @property
    def grace_seconds(self) -> float:
        return self._limits.cancel_grace if self._stopped == "cancelled" else 0

    async def commit(self) -> None:
        if self._stopped is None:
            with suppress(Exception):  # The writer has then stopped this attempt.
                await self.writer.commit()
        if self._stopped:  # Whatever comes after a commit, such as a tool, must not begin.
            raise asyncio.CancelledError

    def commit_soon(self) -> None:
        self.writer.write_within(RESULT_WRITE_SECONDS)

    @property
    def limits_spend(self) -> bool:
        return self._spending.is_limited

    async def check_spend(self) -> None:
        if not self.limits_spend:
            return
        turn = self.turn
        is_first, self._has_checked_spend = not (self._has_checked_spend or turn.usage), True
        if is_first and time.time() - turn.header.accepted_at < FRESH_SECONDS:
            return
        await self._read_spend()
        self.check_known_spend()

    def check_known_spend(self) -> None:
        if self.limits_spend and (
            cap := self._spending.reached_cap(self.turn.items[self._items_in_spending :])
        ):
            raise SpendLimitReached(cap)

    async def learn_spend(self) -> None:
        if not self._spending.is_known:
            await self._read_spend()

    async def _read_spend(self) -> None:
        turn = self.turn
        if any(isinstance(item, ModelCalled) for item in turn.items[turn.stored :]):
            await self.commit()
        await self._ask_store(self._spending.read)
        self._items_in_spending = turn.stored

    @property
    def history_length(self) -> int:
        return self._held.lease.length

    async def history(self, start: int = 0) -> Sequence[Entry]:
        return await self._ask_store(partial(self._store.history, self._held.lease, start))

    async def framework_state(self, owner: str) -> dict[str, Any]:
        return await self._ask_store(partial(self._store.framework_state, self._held.lease, owner))

    async def shared_state(self) -> dict[str, Any]:
        return await self._ask_store(partial(self._store.shared_state, self.turn.user_id))

    async def share_state(self, key: str, value: Any, *, with_everyone: bool) -> None:
        user_id = None if with_everyone else self.turn.user_id
        await self._ask_store(partial(self._store.share_state, user_id, key, value))

    async def hold(self, wait: Wait) -> WaitOutcome:
        async with self._asking:  # A response can ask for one thing at a time.
            if len(self._holding) >= MAX_HELD_APPROVALS:
                raise RuntimeError(
                    f"{MAX_HELD_APPROVALS} approval blocks are waiting in this process already"
                )
            self._holding.add(self)
            self._next_terms = None
            self.turn.append(WaitOpened(wait), Paused(wait.id, held=True))
            outcome: WaitOutcome = "cancelled"
            try:
                await self.commit()
                self._answer(Response.of(self.turn))
                self._set_deadline(None)
                if (outcome := await self._outcome_of(wait)) == "cancelled":
                    self.stop("cancelled")
            finally:  # Also when the tool's own timeout ends the block, and the turn goes on.
                self._holding.discard(self)
                terms = self._next_terms or self.turn.terms.renewed()
                self.turn.append(WaitSettled(wait_id=wait.id, outcome=outcome, terms=terms))
                self._latest = None
                self._set_deadline(terms.seconds_left)
            await self.commit()
            return outcome

    async def _outcome_of(self, wait: Wait) -> WaitOutcome:
        """The decision may reach any replica, so it always comes through the store."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), self._limits.renew_interval)
            self._answered.clear()
            with suppress(StoreUnavailable):
                if time.time() >= wait.expires_at:
                    await self._store.settle_wait(wait.id, "expired")
                stored = await self._store.wait(self.turn.user_id, wait.id)
                if stored is None or stored.outcome != "pending":
                    return stored.outcome if stored else "cancelled"

    async def _run(self, executor: TurnExecutor) -> None:
        scope = asyncio.timeout(self.turn.terms.seconds_left)
        raised: BaseException | None = None
        try:
            async with scope:
                self._scope = scope
                await self.commit()  # A takeover or an answer is on disk before anything follows from it.
                await executor.run(self.turn, self._held.lease.state, self)
        except StepStopped as stopped:
            raised = stopped.failure
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            raised = error
        self._scope = None
        if scope.expired():
            self.stop("timeout")
        elif isinstance(raised, ApprovalDenied | ApprovalExpired):
            self.stop("denied")
        elif isinstance(raised, ReplyIncomplete):
            self.stop("incomplete", raised)
        elif isinstance(raised, TurnStopped | ModelError):
            self.stop(raised.reason, raised)
        elif isinstance(raised, AgentRuntimePermissionError):
            self.stop("permission_denied", raised)
        elif raised is not None:
            self.stop("agent_error", raised)

    async def _conclude(self) -> Response:
        turn, stopped, cause = self.turn, self._stopped, self._cause
        if stopped == "not_stored":
            raise self.writer.failure or cause or LeaseLost
        if stopped == "shutdown":
            if (stopped := reason_not_to_resume(turn)) is None:
                await self.writer.commit()
                await self._store.abandon(self._held.lease)
                return Response.unsettled(turn)
        elif stopped is None and not turn.pending and not turn.text.strip() and turn.result is None:
            stopped = "no_output"

        if stopped is None and (wait := turn.pending):
            turn.append(Paused(wait.id))
        elif stopped is None or stopped == "cancelled" or stopped == "denied":
            end_turn(turn, stopped or "completed")
        elif stopped == "incomplete":
            end_turn(turn, stopped, incomplete=cause.reason if isinstance(cause, ReplyIncomplete) else None)
        else:
            failure = logged_failure(turn.id, stopped, cause)
            end_turn(turn, "cancelled" if stopped == "timeout" else "failed", failure)
        await self.writer.commit()
        return Response.of(turn, cause)

    async def _not_stored(self, error: Exception) -> Response:
        """Tell readers what will become of a turn whose outcome could not be written."""
        turn = self.turn
        reason: Reason = "store_unavailable" if isinstance(error, StoreUnavailable) else "interrupted"
        goes_on = turn.terms.mode != "attached"
        with suppress(StoreUnavailable):
            if isinstance(error, LeaseLost):
                # Deleting the session must not make its last calls free.
                await self._store.ledger.add_calls(turn.user_id, turn.items[turn.stored :])
                goes_on = goes_on and await self._store.turn(turn.user_id, turn.id) is not None
            elif not isinstance(error, StoreUnavailable):  # Another attempt would make the same bad data.
                goes_on, reason = False, "agent_error"
                await self._store.request_cancel(turn.user_id, turn.session_id, NEVER_RESUME)
        if goes_on:
            log_failure("response.suspended", error, responseId=turn.id)
            return Response.unsettled(turn)
        failure = (turn.ended and turn.ended.failure) or logged_failure(turn.id, reason, error)
        return Response.unsettled(turn, failure, self._cause or error)

    async def _ask_store(self, call: Callable[[], Awaitable[T]]) -> T:
        try:
            return await waiting_out(self._limits.outage, call)
        except StoreUnavailable as error:
            self.stop("not_stored", error)
            raise asyncio.CancelledError from error

    def _answer(self, response: Response) -> None:
        self._latest = response
        for stream in self._readers:
            stream.finish(response)
        self._readers.clear()

    def _on_append(self) -> None:
        self.writer.write_within(WRITE_SECONDS)
        for stream in self._readers:
            stream.notify()

    def _on_check(self, still_ours: bool, cancel: str | None) -> None:
        if not still_ours:
            self.stop("not_stored", LeaseLost())
        elif cancel == self.turn.id:
            self.stop("cancelled")

    def _set_deadline(self, seconds: float | None) -> None:
        if self._scope and not self._scope.expired():
            when = None if seconds is None else asyncio.get_running_loop().time() + seconds
            self._scope.reschedule(0 if self._stopped else when)
