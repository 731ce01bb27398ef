"""What a turn needs from the service that hosts it, and what that service may ask of an application."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol

from harnest.domain.assets.service import Assets
from harnest.domain.authoring.auth import AuthPrincipal
from harnest.domain.common.errors import CallerError, faults_text
from harnest.domain.runtime.journal.record import Entry, SessionState, Wait, WaitOutcome
from harnest.domain.runtime.journal.turn import Turn
from harnest.domain.runtime.turn.meter import SpendLimits


class InvalidInput(CallerError, ValueError):
    """The caller's input or client-tool output does not fit its schema. Safe to show to that caller."""

    def __init__(self, errors: Sequence[Mapping[str, Any]]) -> None:
        self.errors = errors
        """Each has `loc` and `msg`."""
        super().__init__(faults_text(errors))


class TurnHost(SpendLimits, Protocol):
    """The conversation service's side of one attempt at a turn. It stores the items that are appended."""

    @property
    def principal(self) -> AuthPrincipal: ...

    @property
    def grace_seconds(self) -> float:
        """Once the attempt is cancelled, how long code that cannot be interrupted may take to end."""

    async def commit(self) -> None:
        """Wait until the journal and the session's state are on disk."""

    def commit_soon(self) -> None:
        """Put the journal on disk within moments, together with whatever is appended next."""

    @property
    def limits_spend(self) -> bool: ...

    async def learn_spend(self) -> None:
        """Ask the store what has been spent, if this attempt has not yet, for `check_known_spend`."""

    @property
    def history_length(self) -> int:
        """How many entries the session's transcript had before this turn."""

    async def history(self, start: int = 0) -> Sequence[Entry]:
        """Load the session's transcript before this turn, from a position on."""

    async def framework_state(self, owner: str) -> dict[str, Any]:
        """Load what a native agent's framework kept of the session's earlier turns."""

    async def shared_state(self) -> dict[str, Any]:
        """Load the state that outlives a session, which ADK's own agents keep: this user's and everyone's."""

    async def share_state(self, key: str, value: Any, *, with_everyone: bool) -> None: ...

    async def hold(self, wait: Wait) -> WaitOutcome:
        """Ask for the approval of a `request_human_approval` block, while its code waits in this process."""


class TurnExecutor(Protocol):
    """Runs or resumes one turn."""

    @property
    def assets(self) -> Assets:
        """Where its turns keep their files."""

    def check_input(self, value: Any, *, may_be_blank: bool = False) -> Any:
        """Return the input as JSON, or as its model if that holds files. Raises `InvalidInput`."""

    def check_client_output(self, wait: Wait, output: Any) -> Any:
        """Return a client tool's output, in the same way. Raises `InvalidInput`."""

    async def run(self, turn: Turn, session: SessionState, host: TurnHost) -> None:
        """Make one attempt at the turn, appending to its journal and changing `session` in place.

        It returns when the turn is complete or, if `turn.pending` is set, waiting. To go on, settle that
        wait and run the turn again, in any process. Ending the turn is left to the host.
        """


class Span(Protocol):
    def set(self, **attributes: Any) -> None: ...


class Tracer(Protocol):
    """Watches turns. A span ends with its block, and records the type of an exception that leaves it.

    kind    name    given at the start       set before the end
    turn    agent   record (a Turn)
    model   model   agent, request           reply (a ModelReply)
    tool    tool    agent, call_id, arguments   result
    node    node    graph
    """

    def span(
        self, kind: Literal["turn", "model", "tool", "node"], name: str, /, **attributes: Any
    ) -> AbstractContextManager[Span]: ...

    def close(self) -> None:
        """Send what is still buffered. The application has stopped."""
