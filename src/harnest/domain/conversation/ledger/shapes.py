"""Runs and totals as JSON, for commands and pages alike. Text from a session is redacted here."""

from datetime import UTC, datetime

from typing_extensions import TypedDict

from harnest.domain.common.secrets import without_secrets
from harnest.domain.common.text import shortened
from harnest.domain.common.values import as_text
from harnest.domain.conversation.ledger.runs import Rating, RunWithText, Step, StepKind, Visit
from harnest.domain.conversation.ledger.totals import Totals
from harnest.domain.conversation.ledger.visits import VisitValues, values_of
from harnest.domain.runtime.journal.outcomes import EXPLANATIONS, Status

PREVIEW_LENGTH = 200
MAX_TEXT = 32_000


class SpendJson(TypedDict):
    """What model calls used. Tokens count only the calls whose usage is known."""

    modelCalls: int
    callsWithoutUsage: int
    callsWithoutCost: int
    inputTokens: int
    outputTokens: int
    totalTokens: int
    cachedTokens: int
    costUsd: float | None
    """Null unless every call's cost is known."""
    knownCostUsd: float


class TotalsJson(SpendJson):
    """What the runs of one user, model or period came to."""

    key: str
    runs: int
    failedRuns: int
    seconds: float


class FailedCallJson(TypedDict):
    """A tool call that raised an exception, whether or not the turn went on."""

    callId: str | None
    place: str | None
    """The project's innermost file and line, as in `tools/lookup.py:15`."""


class RunSummaryJson(TypedDict):
    """A run as a list shows it."""

    id: str
    userId: str | None
    sessionId: str | None
    messageId: str | None
    build: str | None
    transport: str | None
    status: Status
    reason: str | None
    errorId: str | None
    error: str | None
    rating: Rating | None
    startedAt: str
    seconds: float | None
    usage: SpendJson
    failedCalls: list[FailedCallJson]
    input: str | None
    """Its start. Null once the session has been deleted."""


class RunStepJson(TypedDict):
    """One step of a run."""

    kind: StepKind
    name: str
    status: Status
    start: float
    seconds: float | None
    agent: str | None
    usage: SpendJson | None
    error: str | None
    callId: str | None
    expired: bool
    """It is a wait that nobody answered in time."""
    details: dict[str, str]


class RunVisitJson(TypedDict):
    """One time that a graph came to a node."""

    graph: str
    node: str
    status: Status
    sources: list[str]
    """The nodes whose edges led here."""
    details: dict[str, str]
    """Its input, output and route, while the turn's journal is kept."""


class RunJson(RunSummaryJson):
    """A run with its steps, and its text if the session still has that."""

    details: dict[str, str]
    steps: list[RunStepJson]
    visits: list[RunVisitJson]


def totals_json(key: str, totals: Totals) -> TotalsJson:
    return {
        "key": key,
        "runs": totals.runs,
        "failedRuns": totals.failed_runs,
        "seconds": round(totals.seconds, 6),
        **_spend_json(totals),
    }


def summary_json(found: RunWithText) -> RunSummaryJson:
    run = found.run
    error = str(run.cause) if run.cause else EXPLANATIONS.get(run.reason or "")
    return {
        "id": run.id,
        "userId": run.user_id,
        "sessionId": run.session_id,
        "messageId": found.entries[0].id if found.entries else None,
        "build": run.build,
        "transport": run.transport,
        "status": run.status,
        "reason": run.reason,
        "errorId": run.error_id,
        "error": error,
        "rating": run.rating,
        "startedAt": iso_time(run.started_at),
        "seconds": run.seconds,
        "usage": _spend_json(run.totals),
        "failedCalls": [
            {"callId": step.source, "place": step.cause.place if step.cause else None}
            for step in run.failed_calls
        ],
        "input": found.input and _shown(found.input, PREVIEW_LENGTH),
    }


def run_json(found: RunWithText) -> RunJson:
    texts: dict[str | None, dict[str, str | None]] = {}
    for entry in found.entries:
        message = entry.message
        if message.answers:
            texts.setdefault(message.answers.id, {})["Result"] = message.text
            continue
        calls = [f"{call.name}({call.arguments})" for call in message.tool_calls]
        texts[entry.id] = {"Reply": "\n".join([message.text, *calls]).strip()}
        texts |= {call.id: {"Arguments": call.arguments} for call in message.tool_calls}
    values = values_of(found.turn) if found.turn else {}
    return {
        **summary_json(found),
        "details": _details({"Input": found.input, "Answer": found.answer}),
        "steps": [_step_json(step, texts.get(step.source, {})) for step in found.run.steps],
        "visits": [_visit_json(visit, values.get(visit.step, VisitValues())) for visit in found.run.visits],
    }


def iso_time(seconds: float) -> str:
    """Format a Unix time as ISO 8601, in UTC."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _step_json(step: Step, texts: dict[str, str | None]) -> RunStepJson:
    return {
        "kind": step.kind,
        "name": step.name,
        "status": step.status,
        "start": step.start,
        "seconds": step.seconds,
        "agent": step.agent,
        "usage": _spend_json(Totals.of_call(step.usage, step.cost_usd)) if step.kind == "model" else None,
        "error": str(step.cause) if step.cause else None,
        "callId": step.source if step.kind == "tool" else None,
        "expired": step.expired,
        "details": _details(texts),
    }


def _visit_json(visit: Visit, values: VisitValues) -> RunVisitJson:
    titled = {"Input": values.input, "Output": values.output, "Route": values.route}
    return {
        "graph": visit.graph,
        "node": visit.node,
        "status": visit.status,
        "sources": list(visit.sources),
        "details": _details({title: as_text(value) for title, value in titled.items() if value is not None}),
    }


def _spend_json(totals: Totals) -> SpendJson:
    known_cost = round(totals.known_cost_usd, 10)
    return {
        "modelCalls": totals.calls,
        "callsWithoutUsage": totals.calls_without_usage,
        "callsWithoutCost": totals.calls_without_cost,
        "inputTokens": totals.input_tokens,
        "outputTokens": totals.output_tokens,
        "totalTokens": totals.total_tokens,
        "cachedTokens": totals.cached_tokens,
        "costUsd": None if totals.calls_without_cost else known_cost,
        "knownCostUsd": known_cost,
    }


def _details(texts: dict[str, str | None]) -> dict[str, str]:
    return {title: _shown(text, MAX_TEXT) for title, text in texts.items() if text}


def _shown(text: str, limit: int) -> str:
    # Cut with room to spare first, so that a huge text costs little and a key at the limit is still found.
    return shortened(without_secrets(text[: limit + 10_000]), limit)
