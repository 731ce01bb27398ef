"""`SubAgent`: an agent that code builds while it runs, and talks to in a private conversation.

Each message is a real turn, with a journal in memory. Its model calls are copied to the calling turn's
journal, and its approvals are asked of that turn's caller.
"""

import asyncio
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any, Self, cast

from harnest.domain.authoring.agent import Agent
from harnest.domain.authoring.approval import ApprovalDenied, ApprovalExpired
from harnest.domain.authoring.checks import require_timeout
from harnest.domain.authoring.invocation import ContextUnavailableError, invocation_if_any
from harnest.domain.common.errors import RunFailed
from harnest.domain.models.messages import Usage
from harnest.domain.runtime.application.components import BoundAgent, walk
from harnest.domain.runtime.journal.events import Event
from harnest.domain.runtime.journal.items import ModelCalled, ModelRequested, WaitSettled
from harnest.domain.runtime.journal.record import Entry, SessionState, Wait, WaitOutcome
from harnest.domain.runtime.journal.request import RunTerms, StoredCaller, TurnHeader, TurnInput
from harnest.domain.runtime.journal.turn import Turn
from harnest.domain.runtime.running import RunningApplication
from harnest.domain.runtime.turn.attempt import Attempt, require_approval
from harnest.domain.runtime.turn.invocation import Invocation

MAX_DEPTH = 3
NO_NATIVE_AGENTS = "A SubAgent cannot hold a framework's own agent"


class SubAgentError(RunFailed):
    """A `SubAgent` was misused, or its run could not go on."""


class SubAgentUnavailableError(SubAgentError):
    """There is no managed run to belong to, or it is another user's."""


class SubAgentDepthError(SubAgentUnavailableError):
    """`SubAgent`s are nested more than three deep."""


class SubAgentClosedError(SubAgentError):
    """It was used after it was closed."""


@dataclass(frozen=True, kw_only=True)
class AgentResponse:
    """A `SubAgent`'s answer to one message."""

    output_text: str
    result: Any
    events: Sequence[Event]
    session_id: str
    invocation_id: str
    metadata: Mapping[str, Any]
    usage: Usage | None


class SubAgent:
    """Runs an `Agent` as the current user, under the application's model and tool hooks.

    The turn or task that started it closes it, if nothing else has.
    """

    def __init__(self, agent: Agent, *, request_timeout: float = 300.0) -> None:
        if not isinstance(agent, Agent):
            raise TypeError(f"SubAgent takes an Agent, not {type(agent).__name__}")
        if not agent.instruction:
            raise ValueError("A SubAgent has no folder, so its agent needs instruction=")
        if agent.input_schema or agent.output_schema or agent.sandboxes:
            raise ValueError("A SubAgent's agent cannot have input_schema, output_schema or sandboxes")
        require_timeout(request_timeout)
        self.name = agent.name
        self.session_id = uuid.uuid4().hex
        self._agent = agent
        self._timeout = request_timeout
        self._session = SessionState()
        self._history: list[Entry] = []
        self._one_at_a_time = asyncio.Lock()
        self._opened = AsyncExitStack()
        self._runner: RunningApplication | None = None
        self._user_id: str | None = None
        self._is_closed = False

    @property
    def is_open(self) -> bool:
        return self._runner is not None and not self._is_closed

    async def __aenter__(self) -> Self:
        return await self.start()

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def start(self) -> Self:
        caller = self._caller()
        if self._runner is not None:
            raise SubAgentError(f"The SubAgent {self.name} is already started")
        running = cast(RunningApplication, caller.services)
        if running.depth >= MAX_DEPTH:
            raise SubAgentDepthError(f"SubAgents may be nested {MAX_DEPTH} deep")
        agent = running.application.bind_agent(self._agent, caller.component.path)
        _refuse_unsupported(agent, running)
        caller.scope.cleanup.push_async_callback(self.close)
        self._user_id = caller.user_id
        self._runner = running.for_sub_agent(agent, caller.session_id, self._opened)
        return self

    async def close(self) -> None:
        self._is_closed = True
        await self._opened.aclose()

    async def run(self, message: str, *, request_timeout: float | None = None) -> AgentResponse:
        """Answer a message. One that fails leaves no trace in the conversation."""
        if not (isinstance(message, str) and message.strip()):
            raise ValueError("A SubAgent's message is text that is not blank")
        require_timeout(seconds := self._timeout if request_timeout is None else request_timeout)
        async with self._one_at_a_time:
            caller = self._caller()
            if self._runner is None:
                raise SubAgentError(f"Start the SubAgent {self.name} first: use `async with`")
            turn, limit = self._new_turn(message, caller, seconds), asyncio.timeout(seconds)
            host = _Host(caller, turn, self._history, limit)
            async with limit:
                await self._runner.run(turn, self._session, host)
                while wait := turn.pending:
                    require_approval(await host.hold(wait), wait.action)
                    turn.append(WaitSettled(wait_id=wait.id, outcome="approved"))
                    await self._runner.run(turn, self._session, host)
            self._history += turn.entries
            self._session.summaries |= {
                agent: each for (agent, branch), each in turn.summaries.items() if not branch
            }
        return AgentResponse(
            output_text=turn.text,
            result=turn.result,
            events=tuple(turn.shown.released),
            session_id=self.session_id,
            invocation_id=turn.id,
            metadata=turn.metadata,
            usage=turn.usage,
        )

    def _caller(self) -> Invocation:
        if self._is_closed:
            raise SubAgentClosedError(f"The SubAgent {self.name} is closed")
        try:
            caller = invocation_if_any()
        except ContextUnavailableError:
            caller = None
        if (
            not isinstance(caller, Invocation)
            or cast(RunningApplication, caller.services).application.plan.mode != "managed"
        ):
            raise SubAgentUnavailableError("A SubAgent needs a turn or a task of an agent in managed mode")
        if self._user_id not in (None, caller.user_id):
            raise SubAgentUnavailableError(f"The SubAgent {self.name} belongs to another user")
        return caller

    def _new_turn(self, message: str, caller: Invocation, seconds: float) -> Turn:
        terms = RunTerms(mode="attached", streaming=False, seconds=seconds, deadline=time.time() + seconds)
        header = TurnHeader(
            id=f"resp_{uuid.uuid4().hex}", user_id=caller.user_id, session_id=self.session_id, terms=terms
        )
        return Turn(header, TurnInput(value=message, metadata=dict(caller.metadata)), StoredCaller())


class _Host:
    """The `TurnHost` of a turn that is stored nowhere. The calling tool's own start is already on disk."""

    def __init__(
        self, caller: Invocation, turn: Turn, history: Sequence[Entry], limit: asyncio.Timeout
    ) -> None:
        self._meter = caller.scope.meter
        self._outer = outer if isinstance(outer := caller.scope.attempt, Attempt) else None
        self.principal = caller.principal
        self.limits_spend = bool(self._outer and self._outer.host.limits_spend)
        self.grace_seconds = self._outer.host.grace_seconds if self._outer else 0
        self.history_length = len(history)
        self._caller = caller
        self._turn = turn
        self._history = history
        self._limit = limit
        self._copied = 0
        turn.on_append = self._copy_model_calls

    async def commit(self) -> None:
        pass

    def commit_soon(self) -> None:
        pass

    async def check_spend(self) -> None:
        if self._meter:
            await self._meter.check()

    def check_known_spend(self) -> None:
        if self._meter:
            self._meter.limits.check_known_spend()

    async def learn_spend(self) -> None:
        """The calling turn or task did, before its code began."""

    async def history(self, start: int = 0) -> Sequence[Entry]:
        return self._history[start:]

    async def framework_state(self, owner: str) -> dict[str, Any]:
        raise AssertionError(NO_NATIVE_AGENTS)

    async def shared_state(self) -> dict[str, Any]:
        raise AssertionError(NO_NATIVE_AGENTS)

    async def share_state(self, key: str, value: Any, *, with_everyone: bool) -> None:
        raise AssertionError(NO_NATIVE_AGENTS)

    async def hold(self, wait: Wait) -> WaitOutcome:
        """Ask the caller. A person's time does not count against the run's timeout."""
        clock, deadline = asyncio.get_running_loop().time, self._limit.when()
        began = clock()
        self._limit.reschedule(None)
        try:
            seconds = wait.expires_at - time.time()
            await self._caller.approve(wait.action, wait.message, wait.arguments, seconds, wait.permission)
        except ApprovalDenied:
            return "denied"
        except ApprovalExpired:
            return "expired"
        finally:
            if deadline is not None:
                self._limit.reschedule(deadline + clock() - began)
        return "approved"

    def _copy_model_calls(self) -> None:
        """The ledger and the spending limits go by the calling turn's journal."""
        new, self._copied = self._turn.items[self._copied :], len(self._turn.items)
        for item in new:
            if self._meter and isinstance(item, ModelRequested | ModelCalled):
                self._meter.record(item)


def _refuse_unsupported(agent: BoundAgent, running: RunningApplication) -> None:
    in_use = [client.declared.lifecycle for client in running.application.clients]
    for part in walk(agent):
        if not isinstance(part, BoundAgent):
            raise SubAgentError(NO_NATIVE_AGENTS)
        for tool in part.tools.values():
            if tool.durable or tool.client_timeout_seconds:
                raise SubAgentError(
                    f"{tool.name} is a durable or client tool, whose wait a SubAgent cannot keep"
                )
        for client in part.resources.clients.values():
            if (own := client.declared.lifecycle) and any(own is other for other in in_use):
                raise SubAgentError(f"The MCP client {client.name} shares its lifecycle= with another client")
