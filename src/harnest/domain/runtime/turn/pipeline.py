"""A turn from the user's message to the answer, between the agent hooks."""

from dataclasses import replace
from functools import partial
from typing import Any, cast

from harnest.domain.authoring import lifecycle
from harnest.domain.authoring.hooks import InvocationRequest, InvocationResult
from harnest.domain.common.values import as_text, json_value
from harnest.domain.models.messages import Message
from harnest.domain.runtime.application.components import BoundAgent, BoundGraph, walk
from harnest.domain.runtime.journal.events import Event, event_from_hook, message_event, text_of
from harnest.domain.runtime.journal.items import (
    AnswerReleased,
    EntryWritten,
    InputChanged,
    Item,
    Opened,
    ResultSet,
)
from harnest.domain.runtime.journal.record import CALLER_ONLY, Entry, StartingPoint, users_keys
from harnest.domain.runtime.journal.request import TOOL_TRIAL
from harnest.domain.runtime.turn.attempt import Attempt
from harnest.domain.runtime.turn.branch import TranscriptBranch
from harnest.domain.runtime.turn.errors import ReplyIncomplete
from harnest.domain.runtime.turn.fit_check import FitCheck
from harnest.domain.runtime.turn.flow import run_component
from harnest.domain.runtime.turn.invocation import Invocation
from harnest.domain.runtime.turn.screening import screen_history
from harnest.domain.runtime.turn.tool_trial import ToolTrial


class TurnPipeline:
    """Takes the user's message in, runs the component that is to answer, and lets its answer out."""

    def __init__(self, attempt: Attempt, invocation: Invocation) -> None:
        self._attempt = attempt
        self._turn = attempt.turn
        self._invocation = invocation
        self._root = attempt.services.root
        self._branch = TranscriptBranch(attempt=attempt)

    async def run(self) -> None:
        try:
            if self._turn.steps:
                check = FitCheck(self._attempt)
                await check.follow(TurnPipeline(check, self._invocation)._work())
            await self._attempt.drive(self._work())
        except ReplyIncomplete:
            if self._attempt.output.withheld and "closing" not in self._turn.steps:
                await self._attempt.perform("closing", self._close)
            raise
        except Exception as error:
            await self._invocation.observe(lifecycle.agent.on_error, error)
            raise

    async def _work(self) -> None:
        if self._turn.transport == TOOL_TRIAL:
            await ToolTrial(self._attempt, self._invocation).run()
            return
        opening = await self._attempt.step("opening", self._open)
        if opening["part"]:
            delegates = walk(self._root) if isinstance(self._root, BoundAgent) else ()
            component = next((each for each in delegates if each.name == opening["part"]), self._root)
            output = await run_component(component, self._branch, self._invocation, self._turn.input)
            await self._attempt.step("delivery", partial(self._deliver, output))
        if self._attempt.output.withheld:
            await self._attempt.step("closing", self._close)

    async def _open(self) -> dict[str, str | None]:
        """Take the user's message in. Returns who is to answer, if a hook has not."""
        turn, session = self._turn, self._attempt.session
        session.state.update(turn.given.state_delta)
        if session.state or session.active_agent or turn.caller.permissions:
            turn.append(Opened(StartingPoint.of(session, turn.caller.permissions)))
        if self._attempt.hooks[lifecycle.agent.before]:
            request = InvocationRequest(
                turn.input, turn.user_id, turn.session_id, turn.id, turn.metadata, {}, turn.transport
            )
            await screen_history(self._attempt, self._invocation, request)
            decision = await self._invocation.chain(lifecycle.agent.before, request, InvocationRequest)
            if decision.finished:
                await self._answer_from_hook(self._as_result(decision.value))
                return {"part": None}
            self._accept(decision.value)
        for key in users_keys(turn.given.state_delta):
            await self._attempt.host.share_state(key, session.state[key], with_everyone=False)
        turn.append(EntryWritten(turn.user_entry()))
        return {"part": session.active_agent or self._root.name}

    async def _answer_from_hook(self, answer: InvocationResult) -> None:
        """The hook kept the message from the model, so no later turn sends it either."""
        result = ResultSet(json_value(answer.result))
        said = await self._branch.text_items(self._root.name, answer.text, branch=CALLER_ONLY)
        self._turn.append(EntryWritten(replace(self._turn.user_entry(), branch=CALLER_ONLY)), *said, result)

    def _accept(self, request: InvocationRequest) -> None:
        turn = self._turn
        ids = (request.user_id, request.session_id, request.invocation_id)
        if ids != (turn.user_id, turn.session_id, turn.id):
            raise ValueError("An agent.before hook cannot change user_id, session_id or invocation_id")
        changed = InputChanged(json_value(request.input), json_value(dict(request.metadata)))
        self._attempt.session.state.update(json_value(dict(request.state_delta)))
        turn.append(changed)

    async def _deliver(self, output: Any) -> None:
        """Make the root's output the turn's result, and part of the conversation if nothing was said."""
        files = self._invocation.files
        value, _ = files.with_links(json_value(await files.with_references(output, is_answer=True)))
        items = list[Item]()
        said = [entry.message.text for entry in self._turn.entries if entry.is_answer]
        unsaid = isinstance(value, str) and said and value != said[-1]  # As in a native workflow.
        if unsaid or (isinstance(self._root, BoundGraph) and value is not None):
            shown = await self._attempt.output.screen({"type": "output", "value": value})
            value = shown[0].event.get("value") if shown else None
            items += [*shown, ResultSet(value)]
        elif not isinstance(value, str):
            items.append(ResultSet(value))
        if not said and isinstance(value, str):
            items += await self._branch.text_items(self._root.name, value)
        elif not said and value is not None:
            message = Message(role="assistant", text=as_text(value))
            hidden = "" if self._attempt.output.withheld else None
            entry = Entry(message=message, author=self._root.name, structured=True, public_text=hidden)
            items.append(EntryWritten(entry))
        self._turn.append(*items)

    async def _close(self) -> None:
        """Let the `agent.after` hooks see the answer, then show what they leave of it."""
        turn = self._turn
        events = [*turn.shown.released, *turn.shown.withheld]
        text = text_of(events)
        # A hook that checks the answer's text would not check narration, so none is let out beside it.
        events = [event for event in events if not event.get("narration")]
        answer = InvocationResult(
            text, tuple(json_value(events)), turn.result, turn.session_id, turn.metadata
        )
        decision = await self._invocation.chain(lifecycle.agent.after, answer, InvocationResult)
        final = self._as_result(decision.value)
        same_text, result = final.text == answer.text, json_value(final.result)
        shown = [
            cast(Event, {**event, "value": result}) if event["type"] == "output" else event
            for event in map(event_from_hook, final.events)
            if event["type"] != "message" or same_text
        ]
        text = json_value(final.text)
        if text and not text_of(shown):
            shown.append(message_event(self._root.name, text))
        released = AnswerReleased(tuple(shown), json_value(dict(final.metadata)))
        for key, value in self._attempt.withheld_state.items():
            if not (same_text and final.result == answer.result):
                value = text if isinstance(value, str) else result
            self._attempt.session.state[key] = value
        published = self._published(text, result, reworded=not same_text)
        turn.append(ResultSet(result), EntryWritten(published), released)

    def _published(self, text: str, result: Any, *, reworded: bool) -> Entry:
        """Return the entry in which callers can read the whole answer, at the place of its last part."""
        public = text or ("" if result is None else as_text(result))
        message = Message(role="assistant", text=public)
        answers = [entry for entry in self._turn.entries if entry.is_answer]
        last = answers[-1] if answers else Entry(message=message, author=self._root.name)
        structured = not text and result is not None and not isinstance(result, str)
        kept = message if reworded else last.message
        return replace(last, message=kept, public_text=public, structured=structured)

    def _as_result(self, value: Any) -> InvocationResult:
        if isinstance(value, str):
            return InvocationResult(value, (), None, self._turn.session_id, self._turn.metadata)
        if not isinstance(value, InvocationResult):
            raise TypeError(
                f"An agent hook finishes with an InvocationResult or text, not {type(value).__name__}"
            )
        return value
