"""The one stream that the terminal, `--json`, events.jsonl and the report all come from."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

from harnest.domain.harness.checklist import Item
from harnest.domain.harness.config import Proposed, ShellLine, Stage
from harnest.domain.harness.failures import Failure
from harnest.domain.harness.records import Record

FORMAT_VERSION = 1
"""Of a run's folder. `run:started` and result.json carry it."""

Phase = Literal["doctor", "derive", "generate", "test", "evaluate", "wizard"]


class Timings(Record):
    generate_ms: int = 0
    test_ms: int = 0
    evaluate_ms: int = 0


class RunStarted(Record):
    type: Literal["run:started"] = "run:started"
    version: int = FORMAT_VERSION
    command: str = "run"
    stamp: str
    repo: str
    spec: str
    spec_in_repo: str | None = None
    start: Annotated[str, Field(validation_alias="from", serialization_alias="from")]
    head: str
    model: str
    max_attempts: int


class PhaseStarted(Record):
    type: Literal["phase:started"] = "phase:started"
    phase: Phase
    attempt: int | None = None
    detail: str | None = None


class Check(Record):
    """One that is not ok is a warning: what stops a run is an error."""

    type: Literal["check"] = "check"
    name: str
    ok: bool = True
    remedy: str | None = None


class CommandStarted(Record):
    type: Literal["command:started"] = "command:started"
    name: Stage
    command: ShellLine
    attempt: int | None = None


class CommandSkipped(Record):
    type: Literal["command:skipped"] = "command:skipped"
    name: Stage
    reason: str
    attempt: int | None = None


class CommandTick(Record):
    type: Literal["command:tick"] = "command:tick"
    elapsed_ms: int
    line: str
    attempt: int | None = None


class CommandFinished(Record):
    """For `serve`, when the app answers at `url`."""

    type: Literal["command:finished"] = "command:finished"
    name: Stage
    command: ShellLine
    ok: bool
    duration_ms: int
    url: str | None = None
    attempt: int | None = None


class Derived(Record):
    type: Literal["derived"] = "derived"
    checks: list[Item]
    dropped: int
    cost_usd: float | None = None


class Branched(Record):
    type: Literal["branch"] = "branch"
    branch: str


class Committed(Record):
    nullable = ("sha",)

    type: Literal["committed"] = "committed"
    attempt: int
    sha: str | None


class ToolUsed(Record):
    type: Literal["tool"] = "tool"
    tool: str
    argument: str
    phase: Phase
    attempt: int | None = None


class GenerateFinished(Record):
    type: Literal["generate:finished"] = "generate:finished"
    attempt: int
    turns: int
    tool_calls: int
    cost_usd: float | None = None
    duration_ms: int


class EvaluateFinished(Record):
    """One for each call of the judge."""

    type: Literal["evaluate:finished"] = "evaluate:finished"
    attempt: int
    verdict: Literal["pass", "fail", "none"]
    findings: int
    turns: int | None = None
    cost_usd: float | None = None
    duration_ms: int


class CheckVerified(Record):
    """`holds`, `before` and `after` are the judge's word; `reread` and `confirmed` are the loop's."""

    type: Literal["check:verified"] = "check:verified"
    id: str
    holds: bool
    before: str | None = None
    after: str
    note: str | None = None
    because: str | None = None
    reread: str
    confirmed: bool
    attempt: int


class AttemptFinished(Record):
    type: Literal["attempt:finished"] = "attempt:finished"
    attempt: int
    passed: bool
    open: int
    fixed: int
    fresh: int
    failures: list[Failure]
    repeated: list[str]
    """The ids that are open."""


class Note(Record):
    type: Literal["note"] = "note"
    level: Literal["info", "warn"] = "info"
    text: str
    attempt: int | None = None


class RunFinished(Record):
    nullable = ("branch",)

    type: Literal["run:finished"] = "run:finished"
    passed: bool
    cancelled: bool
    attempts: int
    branch: str | None
    timings: Timings
    dir: str
    reason: str | None = None
    """Why the run stopped, unless it passed or was interrupted."""

    @property
    def status(self) -> str:
        return "PASSED" if self.passed else "CANCELLED" if self.cancelled else "FAILED"


class Proposal(Record):
    type: Literal["proposal"] = "proposal"
    commands: list[Proposed]


class ConfigWritten(Record):
    type: Literal["config:written"] = "config:written"
    path: str
    commands: list[Proposed]


class SpecWritten(Record):
    type: Literal["spec:written"] = "spec:written"
    path: str
    tailored: bool


Event = Annotated[
    RunStarted
    | PhaseStarted
    | Check
    | CommandStarted
    | CommandSkipped
    | CommandTick
    | CommandFinished
    | Derived
    | Branched
    | Committed
    | ToolUsed
    | GenerateFinished
    | EvaluateFinished
    | CheckVerified
    | AttemptFinished
    | Note
    | RunFinished
    | Proposal
    | ConfigWritten
    | SpecWritten,
    Field(discriminator="type"),
]
Renderer = Callable[[Event], None]
