"""A real turn, as the hooks in `lifecycle/evals_improvement.py` see it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, Protocol, runtime_checkable

from pydantic.alias_generators import to_camel, to_snake


@dataclass(frozen=True)
class ToolActivity:
    """One tool call. If it raised, `error` is true and `result` is the exception's text."""

    name: str
    arguments: Any = None
    result: Any = None
    error: bool = False


@dataclass(frozen=True)
class CaptureEvent:
    """A turn that has ended, for the rule that decides whether to keep it."""

    agent_name: str
    invocation_id: str
    session_id: str
    user_id: str
    transport: str | None
    status: Literal["completed", "failed"]
    input_text: str
    output_text: str
    tool_calls: tuple[ToolActivity, ...] = ()
    error_type: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return self.status == "failed"

    @property
    def tool_error(self) -> bool:
        return any(call.error for call in self.tool_calls)


@dataclass(frozen=True)
class CaptureRecord:
    """A turn that is about to be kept. It names neither its user nor its session."""

    id: str
    captured_at: datetime
    agent_name: str
    invocation_id: str
    reasons: tuple[str, ...]
    status: Literal["completed", "failed"]
    input_text: str
    output_text: str
    tool_calls: tuple[ToolActivity, ...] = ()
    error_type: str | None = None
    content: Literal["omitted", "redacted"] = "omitted"
    schema_version: int = 1

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self) | {"captured_at": self.captured_at.isoformat()}
        return {
            to_camel(key): list(each) if isinstance(each, tuple) else each for key, each in fields.items()
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "CaptureRecord":
        fields = {to_snake(key): value for key, value in data.items()}
        fields["captured_at"] = datetime.fromisoformat(fields["captured_at"])
        fields["reasons"] = tuple(fields["reasons"])
        fields["tool_calls"] = tuple(ToolActivity(**call) for call in fields.get("tool_calls", ()))
        return cls(**fields)


@runtime_checkable
class CaptureStore(Protocol):
    """Where captured turns are kept."""

    async def start(self) -> None: ...

    async def close(self) -> None: ...

    async def append(self, record: CaptureRecord) -> None: ...

    async def list(self, *, since: datetime | None = None, limit: int = 100) -> list[CaptureRecord]:
        """List records, newest first."""


@runtime_checkable
class ErasableCaptures(Protocol):
    """A `CaptureStore` in which `harnest users` can find a user's records, by the ids of their runs."""

    async def of_runs(self, ids: Collection[str]) -> Sequence[CaptureRecord]: ...

    async def delete_of_runs(self, ids: Collection[str]) -> int: ...


def default_redactor(record: CaptureRecord) -> CaptureRecord:
    """Remove every text, argument and result, and keep what happened."""
    calls = tuple(ToolActivity(call.name, error=call.error) for call in record.tool_calls)
    return replace(record, input_text="", output_text="", tool_calls=calls, content="omitted")
