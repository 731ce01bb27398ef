"""What one managed agent's model is sent of the transcript."""

from collections.abc import Sequence
from dataclasses import replace

from harnest.domain.authoring.tokens import TokenPolicy
from harnest.domain.common.errors import RunFailed
from harnest.domain.models.compaction import CompactionRules, FittedConversation, Prepare, kept_from
from harnest.domain.models.messages import Message, ModelReply, ModelRequest
from harnest.domain.models.ports import Model
from harnest.domain.models.sizes import text_id
from harnest.domain.runtime.application.components import BoundAgent
from harnest.domain.runtime.journal.items import Compacted
from harnest.domain.runtime.journal.record import Entry, Summary
from harnest.domain.runtime.turn.branch import TranscriptBranch
from harnest.domain.runtime.turn.context_window.memory_notes import with_memories
from harnest.domain.runtime.turn.context_window.old_files import SHOW_FILE, names_files, with_notes_for_files
from harnest.domain.runtime.turn.context_window.readers import READ_RESULT, SEARCH_CONVERSATION, Readers
from harnest.domain.runtime.turn.context_window.token_budget import TokenBudget, reply_limit
from harnest.domain.runtime.turn.invocation import Invocation
from harnest.domain.runtime.turn.metered_call import Complete, metered
from harnest.domain.runtime.turn.model_call import before_model, call_model


class AgentConversation(FittedConversation):
    """Makes one model call for an agent: from the transcript, through its hooks and its token policy."""

    how_to_find_more = f" Look them up with {SEARCH_CONVERSATION.name}."

    def __init__(
        self,
        branch: TranscriptBranch,
        agent: BoundAgent,
        invocation: Invocation,
        policy: TokenPolicy | None,
    ) -> None:
        attempt = branch.attempt
        super().__init__(_rules(policy, agent, attempt.services.framework.extensions_see_requests), [])
        self._branch = branch
        self._agent = agent
        self._invocation = invocation
        self._attempt = attempt
        self._model: Model = attempt.services.model_of(agent)
        self._compacts = policy is None or (policy.enabled and policy.compact)
        self._budget = TokenBudget(policy, agent, invocation, attempt) if policy and policy.enabled else None
        self._has_history = agent.declared.history == "session"
        of_session = attempt.session.summaries.get(agent.name) if self._has_history else None
        self._stored = (
            attempt.turn.summaries.get((agent.name, branch.name), of_session) if self._compacts else None
        )
        self._entries: list[Entry] = []
        """The entry of each message that is still sent."""
        self._history: Sequence[Entry] = ()
        self._start = self._stored.position if self._stored else 0
        self._complete: Complete = self._model.complete
        self._names_files = False
        self.summary = self._stored.text if self._stored else None
        self.learned_window = attempt.session.windows.get(self._model.name)

    async def ask(self, base: ModelRequest, complete: Complete) -> ModelReply:
        """Get the model's next reply. `base` has the instructions, tools and settings."""
        self._complete = complete
        self._history = await self._attempt.history(self._start) if self._has_history else ()
        entries = self._visible(self._history)
        if self._stored and self._stored.first_kept:
            at = next((at for at, entry in enumerate(entries) if entry.id == self._stored.first_kept), 0)
            entries = [entries[index] for index in kept_from([entry.message for entry in entries], at)]
        self._entries, self.messages = entries, [entry.message for entry in entries]
        if (declared := self._agent.declared).memory:
            self.messages = await with_memories(
                entries, self._branch, self._invocation, declared.memory_tokens
            )
        if not self._compacts:
            return await self.send(
                replace(base, messages=[*base.messages, *self.messages]), lambda whole: whole
            )
        self.messages = self._with_file_notes(self.messages)
        self._names_files = names_files(self.messages, self.summary)
        self.counted = self._latest_count()
        reply = await self.complete(self._model, base)
        if self.learned_window:
            self._attempt.session.windows[self._model.name] = self.learned_window
        return reply

    def readers(self) -> Readers:
        """Return the tools that read what the model is not sent."""
        window = self.window(self._model)
        return Readers(
            self._all_messages, self.page_tokens(window) if window else None, self._invocation.files
        )

    async def send(self, request: ModelRequest, shorten: Prepare) -> ModelReply:
        complete = self._budget.around(self._complete) if self._budget else self._complete
        return await call_model(self._invocation, self._model.name, request, complete, shorten)

    async def write_summary(self, old: Sequence[Message], as_request: Prepare) -> str:
        complete = self._budget.counting(self._model.complete) if self._budget else self._model.complete
        request = as_request(ModelRequest(messages=await self._after_hooks(old)))
        reply = await metered(self._invocation, self._model.name, request, complete)
        return "" if reply.incomplete in ("content_filter", "refusal") else reply.text

    def how_to_read_more(self, result: str, offset: int) -> str:
        return f'Read on, or search it, with {READ_RESULT.name}(id="{text_id(result)}", offset={offset}).'

    def with_readers(self, request: ModelRequest, *, has_long_results: bool) -> ModelRequest:
        """Each is offered only once it has something to read, so a short chat sends nothing more."""
        wanted = [SEARCH_CONVERSATION] * (self.summary is not None) + [READ_RESULT] * has_long_results
        wanted += [SHOW_FILE] * self._names_files
        added = [spec for spec in wanted if all(spec.name != own.name for own in request.tools)]
        return replace(request, tools=[*request.tools, *added]) if added else request

    def on_compacted(self, first_kept: int) -> None:
        kept = [self._entries[index] for index in kept_from(self.messages, first_kept)]
        first = self._entries[first_kept]
        ids = [entry.id for entry in self._history]
        skipped = ids.index(kept[0].id) if kept[0].id in ids else len(ids)
        summary = Summary(
            text=self.summary or "",
            position=self._start + skipped,
            first_kept=None if first is kept[0] else first.id,
        )
        self._entries = kept
        # A graph node's own work is private to its visit, and so is a summary that covers any of it.
        if self._has_history and (not first.branch or first is kept[0]):
            self._attempt.session.summaries[self._agent.name] = summary
        self._attempt.turn.append(
            Compacted(agent=self._agent.name, branch=self._branch.name, summary=summary)
        )

    def _visible(self, history: Sequence[Entry]) -> list[Entry]:
        branch = self._branch
        opening = [Entry(id="opening", message=branch.opening, branch=branch.name)] if branch.opening else []
        entries = [*branch.for_models(history), *opening, *branch.entries]
        # Strict providers refuse an empty assistant message.
        return [e for e in entries if e.message.text or e.message.tool_calls or e.message.role != "assistant"]

    def _latest_count(self) -> tuple[int, int] | None:
        """Find the latest reply whose request was built as the next one is, and that its provider counted."""
        since = self._stored.created_at if self._stored else 0
        for at in reversed(range(len(self._entries))):
            entry = self._entries[at]
            if entry.request_tokens and entry.author == self._agent.name:
                is_comparable = entry.branch == self._branch.name and entry.created_at > since
                return (at, entry.request_tokens) if is_comparable else None
        return None

    async def _all_messages(self) -> Sequence[Message]:
        history = await self._attempt.history() if self._has_history else ()
        return await self._after_hooks(
            self._with_file_notes([entry.message for entry in self._visible(history)])
        )

    def _with_file_notes(self, messages: list[Message]) -> list[Message]:
        return with_notes_for_files(messages, lambda: self.window(self._model))

    async def _after_hooks(self, messages: Sequence[Message]) -> Sequence[Message]:
        """Return the messages as the `model.before` hooks let this agent's model see them."""
        prepared = await before_model(self._invocation, self._model.name, ModelRequest(messages=messages))
        if isinstance(prepared, ModelReply):
            raise RunFailed("A model.before hook keeps these messages from the model")
        return [message for message in prepared.messages if message.role != "system"]


def _rules(policy: TokenPolicy | None, agent: BoundAgent, has_extensions: bool) -> CompactionRules:
    """A summary would bypass whatever an extension or a policy's own code keeps from the model."""
    reserve = reply_limit(agent, agent.settings)[1] or 0
    if policy is None:
        return CompactionRules(reserve=reserve, summarize=not has_extensions)
    return CompactionRules(
        window=policy.context_window,
        reserve=max(reserve, policy.reserve_output_tokens, policy.max_output_tokens or 0),
        compact_at=policy.compact_at,
        keep_share=policy.keep_share,
        tool_result_share=policy.tool_result_share,
        summarize=policy.summarize
        and not (has_extensions or policy.keep_recent_turns or policy.request_transform),
    )
