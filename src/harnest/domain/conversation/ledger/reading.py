"""Reading a run from a turn's journal."""

from harnest.domain.conversation.ledger.runs import Run, Step, StepKind
from harnest.domain.conversation.ledger.visits import visits_of
from harnest.domain.runtime.journal import items
from harnest.domain.runtime.journal.ending import DENIED, EXPIRED, NOT_RUN, OUTCOME_UNKNOWN
from harnest.domain.runtime.journal.outcomes import Cause, Status
from harnest.domain.runtime.journal.record import Entry
from harnest.domain.runtime.journal.turn import Turn

UNKNOWN_MODEL = "unknown"
MAX_NAME = 64
"""A tool's name is as the model wrote it, which may be any text."""
WAIT_STATUSES: dict[str, Status] = {"approved": "completed", "answered": "completed", "denied": "denied"}


def run_of(turn: Turn) -> Run:
    """Return the run of a turn as it stands."""
    reader, ended, header = _StepReader(turn), turn.ended, turn.header
    for item in turn.items:
        if not isinstance(item, items.EventShown):
            reader.read(item)
    failure = ended and ended.failure
    reason: str | None = failure.reason if failure else ended.incomplete if ended else None
    if turn.status == "denied" and [step.expired for step in reader.steps if step.kind == "wait"][-1:] == [
        True
    ]:
        reason = "expired"
    return Run(
        id=turn.id,
        user_id=turn.user_id,
        session_id=turn.session_id,
        build=header.build,
        transport=header.transport,
        status=turn.status,
        reason=reason,
        error_id=failure.id if failure else None,
        cause=reader.cause if failure else None,
        started_at=header.accepted_at,
        seconds=None if turn.status == "in_progress" else reader.now,
        steps=tuple(reader.steps),
        start=next((item.start for item in turn.items if isinstance(item, items.Opened)), None),
        visits=visits_of(turn),
    )


def model_name(call: items.ModelCalled) -> str | None:
    """Name the model that replied, as `provider/model`."""
    return f"{call.provider}/{call.model}" if call.provider and call.model else call.model


class _StepReader:
    """Pairs the items that begin and end each step.

    A framework's own agent reports only replies and results, so each of its steps starts when the one before
    it ended.
    """

    def __init__(self, turn: Turn) -> None:
        self.steps: list[Step] = []
        self.cause: Cause | None = None
        self.now = 0.0
        """The time of the latest item, on the steps' clock."""
        self._turn = turn
        self._zero = turn.header.accepted_at
        self._requests: list[Step] = []
        self._calls: dict[str, Step] = {}
        """By the journal's name for the step, the tools and nodes that have begun and not ended."""
        self._ready_at = 0.0
        """When the latest tool calls could begin."""
        self._replies: dict[str | None, Step] = {}
        """By agent, the model call whose entry is still to come."""
        self._wait: Step | None = None
        self._entry_ids: set[str] = set()
        self._is_native = False

    def read(self, item: items.Item) -> None:
        match item:
            case items.EntryWritten() if item.entry.id not in self._entry_ids:
                self._entry_ids.add(item.entry.id)
                self._entry(item.entry)
            case items.ModelRequested():
                self._advance(item.at)
                self._requests.append(self._begin("model", item.model, agent=item.agent))
            case items.ModelCalled():
                self._replied(item)
            case items.CallStarted(kind="native"):
                self._advance(item.at)
                self._is_native = True
            case items.CallStarted():
                self._advance(item.at)
                kind: StepKind = "tool" if item.kind == "tool" else "node"
                self._calls[item.step] = self._begin(kind, item.name, source=item.call_id)
            case items.StepFinished() if item.step in self._calls:
                self._advance(item.started_at + item.seconds)
                self._end(self._calls.pop(item.step), "completed")
            case items.CallEnded(outcome="skipped") if item.step in self._calls:
                self.steps.remove(self._calls.pop(item.step))
            case items.CallEnded(outcome="suspended") if item.step in self._calls:
                self._end(self._calls.pop(item.step), "completed")
            case items.ErrorRaised():
                self._raised(item)
            case items.Paused():
                self._advance(item.at)
                self._wait = self._begin("wait", self._turn.waits[item.wait_id].action)
                self._wait.status = "requires_action"
            case items.WaitSettled() if self._wait:
                self._wait.seconds = max(item.at - self._zero - self.now, 0)
                self._wait.status = WAIT_STATUSES.get(item.outcome, "cancelled")
                self._wait.expired = item.outcome == "expired"
                self._zero += self._wait.seconds
                self._wait = None
            case items.TakenOver():
                if not (self._requests or self._calls):
                    # A model call does not wait for its start to be written, so one may have been under way.
                    self._requests.append(self._begin("model", UNKNOWN_MODEL))
                self._interrupt(timed=False)
                self._advance(item.at)
            case items.Ended():
                self._advance(item.at)
                self._interrupt(timed=True)

    def _replied(self, call: items.ModelCalled) -> None:
        step = self._take_request(call.agent)
        if not (step or call.usage or call.model or self._is_native):  # A hook gave the reply.
            return
        step = step or self._begin("model", UNKNOWN_MODEL, agent=call.agent)
        step.name, step.usage, step.cost_usd = model_name(call) or step.name, call.usage, call.cost_usd
        self._advance(call.at)
        if call.unfinished == "failed":  # Its error comes next.
            self._requests.insert(0, step)
        elif call.unfinished:
            self._end(step, "cancelled")
        else:
            self._end(step, "completed")
            self._replies[call.agent] = step

    def _take_request(self, agent: str | None) -> Step | None:
        if step := next((each for each in self._requests if each.agent == agent), None):
            self._requests.remove(step)
        return step

    def _entry(self, entry: Entry) -> None:
        message = entry.message
        if message.role == "assistant":
            self._ready_at = self.now
            if reply := self._replies.pop(entry.author, None):
                reply.source = entry.id
        elif call := message.answers:
            key = next((key for key, step in self._calls.items() if step.source == call.id), None)
            if key is None and message.text in (NOT_RUN, DENIED, EXPIRED):
                return
            if key is None and self._is_native and (ended := self._ended_call(call.id)):
                ended.agent = entry.author  # A framework reports a result after the call's end.
                return
            step = self._begin("tool", "", source=call.id) if key is None else self._calls.pop(key)
            if key is None:
                step.start = self._ready_at
            step.name, step.agent = call.name[:MAX_NAME], entry.author
            self._advance(entry.created_at)
            self._end(step, "cancelled" if message.text == OUTCOME_UNKNOWN else "completed")

    def _ended_call(self, call_id: str) -> Step | None:
        return next((s for s in reversed(self.steps) if (s.kind, s.source) == ("tool", call_id)), None)

    def _raised(self, error: items.ErrorRaised) -> None:
        self._advance(error.at)
        step = self._calls.get(error.step)
        if not error.step:
            self.cause = error.cause
        elif step is None and error.step.startswith("tool:"):  # It had no start of its own in the journal.
            id = error.step.removeprefix("tool:")
            name = next((call.name for call in self._turn.tool_calls if call.id == id), "")
            step = self._calls[error.step] = self._begin("tool", name[:MAX_NAME], source=id)
        elif error.step.startswith("request:"):
            step = self._take_request(error.step.removeprefix("request:"))
        if step:
            step.cause = error.cause
            self._end(step, "failed")

    def _interrupt(self, *, timed: bool) -> None:
        for step in (*self._requests, *self._calls.values()):
            if timed:
                self._end(step, "cancelled")
            elif step.status == "in_progress":
                step.status = "cancelled"
        self._requests.clear()

    def _advance(self, moment: float) -> None:
        self.now = max(self.now, round(moment - self._zero, 6))

    def _begin(
        self, kind: StepKind, name: str, *, agent: str | None = None, source: str | None = None
    ) -> Step:
        self.steps.append(step := Step(kind=kind, name=name, start=self.now, agent=agent, source=source))
        return step

    def _end(self, step: Step, status: Status) -> None:
        if step.status == "in_progress":
            step.status, step.seconds = status, round(self.now - step.start, 6)
