"""One real turn as a record, and the redaction that every record gets before it is kept."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from harnest.domain.authoring import lifecycle
from harnest.domain.authoring.eval_capture import CaptureRecord, ToolActivity
from harnest.domain.common.calling import call_off_loop
from harnest.domain.common.secrets import without_secrets_in
from harnest.domain.common.values import call_arguments, json_value
from harnest.domain.conversation.ledger.runs import Run
from harnest.domain.evals.transcripts import answer_of
from harnest.domain.models.messages import Attachment
from harnest.domain.runtime.application.application import Application
from harnest.domain.runtime.journal.record import Entry


@dataclass(frozen=True)
class RecordedTurn:
    """A turn's texts and calls, with what the ledger knows of it."""

    run: Run
    record: CaptureRecord
    files: tuple[Attachment, ...]
    answered_by: str | None = None

    def actions(self, status: str) -> list[str]:
        """Name the waits that ended so: `completed` for an approval that was given, or `denied`."""
        waits = (step for step in self.run.steps if step.kind == "wait" and step.status == status)
        return [step.name for step in waits if step.name.startswith(("tool:", "mcp:", "dynamic:"))]


def record_of(agent_name: str, run: Run, entries: Sequence[Entry]) -> CaptureRecord:
    """Make the record of a turn, from its part of the transcript."""
    causes = {step.source: step.cause for step in run.steps if step.kind == "tool" and step.cause}
    results = {entry.message.answers.id: _result(entry) for entry in entries if entry.message.answers}
    results |= {id: f"{cause.type}: {cause.message}" for id, cause in causes.items() if id}
    return CaptureRecord(
        id=run.id,
        captured_at=datetime.now(UTC),
        agent_name=agent_name,
        invocation_id=run.id,
        reasons=(),
        status="failed" if run.error_id or run.status == "failed" else "completed",
        input_text=entries[0].message.text,
        output_text=answer_of(entries),
        tool_calls=tuple(
            ToolActivity(call.name, call_arguments(call.arguments), results.get(call.id), call.id in causes)
            for entry in entries
            for call in entry.message.tool_calls
        ),
        error_type=run.cause.type if run.cause else run.reason,
    )


async def redacted(application: Application, record: CaptureRecord) -> CaptureRecord | None:
    """Mask secrets, then run the project's redactor if it has one. None if that drops the record."""
    record = CaptureRecord.from_json(without_secrets_in(record.to_json()))
    for hook in application.hooks[lifecycle.evals.redact]:
        result = await call_off_loop(hook.function, record)
        if not isinstance(result, CaptureRecord):
            return None
        record = result
    return replace(record, content="redacted")


def as_object(value: Any) -> dict[str, Any]:
    """Return a JSON object as it is, and an empty one for anything else."""
    return dict(json_value(value)) if isinstance(value, Mapping) else {}


def _result(entry: Entry) -> Any:
    text = entry.message.text
    # Where a hook changed what callers read, `structured` describes that and not the result.
    if entry.structured or (entry.public_text and text.startswith(("{", "["))):
        with suppress(ValueError, RecursionError):
            return json.loads(text, parse_constant=str)
    return text
