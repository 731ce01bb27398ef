"""Reading a stored conversation, with all that is needed to play it again."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from harnest.domain.authoring.auth import AuthPrincipal
from harnest.domain.authoring.eval_capture import CaptureRecord, ToolActivity
from harnest.domain.authoring.memory.records import DEFAULT_NAMESPACE
from harnest.domain.common.errors import HarnestError
from harnest.domain.conversation.ledger.ports import RunFilter
from harnest.domain.conversation.ledger.runs import Run, RunWithText
from harnest.domain.conversation.service import Conversations
from harnest.domain.evals.playground.tools import known_tools
from harnest.domain.evals.recorded.files import redacted_file
from harnest.domain.evals.recorded.turns import RecordedTurn, as_object, record_of, redacted
from harnest.domain.evals.subject import EvalSubject
from harnest.domain.evals.transcripts import by_turn
from harnest.domain.runtime.application.application import Application
from harnest.domain.runtime.application.tools import Tool
from harnest.domain.runtime.journal.record import Entry, StartingPoint
from harnest.domain.runtime.journal.request import TOOL_TRIAL
from harnest.domain.runtime.memory.service import Memories

MAX_RUNS = 1000
"""Of one session."""


@dataclass(frozen=True, kw_only=True)
class Recording:
    """Turns to play again, and what came before them. All of it has been redacted."""

    history: list[RecordedTurn]
    turns: list[RecordedTurn]
    start: StartingPoint
    state: dict[str, Any]
    memories: dict[str, str]
    tools: Mapping[str, Tool]
    subject: EvalSubject
    notes: list[str]
    """What it lacks of the conversation."""


class Recorder:
    """Makes recordings of stored sessions and runs."""

    def __init__(self, application: Application, conversations: Conversations, memories: Memories) -> None:
        self._application = application
        self._conversations = conversations
        self._memories = memories

    async def session(self, user: AuthPrincipal, session_id: str) -> Recording:
        """Record each turn of a session that completed or was denied."""
        entries = await self._conversations.sessions.transcript(user, session_id)
        wanted = RunFilter(user_id=user.user_id, session_id=session_id)
        listed = await self._conversations.ledger.runs(wanted, limit=MAX_RUNS)
        runs = {each.entries[0].id: each.run for each in listed if each.entries}
        turns, notes = [], []
        for number, turn in enumerate(by_turn([each for each in entries if not each.from_client]), 1):
            run = runs.get(turn[0].id) or _unknown_run(turn)
            if run.transport == TOOL_TRIAL:
                notes.append(f"Turn {number} is left out, as it only tried one tool.")
            elif run.status in ("completed", "denied"):
                turns.append(RunWithText(run, turn))
            else:
                notes.append(
                    f"Turn {number} is left out, as its status is {run.status}. Export it from its trace."
                )
        if not turns:
            raise HarnestError(" ".join(["The conversation has no turn to save.", *notes]))
        return await self._record(
            user, session_id, [each for each in entries if each.from_client], turns, notes
        )

    async def run(self, found: RunWithText, *, keeps_files: bool = False) -> Recording:
        """Record one run, with the turns before it as its history. Only a replay keeps files as sent."""
        run = found.run
        if run.status in ("in_progress", "requires_action"):
            raise HarnestError(f"{run.id} has not ended")
        if run.transport == TOOL_TRIAL:
            raise HarnestError(f"{run.id} only tried one tool, and has no message to play again")
        if not (found.entries and run.user_id and run.session_id):
            raise HarnestError(f"the session of {run.id} has been deleted, and its text with it")
        user = AuthPrincipal(run.user_id)
        entries = await self._conversations.sessions.transcript(user, run.session_id)
        position = [entry.id for entry in entries].index(found.entries[0].id)
        return await self._record(
            user, run.session_id, entries[:position], [found], [], keeps_files=keeps_files
        )

    async def _record(
        self,
        user: AuthPrincipal,
        session_id: str,
        before: Sequence[Entry],
        runs: list[RunWithText],
        notes: list[str],
        *,
        keeps_files: bool = False,
    ) -> Recording:
        async def turn(run: Run, entries: Sequence[Entry]) -> RecordedTurn:
            first = await self._conversations.files.with_content(user, session_id, entries[0])
            record = await self._redacted(record_of(self._application.name, run, entries))
            files = first.message.attachments
            if not keeps_files:
                files = tuple([await redacted_file(self._application, record, f, notes) for f in files])
            author = next((entry.author for entry in reversed(entries) if entry.is_answer), None)
            return RecordedTurn(run, record, files, author)

        turns = [await turn(each.run, each.entries) for each in runs]
        start = runs[0].run.start or StartingPoint()
        if start.state is None:
            notes.append("The session's state was too large to keep, so the case starts with none.")
        memories = await self._recalled(user, runs, notes)
        # The redactor takes only records, so these two reach it as the results of calls.
        extras = {"session_state": json.loads(start.state or "{}"), "memories": memories}
        if any(extras.values()):
            calls = tuple(ToolActivity(name, {}, value) for name, value in extras.items())
            kept = await self._redacted(
                replace(turns[0].record, input_text="", output_text="", tool_calls=calls)
            )
            extras = {call.name: call.result for call in kept.tool_calls}
        earlier = by_turn([entry for entry in before if not entry.branch])
        return Recording(
            history=[await turn(_unknown_run(entries), entries) for entries in earlier],
            turns=turns,
            start=start,
            state=as_object(extras.get("session_state")),
            memories=as_object(extras.get("memories")),
            tools=known_tools(self._application),
            subject=EvalSubject.of(self._application),
            notes=notes,
        )

    async def _recalled(
        self, user: AuthPrincipal, runs: list[RunWithText], notes: list[str]
    ) -> dict[str, str]:
        keys = {key for each in runs for key in each.entries[0].recalled}
        answers = (entry.message for each in runs for entry in each.entries)
        searched = "".join(each.text for each in answers if each.answers and each.answers.name == "recall")
        found = {}
        if keys or searched:
            async for record in self._memories.records_of(user.user_id):
                is_needed = record.key in keys or json.dumps(record.key, ensure_ascii=False) in searched
                if is_needed and record.scope.namespace == DEFAULT_NAMESPACE:
                    found[record.key] = record.content
        notes += [f"The memory {key!r} has since been deleted." for key in sorted(keys - found.keys())]
        return found

    async def _redacted(self, record: CaptureRecord) -> CaptureRecord:
        if (result := await redacted(self._application, record)) is None:
            raise HarnestError("the project's redactor dropped a turn of this conversation")
        return result


def _unknown_run(entries: Sequence[Entry]) -> Run:
    """Stand in for the run of a turn that is older than the ledger, or is only history."""
    ending = entries[-1].ending
    return Run(
        id=entries[0].id, status=ending.status if ending else "completed", started_at=entries[0].created_at
    )
