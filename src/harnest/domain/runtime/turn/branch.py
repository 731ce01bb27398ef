"""The line of conversation that an agent works in, and the journal items that write to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from harnest.domain.common.text import well_formed
from harnest.domain.common.values import as_text, call_arguments
from harnest.domain.models.messages import Attachment, Message, ModelReply, ToolCall, new_call_id
from harnest.domain.runtime.journal.events import MetadataEvent, usage_json
from harnest.domain.runtime.journal.items import EntryWritten, EventShown, Item
from harnest.domain.runtime.journal.record import Entry
from harnest.domain.runtime.memory.notes import split_note
from harnest.domain.runtime.turn.attempt import Attempt
from harnest.domain.runtime.turn.invocation import Invocation
from harnest.domain.runtime.turn.output import ShownText
from harnest.domain.runtime.turn.screening import screened


@dataclass(frozen=True)
class ToolOutcome:
    """How a call is answered."""

    result: Any
    """JSON for the model."""
    public_result: Any = None
    """What callers see instead, if anything."""


@dataclass(frozen=True, kw_only=True)
class TranscriptBranch:
    """The conversation itself, or one visit of a graph node, which sees no other node's work.

    The methods that end in `_items` run the output hooks, and leave appending to the step that called them.
    """

    attempt: Attempt
    name: str = ""
    opening: Message | None = None
    """What a node was given, in place of the user's message."""
    answers_user: bool = True
    """Whether its last word is the turn's answer, and not the input of a later node."""

    @property
    def user_text(self) -> str:
        return self.opening.text if self.opening else as_text(self.attempt.turn.input)

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return self.opening.attachments if self.opening else self.attempt.turn.given.attachments

    @property
    def entries(self) -> list[Entry]:
        """Its entries in this turn."""
        return [entry for entry in self.attempt.turn.entries if entry.branch == self.name]

    def for_models(self, earlier: Sequence[Entry]) -> list[Entry]:
        """Return those of the session's earlier entries that models may see, as they may see them."""
        shared, verdicts = [entry for entry in earlier if not entry.branch], self.attempt.session.screened
        return list(screened(shared, verdicts)) if verdicts else shared

    async def text_items(self, author: str, text: str, *, branch: str = "") -> list[Item]:
        """Say something to the user that no model wrote."""
        shown = ShownText()
        items = await self.attempt.output.screen_text(author, text, shown)
        entry = self._entry(author, Message(role="assistant", text=well_formed(text)), shown, branch=branch)
        return [*items, EntryWritten(entry)]

    async def answer_items(self, author: str, text: str, shown: ShownText, *, shows_text: bool) -> list[Item]:
        """Keep a remote agent's answer, and show it unless it was streamed."""
        is_unseen = shows_text and not shown.pieces
        items = await self.attempt.output.screen_text(author, text, shown) if is_unseen else []
        message = Message(role="assistant", text=well_formed(text))
        entry = self._entry(author, message, shown, branch="" if self.answers_user else self.name)
        return [*items, EntryWritten(entry)]

    async def reply_items(
        self, author: str, reply: ModelReply, shown: ShownText, *, shows_text: bool
    ) -> list[Item]:
        """Keep a model's reply, show what has not been streamed of it, and announce its calls."""
        output, calls = self.attempt.output, self._with_unique_ids(reply.tool_calls)
        if (text := well_formed(reply.text)) is not reply.text or calls != reply.tool_calls:
            reply = replace(reply, text=text, tool_calls=calls)
        items: list[Item] = []
        if reply.thinking:
            items += await output.screen(
                {"type": "thinking", "text": well_formed(reply.thinking), "agent": author}
            )
        if shows_text and not shown.pieces:
            items += await output.screen_text(author, reply.text, shown)
        items += await output.screen(self._metadata(author, reply))
        branch = "" if self.answers_user and not calls else self.name
        counted = reply.usage.input_tokens if reply.usage else None
        entry = self._entry(
            author,
            reply.as_message(),
            shown,
            branch=branch,
            incomplete=reply.incomplete,
            request_tokens=counted,
        )
        return [*items, *await self.call_items(entry)]

    async def call_items(self, entry: Entry) -> list[Item]:
        """Announce an entry's tool calls, and write it with what the caller was shown of them."""
        items: list[EventShown] = []
        public_calls = []
        for call in entry.message.tool_calls:
            arguments, author = call_arguments(call.arguments) or {}, entry.author or ""
            for item in await self.attempt.output.screen(
                {
                    "type": "tool_call",
                    "id": call.id,
                    "name": call.name,
                    "arguments": arguments,
                    "agent": author,
                }
            ):
                items.append(item)
                name, given = item.event.get("name", ""), item.event.get("arguments", {})
                is_same = (name, given) == (call.name, arguments)
                public_calls.append(call if is_same else ToolCall(call.id, str(name), as_text(given)))
        if tuple(public_calls) != entry.message.tool_calls:
            entry = replace(entry, public_calls=tuple(public_calls))
        return [*items, EntryWritten(entry)]

    async def result_items(
        self, author: str, call: ToolCall, outcome: ToolOutcome
    ) -> tuple[Entry, list[Item]]:
        """Answer a call. Returns its entry, and the items that show and write it."""
        linked, images = Invocation.current().files.with_links(outcome.result)
        public = linked if outcome.public_result is None else outcome.public_result
        items = await self.attempt.output.screen(
            {"type": "tool_result", "id": call.id, "name": call.name, "result": public, "agent": author}
        )
        seen = items[0].event.get("result") if items else outcome.result
        text = as_text(outcome.result)
        public_text = "" if not items else text if seen is outcome.result else as_text(seen)
        entry = Entry(
            message=Message(role="tool", text=text, answers=call, attachments=images),
            author=author,
            branch=self.name,
            structured=not isinstance(seen, str),
            public_text=None if public_text == text else public_text,
        )
        return entry, [*items, EntryWritten(entry)]

    def reword(self, message: Message, text: str) -> None:
        """Keep what a framework extension made of a message of this turn, so no model gets the original."""
        turn = self.attempt.turn
        if message.role == "user" and all(entry.message != message for entry in turn.entries):
            message, text = replace(message, text=split_note(message.text)[1]), split_note(text)[1]
        for entry in [entry for entry in turn.entries if entry.message == message]:
            if message.role == "user":
                entry = replace(entry, structured=False)
            elif entry.public_text is None:  # Callers have been shown it already.
                entry = replace(entry, public_text=message.text)
            turn.append(EntryWritten(replace(entry, message=replace(message, text=text))))

    def _entry(self, author: str, message: Message, shown: ShownText, **fields: Any) -> Entry:
        seen = "" if self.attempt.output.withheld else "".join(shown.pieces)
        public_text = None if seen == message.text else seen
        return Entry(id=shown.entry_id, message=message, author=author, public_text=public_text, **fields)

    def _with_unique_ids(self, calls: tuple[ToolCall, ...]) -> tuple[ToolCall, ...]:
        """Some servers number every reply's calls from zero, or not at all. The journal goes by id."""
        taken = self.attempt.call_ids
        unique = []
        for call in calls:
            unique.append(replace(call, id=new_call_id()) if call.id in taken else call)
            taken.add(unique[-1].id)
        return tuple(unique)

    def _metadata(self, author: str, reply: ModelReply) -> MetadataEvent:
        event = MetadataEvent(
            type="agent_metadata", agent=author, framework=self.attempt.services.framework_name
        )
        if reply.model is not None:
            event["model"] = reply.model
        if reply.provider is not None:
            event["provider"] = reply.provider
        if reply.finish_reason is not None:
            event["finishReason"] = reply.finish_reason
        if reply.usage:
            event["usage"] = usage_json(reply.usage)
        return event
