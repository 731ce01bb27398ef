"""The one service behind every transport: HTTP, sockets, protocols, `run` and evals."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from harnest.domain.authoring.auth import AuthPrincipal
from harnest.domain.conversation.approvals import Approvals
from harnest.domain.conversation.dispatcher import TurnDispatcher
from harnest.domain.conversation.errors import Conflict, Forbidden, LimitReached, NotFound, TimedOut
from harnest.domain.conversation.exchange import Response, TurnRequest
from harnest.domain.conversation.files import SessionFiles
from harnest.domain.conversation.following import POLL_SECONDS, Followers
from harnest.domain.conversation.leases import Leases
from harnest.domain.conversation.ledger.service import Ledger
from harnest.domain.conversation.limits import MAX_LISTED_RESPONSES, Limits
from harnest.domain.conversation.new_turns import new_turn
from harnest.domain.conversation.ports import DuplicateTurn, SessionBusy, Store
from harnest.domain.conversation.queued import QueuedTurns
from harnest.domain.conversation.quotas import Spending
from harnest.domain.conversation.sessions import Sessions, as_entries, is_id, known
from harnest.domain.conversation.stream import ResponseStream
from harnest.domain.conversation.task_spending import TaskSpending
from harnest.domain.conversation.upkeep import PURGE_SECONDS, Upkeep, every
from harnest.domain.conversation.waits import Waits
from harnest.domain.runtime.journal.items import WaitSettled
from harnest.domain.runtime.journal.record import WaitKind
from harnest.domain.runtime.journal.request import RunMode
from harnest.domain.runtime.journal.turn import Turn
from harnest.domain.runtime.turn.ports import InvalidInput, TurnExecutor


class Conversations:
    """Starts, answers, follows and cancels turns. Its methods raise `Refusal`s.

    Use it as an async context manager, inside that of its store.
    """

    def __init__(
        self, executor: TurnExecutor, store: Store, limits: Limits | None = None, *, build: str | None = None
    ) -> None:
        self.limits = limits = limits or Limits()
        self._executor = executor
        self._build = build
        self._store = store
        self._leases = Leases(store, limits)
        self._dispatcher = TurnDispatcher(executor, store, self._leases, limits)
        self._followers = Followers(store, self._dispatcher, limits)
        self._queued = QueuedTurns(store, self._leases, self._dispatcher, limits)
        self._waits = Waits(store, self._dispatcher, self._followers, limits)
        self.files = SessionFiles(executor.assets, store, limits)
        self.sessions = Sessions(store, self._dispatcher, limits, self.files.delete_of_session)
        executor.assets.user_bytes = limits.user_file_bytes
        store.limit_turns(limits.turn_quota)
        self.ledger = Ledger(store.ledger)
        self.approvals = Approvals(store.approvals, self._waits, limits)

    def after_each_turn(self, work: Callable[[Turn], Awaitable[None]]) -> None:
        """Run `work` on each turn that ends in this process, once its caller has the response."""
        self._dispatcher.after_turn = work

    def task_spending(self, user_id: str) -> TaskSpending:
        """Return what counts the model calls of one attempt at a user's task."""
        return TaskSpending(self._store.ledger, self.limits, user_id)

    async def __aenter__(self) -> "Conversations":
        interval = self.limits.renew_interval
        chores = [
            every(interval, self._leases.check),
            every(interval, self._dispatcher.cancel_waits_blocking_new_turns),
        ]
        if self.limits.resumes_turns:
            upkeep = Upkeep(
                self._store, self._leases, self._dispatcher, self._waits, self._queued, self.limits
            )
            chores.append(every(interval * 2, upkeep.sweep))
            chores.append(
                every(min(PURGE_SECONDS, self.limits.retention or PURGE_SECONDS), self.files.assets.sweep)
            )
        self._chores = [asyncio.create_task(chore) for chore in chores]
        self._closed = threading.Event()
        threading.Thread(
            target=self._leases.renew_until, args=[self._closed], name="harnest-leases", daemon=True
        ).start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        try:
            await self.drain(0)
        finally:
            self._closed.set()
            for chore in self._chores:
                chore.cancel()
        await asyncio.wait(self._chores)

    async def drain(self, seconds: float) -> None:
        """Take no more runs, and give those in flight some time.

        What is left then goes to another process if it can be resumed, and is otherwise interrupted.
        """
        self._queued.leave()
        await self._dispatcher.drain(seconds)

    async def check_ready(self) -> None:
        """Raise `Unavailable` while the store cannot be written, and once draining has begun."""
        self._dispatcher.check_open()
        await self._store.check_writable()

    async def respond(self, caller: AuthPrincipal, request: TurnRequest) -> Response:
        """Run a turn until it ends or waits. A failure is raised."""
        async with await self.start(caller, request) as run:
            return (await run.response()).raise_for_failure()

    async def start(
        self, caller: AuthPrincipal, request: TurnRequest, *, stream: bool = False
    ) -> ResponseStream:
        """Start a turn, and return once it is in the store. A wait that is pending there is cancelled."""
        if self.limits.needs_grant and not caller.tagged_only and request.transport not in ("task", "eval"):
            raise Forbidden("This server runs the agent only under an AgentRuntimePrincipal")
        turn = new_turn(
            self._executor, caller, request, self.limits.terms(request.mode, stream=stream), self._build
        )
        fingerprint = turn.header.fingerprint
        earlier = await self._store.turn(caller.user_id, turn.id) if fingerprint else None
        if earlier is None:
            request, stored = await self.files.with_references(request, turn)
            with suppress(DuplicateTurn):  # The same key, at the same moment.
                run = await self._begin(caller, request, stored, stream)
                if stored is not turn:
                    await self.files.join_session(stored)
                return run
            earlier = await self._turn(caller, turn.id)
        if earlier.header.fingerprint != fingerprint:
            raise Conflict("Idempotency-Key was already used for a different request")
        return self._followers.follow(earlier, streaming=stream)

    async def decide(
        self,
        caller: AuthPrincipal,
        approval_id: str,
        *,
        approved: bool,
        stream: bool = False,
        mode: RunMode = "attached",
    ) -> ResponseStream:
        """Approve or deny an action of the caller's own turn. `approvals` is for other users' turns."""
        turn, wait = await self._waits.pending(caller, "approval", approval_id)
        if wait.permission:
            raise Forbidden(f"Another user, who has the permission {wait.permission}, must decide this")
        terms = self.limits.terms(mode, stream=stream)
        answer = WaitSettled(wait_id=wait.id, outcome="approved" if approved else "denied", terms=terms)
        return await self._waits.answer(caller, turn, answer, stream=stream)

    async def submit(
        self,
        caller: AuthPrincipal,
        request_id: str,
        output: Any,
        *,
        stream: bool = False,
        mode: RunMode = "attached",
    ) -> ResponseStream:
        """Deliver a client tool's output. One that breaks the tool's schema may be sent again."""
        turn, wait = await self._waits.pending(caller, "client_tool", request_id)
        try:
            output = self._executor.check_client_output(wait, output)
        except InvalidInput as error:
            raise Conflict(f"Invalid client tool output: {error}") from None
        output = await self.files.output_with_references(turn, output)
        terms = self.limits.terms(mode, stream=stream)
        answer = WaitSettled(wait_id=wait.id, outcome="answered", output=output, terms=terms)
        return await self._waits.answer(caller, turn, answer, stream=stream)

    async def waiting_on(self, caller: AuthPrincipal, kind: WaitKind, wait_id: str) -> Response:
        """Return the response that a pending wait holds up."""
        turn, _ = await self._waits.pending(caller, kind, wait_id)
        return Response.of(turn)

    async def response(self, caller: AuthPrincipal, session_id: str | None, response_id: str) -> Response:
        """Return a response as it stands. With no `session_id`, it may be in any of the caller's sessions."""
        return Response.of(await self._turn(caller, response_id, session_id))

    async def responses(self, caller: AuthPrincipal, session_id: str | None = None) -> list[Response]:
        """List the caller's latest responses, open ones first."""
        return [Response.of(turn) for turn in await self.turns(caller, session_id)]

    async def turns(self, caller: AuthPrincipal, session_id: str | None = None) -> list[Turn]:
        """List the caller's latest turns whose journals are still kept, open ones first."""
        if session_id is not None and not is_id(session_id):
            return []
        return await self._store.turns(caller.user_id, session_id, limit=MAX_LISTED_RESPONSES)

    async def follow(
        self,
        caller: AuthPrincipal,
        response_id: str,
        *,
        session_id: str | None = None,
        stream: bool = False,
        after: int = -1,
    ) -> ResponseStream:
        """Read a response on any replica, from the event after `after`, until it ends or needs its caller."""
        turn = await self._turn(caller, response_id, session_id)
        passed = turn.continuation.id if turn.continuation else None
        return self._followers.follow(turn, streaming=stream, after=after, passed_wait=passed)

    async def cancel(self, caller: AuthPrincipal, response_id: str) -> Response:
        """Stop a response wherever it runs or waits. One that has already ended is returned as it is."""
        pause, longest = POLL_SECONDS
        try:
            async with asyncio.timeout(self.limits.timeout):
                while not (turn := await self._turn(caller, response_id)).ended:
                    await self._ask_to_cancel(turn)
                    await asyncio.sleep(pause)
                    pause = min(pause * 2, longest)
        except TimeoutError:
            raise TimedOut from None
        return Response.of(turn)

    async def _begin(
        self, caller: AuthPrincipal, request: TurnRequest, turn: Turn, stream: bool
    ) -> ResponseStream:
        spending = Spending(self._store.ledger, caller.user_id, self.limits.user_cap, self.limits.agent_cap)
        await spending.read()
        if cap := spending.reached_cap():
            raise LimitReached(cap)
        may_create = request.session_id is None or request.create_session
        history = as_entries(request.history) if may_create else None
        run = ResponseStream(turn, streaming=stream, seconds=turn.terms.seconds)
        with self._dispatcher.admit(run):
            try:
                async with asyncio.timeout(self.limits.timeout):
                    held = await self._dispatcher.take_session(
                        caller.user_id,
                        turn.session_id,
                        begin=turn,
                        create_with=history,
                        wait=request.mode != "background",
                    )
            except SessionBusy:
                await self._queued.add(turn, caller, run)
            else:
                self._dispatcher.execute(held, turn, caller).serve(run, turn.terms)
                return run
        # Whichever process runs it, the caller follows a copy of its own.
        return self._followers.follow(Turn(turn.header, turn.given, turn.caller), streaming=stream)

    async def _turn(self, caller: AuthPrincipal, response_id: str, session_id: str | None = None) -> Turn:
        turn = await self._store.turn(caller.user_id, known(response_id, "Response"))
        if turn is None or session_id not in (None, turn.session_id):
            raise NotFound("Response")
        return turn

    async def _ask_to_cancel(self, turn: Turn) -> None:
        if turn.queued:
            await self._queued.cancel(turn)
            return
        if host := self._dispatcher.hosts.get(turn.id):
            host.stop("cancelled")
        # The store has the request too, so that the turn is not resumed if its process dies now.
        await self._store.request_cancel(turn.user_id, turn.session_id, turn.id)
        await self._dispatcher.recover(turn.user_id, turn.session_id)
