"""Keeping the turns that the project's capture rule asks for, after their responses."""

import logging
import random
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from harnest.domain.authoring import lifecycle
from harnest.domain.authoring.eval_capture import CaptureEvent, CaptureStore, default_redactor
from harnest.domain.common.authored_errors import report_as_project_error
from harnest.domain.common.calling import call_off_loop
from harnest.domain.common.errors import HarnestError
from harnest.domain.conversation.ledger.reading import run_of
from harnest.domain.evals.recorded.turns import record_of, redacted
from harnest.domain.runtime.application.application import Application
from harnest.domain.runtime.journal.request import TOOL_TRIAL
from harnest.domain.runtime.journal.turn import Turn

SWITCH, SAMPLE_RATE = "HARNEST_EVAL_CAPTURE", "HARNEST_EVAL_CAPTURE_SAMPLE_RATE"
OFF = ("off", "false", "0", "no", "disabled")

logger = logging.getLogger("harnest.evals")


class TurnCapture:
    """Runs the capture rule and the redactor on each turn that ends. Their failures are only logged."""

    def __init__(self, application: Application, environment: Mapping[str, str]) -> None:
        (self._rule,) = application.hooks[lifecycle.EVAL_CAPTURE]
        self._application = application
        self._is_off = environment.get(SWITCH, "").strip().lower() in OFF
        rate = self._rule.mark.sample_rate
        self._rate = _rate(environment.get(SAMPLE_RATE, "").strip() or "0") if rate is None else rate
        store = application.named(lifecycle.CUSTOM_STORAGE)[self._rule.mark.name or ""]
        with report_as_project_error(self._rule.path, application.folder, self._rule.line):
            if not isinstance(store, CaptureStore):
                raise TypeError(f"the store {self._rule.mark.name!r} needs start, close, append and list")
        self._store = store

    async def __call__(self, turn: Turn) -> None:
        was_answered_or_failed = turn.ended and (
            turn.ended.failure or turn.status in ("completed", "incomplete")
        )
        if self._is_off or turn.transport in ("eval", TOOL_TRIAL) or not was_answered_or_failed:
            return
        about = {"attributes": {"invocation_id": turn.id}}
        try:
            if await self._keep(turn):
                logger.info("eval.capture.stored", extra=about)
        except Exception:
            logger.warning("eval.capture.failed", exc_info=True, extra=about)

    async def _keep(self, turn: Turn) -> bool:
        record = record_of(self._application.name, run_of(turn), turn.entries)
        event = CaptureEvent(
            agent_name=record.agent_name,
            invocation_id=turn.id,
            session_id=turn.session_id,
            user_id=turn.user_id,
            transport=turn.transport,
            status=record.status,
            input_text=record.input_text,
            output_text=record.output_text,
            tool_calls=record.tool_calls,
            error_type=record.error_type,
            metadata=dict(turn.metadata),
        )
        is_wanted = await call_off_loop(self._rule.function, event)
        if not (is_wanted or random.random() < self._rate):
            return False
        record = replace(record, reasons=("rule" if is_wanted else "sample",))
        has_redactor = self._application.hooks[lifecycle.evals.redact]
        kept = await redacted(self._application, record) if has_redactor else default_redactor(record)
        if kept:
            await self._store.append(kept)
        return kept is not None


def _rate(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise HarnestError(f"{SAMPLE_RATE} must be a number from 0 to 1")
