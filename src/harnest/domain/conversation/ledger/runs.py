"""A run, which is what the ledger keeps of one turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from harnest.domain.conversation.ledger.totals import Totals
from harnest.domain.models.messages import Usage
from harnest.domain.runtime.journal.outcomes import Cause, Status
from harnest.domain.runtime.journal.record import Entry, StartingPoint
from harnest.domain.runtime.journal.turn import Turn

Rating = Literal["good", "bad"]
StepKind = Literal["model", "tool", "node", "wait"]


@dataclass(slots=True, kw_only=True, eq=False)
class Step:
    """A model call, a tool call, a graph node's function or a wait."""

    kind: StepKind
    name: str
    status: Status = "in_progress"
    start: float
    """Seconds into the run, on a clock that stands still during waits."""
    seconds: float | None = None
    """None while it runs, and if its process died."""
    agent: str | None = None
    usage: Usage | None = None
    cost_usd: float | None = None
    cause: Cause | None = None
    source: str | None = None
    """Where the transcript has its text: the id of a reply's entry, or of a tool call."""
    expired: bool = False
    """It is a wait that nobody answered in time."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Visit:
    """One time that a graph came to a node."""

    step: str
    """The journal's name for it."""
    graph: str
    node: str
    status: Status
    sources: tuple[str, ...] = ()
    """The nodes whose edges led here."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """Who ran a turn, how it ended, and what its steps took. It holds no prompt or answer."""

    id: str
    """The response's."""
    user_id: str | None = None
    """None once the user has been erased."""
    session_id: str | None = None
    build: str | None = None
    transport: str | None = None
    status: Status
    reason: str | None = None
    error_id: str | None = None
    cause: Cause | None = None
    started_at: float
    seconds: float | None = None
    """Without its waits. None while it runs."""
    steps: tuple[Step, ...] = ()
    visits: tuple[Visit, ...] = ()
    rating: Rating | None = None
    start: StartingPoint | None = None
    """It is the user's data, so it is kept only as long as the session."""

    @property
    def totals(self) -> Totals:
        calls = (Totals.of_call(step.usage, step.cost_usd) for step in self.steps if step.kind == "model")
        return sum(calls, Totals.of_run(self.status, self.seconds or 0))

    @property
    def failed_calls(self) -> list[Step]:
        """The tool calls that raised. The model is told of those, so the run may well have completed."""
        return [step for step in self.steps if step.kind == "tool" and step.cause]

    @property
    def has_errors(self) -> bool:
        return self.status == "failed" or bool(self.failed_calls)

    @property
    def has_messages(self) -> bool:
        causes = (self.cause, *(step.cause for step in self.steps))
        return bool(self.start) or any(cause and cause.message for cause in causes)

    def without_messages(self) -> "Run":
        """Return it without its starting point and its exceptions' messages, which may quote a user."""
        steps = tuple(replace(step, cause=_bare(step.cause)) for step in self.steps)
        return replace(self, cause=_bare(self.cause), steps=steps, start=None)


@dataclass(frozen=True, slots=True)
class RunWithText:
    """A run with its part of the transcript, which is empty once the session has been deleted."""

    run: Run
    entries: Sequence[Entry] = ()
    turn: Turn | None = None
    """For a graph's run, its journal while that is kept, which has the values that passed between nodes."""

    @property
    def input(self) -> str | None:
        first = self.entries[0].message if self.entries else None
        return first.text if first and first.role == "user" else None

    @property
    def answer(self) -> str | None:
        last = next((entry for entry in reversed(self.entries) if entry.is_answer), None)
        return last.message.text if last else None


def _bare(cause: Cause | None) -> Cause | None:
    return cause and replace(cause, message="")
