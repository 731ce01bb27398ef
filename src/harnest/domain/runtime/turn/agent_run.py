"""One agent's share of a turn: the two steps, `ask` and `call`, that a framework alternates."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from harnest.domain.authoring.tokens import policy_in_force
from harnest.domain.common.errors import RunFailed, did_you_mean
from harnest.domain.common.values import call_arguments, json_value
from harnest.domain.models.messages import Message, ModelReply, ModelRequest, ToolCall
from harnest.domain.models.ports import Model, ModelError
from harnest.domain.runtime.application.components import BoundAgent
from harnest.domain.runtime.application.handoff import HANDOFF
from harnest.domain.runtime.application.tools import Tool, ToolRefused
from harnest.domain.runtime.journal.record import Entry
from harnest.domain.runtime.turn.branch import ToolOutcome, TranscriptBranch
from harnest.domain.runtime.turn.context_window import readers
from harnest.domain.runtime.turn.context_window.conversation import AgentConversation
from harnest.domain.runtime.turn.errors import ReplyIncomplete, StepStopped, ToolCallCutOff, ToolTimedOut
from harnest.domain.runtime.turn.invocation import Invocation
from harnest.domain.runtime.turn.journalled_call import JournalledCall
from harnest.domain.runtime.turn.output import ShownText
from harnest.domain.runtime.turn.tool_call import AroundTool, ToolFailed

AroundModel = Callable[[ModelRequest, Model], Awaitable[ModelReply]]
"""A framework's plugins or middleware, around the model itself."""

OUTSIDE_A_TURN = "A managed agent runs only in a Harnest turn. In a test, use the `smoke` fixture."
CUT_OFF = (
    "Your reply reached its length limit in the middle of this call, so the call was not made. "
    "Make it again with shorter arguments."
)

current_run: ContextVar["AgentRun"] = ContextVar("agent_run")


class AgentRun:
    """One agent's model calls and tool calls, from when it gets the conversation until it is done."""

    def __init__(
        self, branch: TranscriptBranch, agent: BoundAgent, invocation: Invocation, asked: int
    ) -> None:
        self.agent = agent
        self.invocation = invocation
        self.asked = asked
        """Model calls in this branch so far, earlier agents' included."""
        self.reply: Message | None = None
        self.handoff: str | None = None
        self.branch = branch
        self._attempt = branch.attempt
        self._turn = branch.attempt.turn
        self._cut_off: ToolCall | None = None

    @property
    def over(self) -> bool:
        """Whether the agent has answered, or has handed the conversation on."""
        return self.handoff is not None or (self.reply is not None and not self.reply.tool_calls)

    async def ask(self, around: AroundModel | None = None) -> Message:
        """Get the model's next reply. The request comes from the transcript, whatever the framework holds."""
        self.asked += 1
        step = f"model:{self.branch.name}:{self.asked}"
        entry = self._turn.entries_by_id[await self._attempt.step(step, partial(self._ask, around))]
        if entry.incomplete:
            async with self._attempt.hide_errors_from_framework():
                self._note_incomplete(entry)
        self.reply = entry.message
        return self.reply

    async def call(self, call: ToolCall, around: AroundTool | None = None) -> Message:
        """Answer one of the reply's calls. A failure is a result too."""
        step, tool = f"tool:{call.id}", self.agent.tools.get(call.name)
        done = await self._attempt.step(
            step,
            partial(self._call, step, call, around),
            fits=partial(self._fits, step, call),
            in_thread=bool(tool and tool.runs_in_thread),
        )
        self.handoff = self.handoff or done.get("handoff")
        return self._turn.entries_by_id[done["entry"]].message

    async def follow_journal(self) -> None:
        """Take the steps as a framework would, for an attempt that only checks them."""
        while not self.over:
            has_stopped = False
            for call in (await self.ask()).tool_calls:
                try:
                    await self.call(call)
                except StepStopped:
                    has_stopped = True
            if has_stopped:
                raise StepStopped

    async def _ask(self, around: AroundModel | None) -> str:
        agent, output = self.agent, self._attempt.output
        if self.asked > (limit := agent.declared.max_model_calls):
            raise RunFailed(
                f"Agent {agent.name!r} made {limit} model calls in one turn without answering. "
                "If its work needs more, raise Agent(max_model_calls=...)."
            )
        await self._attempt.commit_results()
        model = self._attempt.services.model_of(agent)
        base = ModelRequest(
            messages=[Message(role="system", text=agent.instruction)],
            tools=[tool.spec for tool in self._offered(await self._tools())],
            output_schema=agent.output_json_schema,
            settings=agent.settings,
        )
        shown = ShownText()

        async def complete(request: ModelRequest) -> ModelReply:
            if around:
                return await around(request, model)
            if not (output.live and self._streams(request)):
                return await model.complete(request)
            try:
                async with output.streaming(agent.name, shown) as on_text:
                    return await model.complete(request, on_text)
            except ModelError as error:
                if shown.pieces and error.reason == "context_overflow":  # Another try would repeat the text.
                    raise ModelError(str(error)) from error
                raise

        reply = await self._conversation().ask(base, complete)
        shows_text = self._shows_text(narration=bool(reply.tool_calls))
        self._turn.append(*await self.branch.reply_items(agent.name, reply, shown, shows_text=shows_text))
        return shown.entry_id

    def _conversation(self) -> AgentConversation:
        policy = policy_in_force(self.agent.declared.token_policy, self.agent.name)
        return AgentConversation(self.branch, self.agent, self.invocation, policy)

    def _note_incomplete(self, entry: Entry) -> None:
        """A tool call that was cut off is explained to the model once. Any other such reply ends the turn."""
        calls = entry.message.tool_calls
        if entry.incomplete and not (calls and entry.incomplete == "length"):
            raise ReplyIncomplete(entry.incomplete)
        if self._cut_off:
            raise ToolCallCutOff(
                f"Agent {self.agent.name!r} twice reached the model's length limit while it wrote a call to "
                f"{calls[-1].name}. Raise max_tokens, or let the tool take shorter arguments."
            )
        self._cut_off = calls[-1]

    def _streams(self, request: ModelRequest) -> bool:
        """Only a reply's end tells an answer from narration, so text that may stay hidden is not streamed."""
        if self.branch.answers_user and self._attempt.output.policy.subagent_messages is None:
            return True
        return self._shows_text(narration=bool(request.tools))

    def _shows_text(self, *, narration: bool) -> bool:
        if self._attempt.output.policy.subagent_messages:
            return True
        return self.invocation.is_root if narration else self.branch.answers_user

    async def _call(self, step: str, call: ToolCall, around: AroundTool | None) -> dict[str, Any]:
        handoff = None
        try:
            use = await self._use(step, call)
            is_reader = use.tool.spec in readers.SPECS
            outcome = ToolOutcome(
                json_value(await use.make(around)), readers.PUBLIC_RESULT if is_reader else None
            )
            if call.name == HANDOFF and use.ran_with:
                handoff = use.ran_with["agent_name"]
        except ToolRefused as refusal:
            outcome = ToolOutcome({"error": str(refusal)})
        except ToolFailed as failure:
            outcome = failure.outcome()
        except ToolTimedOut as timeout:
            if not use.tool.idempotent:  # The model might well make the call again.
                raise
            outcome = ToolOutcome({"outcome": "unknown", "detail": f"{timeout} It is safe to call again."})
        entry, items = await self.branch.result_items(self.agent.name, call, outcome)
        self._turn.append(*items)
        return {"entry": entry.id, "handoff": handoff}

    async def _fits(self, step: str, call: ToolCall) -> bool:
        try:
            return (await self._use(step, call)).fits()
        except ToolRefused:
            return False

    async def _use(self, step: str, call: ToolCall) -> JournalledCall:
        """Raises `ToolRefused` if the model wrote a call that cannot be made."""
        if call == self._cut_off:
            raise ToolRefused(CUT_OFF)
        tools = await self._tools()
        if call.name in readers.NAMES and call.name not in tools:
            tools = {call.name: self._conversation().readers().tool(call.name)}
        if call.name not in tools:
            names = [tool.name for tool in self._offered(tools)]
            hint = did_you_mean(call.name, names) or f"The tools are: {', '.join(names) or 'none'}."
            raise ToolRefused(f"There is no tool named {call.name!r}. {hint}")
        if (arguments := call_arguments(call.arguments)) is None:
            raise ToolRefused("The arguments must be one JSON object.")
        return JournalledCall(self._attempt, step, self.invocation, tools[call.name], call.id, arguments)

    def _offered(self, tools: dict[str, Tool]) -> list[Tool]:
        return [tool for tool in tools.values() if tool.is_open_to(self.invocation.principal)]

    async def _tools(self) -> dict[str, Tool]:
        return await self._attempt.services.tools_of(self.agent)
