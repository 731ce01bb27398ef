"""A turn's present state, read from its journal."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from harnest.domain.common.values import as_text
from harnest.domain.models.messages import Message, ToolCall, Usage
from harnest.domain.runtime.journal import items
from harnest.domain.runtime.journal.events import text_of
from harnest.domain.runtime.journal.items import Item, StateChanges
from harnest.domain.runtime.journal.outcomes import Status, UnknownCall
from harnest.domain.runtime.journal.record import Entry, Summary, Wait
from harnest.domain.runtime.journal.request import StoredCaller, TurnHeader, TurnInput
from harnest.domain.runtime.journal.shown import ShownEvents


class Turn:
    """One user message and all that follows from it, until it has an answer or a stated cause.

    It changes only through `append`, so any process that loads its items gets the same turn.
    """

    def __init__(
        self,
        header: TurnHeader,
        given: TurnInput,
        caller: StoredCaller,
        stored: Iterable[Item] = (),
        *,
        queued: bool = False,
    ) -> None:
        self.header = header
        self.id, self.user_id, self.session_id = header.id, header.user_id, header.session_id
        self.transport = header.transport
        self.terms = header.terms
        self.given = given
        self.caller = caller
        self.queued = queued
        """It is accepted, but another turn has its session."""
        self.input = given.value
        self.metadata = dict(given.metadata)
        self.status: Status = "in_progress"
        self.ended: items.Ended | None = None
        self.result: Any = None
        self.usage: Usage | None = None
        self.takeovers = 0

        self.entries: list[Entry] = []
        """Its part of the transcript, which joins the session's when the turn ends."""
        self.entries_by_id: dict[str, Entry] = {}
        self.shown = ShownEvents(self.entries_by_id)

        self.steps: dict[str, Any] = {}
        """The value of each finished step."""
        self.prepared_calls: dict[str, items.CallPrepared] = {}
        self.started_calls: dict[str, items.CallStarted] = {}
        """By step, the calls whose code began and whose step has not finished."""
        self.suspended_calls: dict[str, items.CallStarted] = {}
        """By step, the unfinished durable calls that have stopped for a continuation at least once."""
        self.notes: dict[tuple[str, str], str] = {}
        """By step and name, the JSON of what durable calls have done."""
        self.visits: dict[str, bool] = {}
        """By step, whether each graph node that was entered has been left."""
        self.summaries: dict[tuple[str, str], Summary] = {}
        """By agent and branch, the latest that this turn made."""
        self.native_pauses: dict[str, items.NativePaused] = {}
        self.framework_changes: dict[str, StateChanges] = {}
        """By owner. They join the session's when the turn ends."""

        self.waits: dict[str, Wait] = {}
        self.settled_waits: dict[str, items.WaitSettled] = {}
        self.private_inputs: dict[str, Any] = {}
        """By step, what the caller has just given a `client_input` tool. It is in no item, and not stored."""
        self.pause: items.Paused | None = None
        self.continuation: Wait | None = None
        """The job that the turn has stopped for. No caller answers it, so the turn stays in progress."""
        self.pause_sequence = 0
        """The number of the event that ended the stream at the latest pause."""

        self._raised: set[str] = set()
        self._timed_out: dict[str, items.CallStarted] = {}
        self.items: list[Item] = []
        self.on_append: Callable[[], None] | None = None
        self.append(*stored)
        self.stored = len(self.items)
        """How many of the items the store has."""

    def append(self, *new: Item) -> None:
        """Add items. The store gets the items of one call together, or none of them."""
        if self.ended:  # Code that outlived its turn changes nothing.
            return
        for item in new:
            self.items.append(item)
            if isinstance(item, items.EventShown):  # Most are, so these skip the long match.
                self.shown.add(item)
            else:
                self._apply(item)
        if self.on_append:
            self.on_append()

    @property
    def text(self) -> str:
        return text_of(self.shown.released)

    @property
    def is_running(self) -> bool:
        """Whether it needs a living process."""
        return self.pause.held if self.pause else not (self.ended or self.continuation)

    @property
    def wait(self) -> Wait | None:
        """The wait that the caller is being shown."""
        return self.waits[self.pause.wait_id] if self.pause else None

    @property
    def pending(self) -> Wait | None:
        """The next wait with no outcome, shown or not. The caller's come first, since they expire."""
        unsettled = (wait for wait in self.waits.values() if wait.id not in self.settled_waits)
        return min(unsettled, key=lambda wait: wait.kind == "continuation", default=None)

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [call for entry in self.entries for call in entry.message.tool_calls]

    def user_entry(self) -> Entry:
        """Make the transcript's entry for the user's message."""
        message = Message(role="user", text=as_text(self.input), attachments=self.given.attachments)
        return Entry(message=message, structured=not isinstance(self.input, str))

    def unknown_calls(self, *, ending: bool) -> list[UnknownCall]:
        """Return the calls that timed out and, if the turn is ending, those that are still running."""
        calls = dict(self._timed_out)
        if ending:
            unfinished = self.suspended_calls | self.started_calls
            calls |= {step: call for step, call in unfinished.items() if step not in self._raised}
        if not calls:
            return []
        names = {event["id"]: event["name"] for event in self.shown.released if event["type"] == "tool_call"}
        return [
            UnknownCall(names.get(call.call_id) if call.call_id else call.name, call.call_id)
            for call in calls.values()
        ]

    def _apply(self, item: Item) -> None:
        match item:
            case items.StepFinished():
                self.steps[item.step] = item.value
                self.started_calls.pop(item.step, None)
                self.suspended_calls.pop(item.step, None)
            case items.EntryWritten():
                self._write(item.entry)
            case items.ModelCalled(usage=Usage() as usage, unfinished=None):
                self.usage = self.usage + usage if self.usage else usage
            case items.CallStarted():
                self.started_calls[item.step] = item
            case items.NodeEntered() | items.NodeLeft():
                self.visits[item.step] = isinstance(item, items.NodeLeft)
            case items.Compacted():
                self.summaries[item.agent, item.branch] = item.summary
            case items.CallPrepared():
                self.prepared_calls[item.step] = item
            case items.CallEnded(outcome="skipped"):
                del self.started_calls[item.step]
            case items.CallEnded(outcome="raised"):
                self._raised.add(item.step)
            case items.CallEnded(outcome="timed_out"):
                self._timed_out[item.step] = self.started_calls[item.step]
            case items.CallEnded(outcome="suspended"):
                self.suspended_calls[item.step] = self.started_calls.pop(item.step)
            case items.CallNoted():
                self.notes[item.step, item.name] = item.json
            case items.InputChanged():
                self.input = item.value
                self._set_metadata(item.metadata)
            case items.ResultSet():
                self.result = item.value
            case items.AnswerReleased():
                self.shown.release(item.events)
                self._set_metadata(item.metadata)
            case items.WaitOpened():
                self.waits[item.wait.id] = item.wait
            case items.Paused() if self.waits[item.wait_id].kind == "continuation":
                self.continuation = self.waits[item.wait_id]
            case items.Paused():
                self.status, self.pause = "requires_action", item
                # Three numbers: for the question, the end of this stream and the opening of the next.
                self.pause_sequence = self.shown.sequence + 2
                self.shown.sequence += 3
            case items.WaitSettled():
                self.status, self.pause, self.continuation = "in_progress", None, None
                self.settled_waits[item.wait_id] = item
                self.terms = item.terms or self.terms
            case items.NativePaused():
                earlier = self.native_pauses.get(item.step)
                changes = earlier.changes | item.changes if earlier else item.changes
                self.native_pauses[item.step] = replace(item, changes=changes)
                self.started_calls.pop(item.step, None)
            case items.FrameworkStateChanged():
                self.framework_changes[item.owner] = item.changes
            case items.TakenOver():
                self.takeovers += 1
                self.shown.take_over(resumed=item.resumed)
            case items.Ended():
                self.status, self.ended, self.pause = item.status, item, None
                self.shown.sequence += 1
                self._set_metadata(item.metadata)

    def _set_metadata(self, metadata: dict[str, Any]) -> None:
        self.metadata.clear()  # In place, since `context.metadata` shows this mapping.
        self.metadata.update(metadata)

    def _write(self, entry: Entry) -> None:
        if earlier := self.entries_by_id.get(entry.id):
            self.entries[self.entries.index(earlier)] = entry
        elif call := entry.message.answers:
            self.entries.insert(self._place_of_result(call), entry)
        else:
            self.entries.append(entry)
        self.entries_by_id[entry.id] = entry

    def _place_of_result(self, call: ToolCall) -> int:
        """Keep results in the order of their calls, whichever finishes first, so that requests repeat."""
        entries = self.entries
        at = next(i for i in reversed(range(len(entries))) if call in entries[i].message.tool_calls)
        calls = entries[at].message.tool_calls
        before = set(calls[: calls.index(call)])
        at += 1
        while at < len(entries) and entries[at].message.answers in before:
            at += 1
        return at
