"""The items of a turn's journal. Each says one thing that happened, and is never changed afterwards."""

import time
from dataclasses import dataclass, field
from typing import Any, Literal

from harnest.domain.models.messages import IncompleteReason, ModelReply, Usage
from harnest.domain.runtime.journal.events import Event
from harnest.domain.runtime.journal.outcomes import Cause, Failure, Status
from harnest.domain.runtime.journal.record import Entry, StartingPoint, Summary, Wait, WaitKind, WaitOutcome
from harnest.domain.runtime.journal.request import RunTerms

StateChanges = dict[str, Any]
"""New values by key. None removes a key."""


def _now() -> float:
    """Declare the field that says when an item was made."""
    return field(default_factory=time.time, compare=False)


@dataclass(frozen=True, slots=True)
class Opened:
    """The turn began with some state, an active agent or permissions."""

    start: StartingPoint


@dataclass(frozen=True, slots=True)
class InputChanged:
    """The `agent.before` hooks left this of the caller's input and metadata."""

    value: Any
    metadata: dict[str, Any]


@dataclass(frozen=True, slots=True)
class EntryWritten:
    """An entry joined the transcript. It replaces an earlier one with the same id."""

    entry: Entry


@dataclass(slots=True)  # A stream makes many, and a frozen one takes three times as long to make.
class EventShown:
    """An event passed the output policy and the `on_event` hooks."""

    event: Event
    entry_id: str | None = None
    """For text, the entry that it is part of. Until that is written, a resumed turn may drop the text."""
    withheld: bool = False
    """It is part of the answer, which the `agent.after` hooks have yet to see."""


@dataclass(frozen=True, slots=True)
class AnswerReleased:
    """The `agent.after` hooks left these events and this metadata for the response."""

    events: tuple[Event, ...]
    metadata: dict[str, Any]


@dataclass(frozen=True, slots=True)
class ResultSet:
    """The turn has this structured result."""

    value: Any


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelRequested:
    """A request is about to go to a model. If no `ModelCalled` follows, what it used is unknown."""

    agent: str
    model: str
    at: float = _now()


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelCalled:
    """A model replied. What its provider did not report is None."""

    agent: str | None
    model: str | None
    provider: str | None
    usage: Usage | None
    cost_usd: float | None
    unfinished: Literal["cancelled", "failed"] | None = None
    """Set if no reply came, and the usage is Harnest's estimate."""
    at: float = _now()

    @classmethod
    def of(cls, agent: str, reply: ModelReply) -> "ModelCalled":
        return cls(
            agent=agent,
            model=reply.model,
            provider=reply.provider,
            usage=reply.usage,
            cost_usd=reply.cost_usd,
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class ErrorRaised:
    """A step raised an exception. The turn may go on, as it does when a model hears of a tool's failure."""

    step: str
    """Empty for the exception that ended the attempt."""
    cause: Cause
    at: float = _now()


@dataclass(frozen=True, slots=True, kw_only=True)
class Compacted:
    """An agent's oldest messages made way for a summary. The transcript keeps them."""

    agent: str
    branch: str
    summary: Summary


@dataclass(frozen=True, slots=True, kw_only=True)
class CallPrepared:
    """The `before` hooks passed a call that may outlive this attempt, with these arguments."""

    step: str
    action: str
    arguments: dict[str, Any]
    hook_revisions: tuple[str, ...]
    """The hooks that saw it, so that a later attempt can tell which ones are new or changed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CallStarted:
    """Code that may have effects is about to run. This is on disk before it does."""

    step: str
    kind: Literal["tool", "node", "native"]
    name: str
    call_id: str | None = None
    idempotent: bool = False
    at: float = _now()


@dataclass(frozen=True, slots=True)
class CallEnded:
    """A started call did not return: it never ran, raised, timed out, or stopped for a continuation."""

    step: str
    outcome: Literal["skipped", "raised", "timed_out", "suspended"]


@dataclass(frozen=True, slots=True)
class CallNoted:
    """A durable call did something that its later runs must not do again."""

    step: str
    name: str
    json: str
    """The value that it got. As text, so that the tool cannot change what is stored."""


@dataclass(frozen=True, slots=True, kw_only=True)
class StepFinished:
    """A step is done for good. A later attempt gets its value and does not do it again."""

    step: str
    value: Any
    started_at: float
    seconds: float


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeEntered:
    """A graph came to a node. Only traces read this."""

    step: str
    graph: str
    node: str
    within: str
    """What stands for this run of the graph's `START`: for a nested graph, the step of its own visit."""
    after: tuple[str, ...]
    """The steps that led here. A join has several."""


@dataclass(frozen=True, slots=True)
class NodeLeft:
    """A graph's node has done its work. Only traces read this."""

    step: str
    output: Any = None
    """That of an agent or a nested graph. A function's or a tool's is in its `StepFinished`."""


@dataclass(frozen=True, slots=True)
class WaitOpened:
    """A step needs something from the caller, or the end of a job."""

    wait: Wait


@dataclass(frozen=True, slots=True)
class Paused:
    """The turn stopped for a wait, and its caller was told. It stops for one at a time."""

    wait_id: str
    held: bool = False
    """The code that waits is still running, in the process that holds the session."""
    at: float = _now()


@dataclass(frozen=True, slots=True, kw_only=True)
class WaitSettled:
    """The wait that was shown is over."""

    wait_id: str
    outcome: WaitOutcome
    output: Any = None
    terms: RunTerms | None = None
    """Set if the turn goes on."""
    at: float = _now()


@dataclass(frozen=True, slots=True, kw_only=True)
class NativeWait:
    """A pause of a framework's own, such as a LangGraph interrupt or an ADK tool confirmation."""

    key: str
    kind: WaitKind
    action: str
    arguments: dict[str, Any]
    message: str = ""
    call_id: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class NativePaused:
    """A native agent stopped to ask its caller, with its framework's state changed so."""

    step: str
    changes: StateChanges
    """Since its last pause in this turn, or else since the turn began."""
    waits: tuple[NativeWait, ...]
    round: int
    """Tells these waits from earlier ones that have the same keys."""


@dataclass(frozen=True, slots=True)
class FrameworkStateChanged:
    """A native agent finished, with its framework's state changed so since the turn began."""

    owner: str
    changes: StateChanges


@dataclass(frozen=True, slots=True)
class TakenOver:
    """A process took up a turn that was left running, to resume it or else to end it."""

    resumed: bool
    at: float = _now()


@dataclass(frozen=True, slots=True, kw_only=True)
class Ended:
    """The turn is over. Nothing is appended after this."""

    status: Status
    metadata: dict[str, Any]
    failure: Failure | None = None
    incomplete: IncompleteReason | None = None
    at: float = _now()


Item = (
    Opened
    | InputChanged
    | EntryWritten
    | EventShown
    | AnswerReleased
    | ResultSet
    | ModelRequested
    | ModelCalled
    | ErrorRaised
    | Compacted
    | CallPrepared
    | CallStarted
    | CallEnded
    | CallNoted
    | StepFinished
    | NodeEntered
    | NodeLeft
    | WaitOpened
    | Paused
    | WaitSettled
    | NativePaused
    | FrameworkStateChanged
    | TakenOver
    | Ended
)
