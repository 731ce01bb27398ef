"""One run of a framework's own agent. It keeps its own state and replay rules; the turn mirrors it."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from itertools import takewhile
from typing import Any

from harnest.domain.common.errors import RunFailed
from harnest.domain.common.exits import exits_contained
from harnest.domain.common.logs import get_logger
from harnest.domain.common.secrets import without_secrets_in
from harnest.domain.common.values import as_text, json_value
from harnest.domain.models.messages import Message, ModelReply, ToolCall
from harnest.domain.models.ports import ModelError
from harnest.domain.runtime.application.components import BoundNative
from harnest.domain.runtime.journal.items import (
    CallStarted,
    FrameworkStateChanged,
    ModelCalled,
    NativePaused,
    NativeWait,
    StateChanges,
)
from harnest.domain.runtime.turn.attempt import require_approval
from harnest.domain.runtime.turn.branch import ToolOutcome, TranscriptBranch
from harnest.domain.runtime.turn.errors import ReplyIncomplete
from harnest.domain.runtime.turn.invocation import Invocation
from harnest.domain.runtime.turn.journal_values import preserve, restore
from harnest.domain.runtime.turn.native_calls import NativeCalls, current_calls
from harnest.domain.runtime.turn.native_client import NativeClient
from harnest.domain.runtime.turn.native_history import shortened, turns_that_ended_early
from harnest.domain.runtime.turn.output import ShownText
from harnest.domain.runtime.turn.tool_call import failed_outcome

WAIT_SECONDS = 900
POSITION = "position"
"""The key, in a framework's state, of how much of the transcript that state covers."""

ForgetOldest = Callable[[dict[str, Any]], bool]
"""Removes about the older half of the turns from a framework's state. Says whether it had any."""

logger = get_logger("runtime")


class NativeRun:
    """What a framework's adapter reads, and reports to, while it runs a native agent."""

    def __init__(
        self, branch: TranscriptBranch, component: BoundNative, invocation: Invocation, value: Any
    ) -> None:
        self.name = component.name
        self.invocation = invocation
        self.state = branch.attempt.session.state
        self.host = branch.attempt.host
        self.input = value
        self.declared = component.declared
        self.client = NativeClient(component.watchers, branch.attempt.turn, invocation)
        self.adapts_output = component.declared.output_adapter is not None
        self.answers: list[tuple[NativeWait, Any]] = []
        """When resuming, what the caller gave."""
        self.questions: list[NativeWait] = []
        self.calls = NativeCalls(branch.attempt, invocation)
        self.has_acted = False
        """Whether the agent has done something that another try would do again."""
        self._component = component
        self._remembers = not branch.name
        """A graph node starts afresh at each visit; an agent in the conversation remembers it."""
        if self.adapts_output:  # Then its own words are only the material of the answer.
            branch = replace(branch, name=branch.name or "adapted", answers_user=False)
        self._branch = branch
        self._attempt = branch.attempt
        self._turn = branch.attempt.turn
        self._step = f"native:{branch.name}"
        self._shown = ShownText()
        self._last_reply: ModelReply | None = None
        self._saved: dict[str, Any] = {}
        self._forget_oldest: ForgetOldest = lambda state: False
        self._has_missed_turns = False

    @property
    def live(self) -> bool:
        return self._branch.answers_user and self._attempt.output.live

    async def unseen(self, *, has_state: bool) -> list[Message]:
        """Return the earlier messages that the framework's state lacks, for it to add before the input.

        They are those of turns that ended early, so that the agent knows what its tools did, and, if it has
        no state yet, those that the session was made with.
        """
        length = self.host.history_length
        position = self._saved.get(POSITION, length if has_state else 0)
        if not self._remembers or self.answers or (has_state and position == length):
            return []
        history = await self._attempt.history(position if has_state else 0)
        given = [] if has_state else [*takewhile(lambda entry: entry.author is None, history)]
        missed = [*turns_that_ended_early(history if has_state else history[position:])]
        self._has_missed_turns = bool(missed)
        entries = self._branch.for_models([*{entry.id: entry for entry in given + missed}.values()])
        return list(await self.invocation.files.shown([shortened(entry.message) for entry in entries]))

    async def message(self) -> Message:
        """Return the input as a user's message, with the content of its files."""
        said = Message(
            role="user", text=as_text(json_value(self.input)), attachments=self._branch.attachments
        )
        return (await self.invocation.files.shown([said]))[0]

    async def run(self) -> Any:
        output = await self._attempt.step(self._step, self._work, fits=self._is_paused)
        if self._last_reply and (reason := self._last_reply.incomplete):
            raise ReplyIncomplete(reason)
        return restore(output)

    def restored(self, version: int, forget_oldest: ForgetOldest) -> dict[str, Any]:
        """Return the framework's state, as JSON values by key. Add, replace or remove values, but edit none.

        Only the keys that change are stored, and only once the run completes. So a turn that is cancelled,
        denied or lost cannot leave the state half way.
        """
        if self._saved.get("version", version) > version:
            raise RunFailed("This session's framework state was written by a newer release of Harnest")
        self._saved["version"], self._forget_oldest = version, forget_oldest
        return self._saved

    async def piece(self, author: str, text: str) -> None:
        """Show a piece of the reply that is being written."""
        if self.live:
            self._turn.append(*await self._attempt.output.screen_text(author, text, self._shown))

    async def reply(self, author: str, reply: ModelReply) -> None:
        shown, self._shown, self._last_reply = self._shown, ShownText(), reply
        speaks, prices = self._branch.answers_user, self._attempt.services.prices
        reply = prices.with_cost(reply)
        items = await self._branch.reply_items(author, reply, shown, shows_text=speaks)
        if not self.calls.has_called_model:  # Otherwise each call was counted as it ended.
            items.insert(0, ModelCalled.of(author, reply))
        self._turn.append(*items)
        self.has_acted = True
        if reply.usage and reply.cost_usd is None:  # Its model could not be known at start-up.
            prices.allow_unpriced(reply.model or "the agent's model")

    async def result(self, author: str, call_id: str | None, result: Any) -> None:
        if call := next((call for call in self._open_calls() if call.id == call_id), None):
            kind = self.calls.raised.get(call.id)
            outcome = failed_outcome(kind, without_secrets_in(result)) if kind else ToolOutcome(result)
            self._turn.append(*(await self._branch.result_items(author, call, outcome))[1])

    async def _is_paused(self) -> bool:
        return self._step in self._turn.native_pauses

    async def _work(self) -> Any:
        declared, turn = self._component.declared, self._turn
        owner = f"{self.invocation.framework}:{'/'.join(self._component.path[1:])}"
        stored = await self.host.framework_state(owner) if self._remembers else {}
        if declared.input_adapter and not await self._is_paused():
            self.input = declared.input_adapter(self.input, deepcopy(self.state))
        while True:
            paused = turn.native_pauses.get(self._step)
            if paused:
                self.answers = [(question, self._answer(paused.round, question)) for question in paused.waits]
            self.questions = []
            async with self._attempt.calling(CallStarted(step=self._step, kind="native", name=self.name)):
                before, output = await self._run_within_window(owner, stored, paused)
            if not self.questions:
                break
            waits = tuple(replace(each, arguments=json_value(each.arguments)) for each in self.questions)
            changes = _changes(before, self._saved)
            turn.append(NativePaused(step=self._step, changes=changes, waits=waits, round=len(turn.waits)))
        for call in self._open_calls():
            await self.result(self.name, call.id, None)
        if self._remembers:
            self._saved[POSITION] = self.host.history_length + len(turn.entries)
            turn.append(FrameworkStateChanged(owner, _changes(stored, self._saved)))
        return preserve(declared.output_adapter(output) if declared.output_adapter else output)

    async def _run_within_window(
        self, owner: str, stored: dict[str, Any], paused: NativePaused | None
    ) -> tuple[dict[str, Any], Any]:
        """Run the agent. Returns the state that it began with, and its output.

        When its model refuses a request as too long, the oldest turns leave its state, even if this turn
        fails. It runs again only if that repeats nothing.
        """
        while True:
            kept = _merged(stored, self._turn.framework_changes.get(owner, {}))
            before = _merged(kept, paused.changes if paused else {})
            self._saved = dict(before)
            try:
                return before, await self._run_target()
            except ModelError as error:
                if error.reason != "context_overflow" or not self._make_room(kept):
                    raise
                logger.warning("context.left_out", agent=self.name)
                self._turn.append(FrameworkStateChanged(owner, _changes(stored, kept)))
                if paused or self.has_acted or self.calls.has_called_tool:
                    raise

    def _make_room(self, state: dict[str, Any]) -> bool:
        if self._forget_oldest(state):
            return True
        state[POSITION] = self.host.history_length
        return self._has_missed_turns

    async def _run_target(self) -> Any:
        token = current_calls.set(self.calls)
        try:
            with exits_contained():  # For its tools, which Harnest does not call itself.
                output = await self._component.target.run(self)
        except BaseException as error:
            self.calls.close(error)
            if isinstance(error, Exception) and (explained := self.calls.explained(error)) is not error:
                raise explained from error
            raise
        finally:
            current_calls.reset(token)
        self.calls.close(None)
        return output

    def _answer(self, round_number: int, question: NativeWait) -> Any:
        settled = self._attempt.await_caller(
            f"{self._step}:{round_number}:{question.key}",
            question.kind,
            WAIT_SECONDS,
            action=question.action,
            arguments=question.arguments,
            message=question.message,
            call_id=question.call_id,
        )
        if question.kind == "approval":
            require_approval(settled.outcome, question.action)
        elif settled.outcome != "answered":
            raise RunFailed(f"{question.action} was not answered")
        return settled.output

    def _open_calls(self) -> list[ToolCall]:
        own = [entry.message for entry in self._branch.entries]
        answered = {message.answers for message in own}
        return [call for message in own for call in message.tool_calls if call not in answered]


def _merged(state: dict[str, Any], changes: StateChanges) -> dict[str, Any]:
    return {key: value for key, value in (state | changes).items() if value is not None}


def _changes(before: dict[str, Any], after: dict[str, Any]) -> StateChanges:
    changed = {key: value for key, value in after.items() if before.get(key) != value}
    return changed | dict.fromkeys(before.keys() - after.keys())
