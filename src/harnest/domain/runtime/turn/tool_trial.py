"""A turn in which a developer calls one tool in the model's place, to try it."""

from dataclasses import replace
from functools import partial
from typing import Any

from harnest.domain.authoring.graph import Event
from harnest.domain.authoring.invocation import inside
from harnest.domain.common.values import as_text, json_value
from harnest.domain.models.messages import Message, ToolCall, new_call_id
from harnest.domain.runtime.application.components import BoundAgent, BoundGraph, Component, walk
from harnest.domain.runtime.application.tools import Tool, ToolRefused
from harnest.domain.runtime.journal.items import EntryWritten, ResultSet
from harnest.domain.runtime.journal.record import CALLER_ONLY, Entry
from harnest.domain.runtime.turn.attempt import Attempt
from harnest.domain.runtime.turn.branch import ToolOutcome, TranscriptBranch
from harnest.domain.runtime.turn.invocation import Invocation
from harnest.domain.runtime.turn.journalled_call import JournalledCall
from harnest.domain.runtime.turn.tool_call import ToolFailed


def own_tools(component: Component) -> dict[str, Tool]:
    """Return an agent's tools other than its MCP servers', or the tools that are a graph's nodes."""
    if isinstance(component, BoundGraph):
        return {node.name: node for node in component.nodes.values() if isinstance(node, Tool)}
    return component.tools if isinstance(component, BoundAgent) else {}


class ToolTrial:
    """Makes the call that the turn's input names, as `{agent, tool, arguments}`.

    It takes the steps of a model's call. No agent hook runs, and no model sees it then or later.
    """

    def __init__(self, attempt: Attempt, invocation: Invocation) -> None:
        self._attempt, self._turn, self._outer = attempt, attempt.turn, invocation
        self._branch = TranscriptBranch(attempt=attempt, name=CALLER_ONLY)
        self._agent, self._name, self._arguments = map(self._turn.input.get, ("agent", "tool", "arguments"))

    async def run(self) -> None:
        call_id = await self._attempt.step("opening", self._announce)
        call, step = ToolCall(call_id, self._name, as_text(self._arguments)), f"tool:{call_id}"
        owners = [each for each in walk(self._attempt.services.root) if each.name == self._agent]
        found = [(owner, tool) for owner in owners if (tool := await self._tool_of(owner))]
        if not found:
            missing = ToolOutcome({"error": f"{self._agent} has no tool named {self._name!r}."})
            await self._attempt.step(step, partial(self._answer, call, missing))
            return
        owner, tool = found[0]
        invocation = self._outer.entering(owner)
        use = JournalledCall(self._attempt, step, invocation, tool, call_id, self._arguments)

        async def fits() -> bool:
            return use.fits()

        with inside(invocation):
            work = partial(self._make, call, use)
            await self._attempt.step(step, work, fits=fits, in_thread=tool.runs_in_thread)

    async def _tool_of(self, owner: Component) -> Tool | None:
        tool = own_tools(owner).get(self._name)
        if tool is None and isinstance(owner, BoundAgent):
            return (await self._attempt.services.tools_of(owner)).get(self._name)
        return tool

    async def _announce(self) -> str:
        call = ToolCall(new_call_id(), self._name, as_text(self._arguments))
        message = Message(role="assistant", tool_calls=(call,))
        items = await self._branch.call_items(Entry(message=message, author=self._agent, branch=CALLER_ONLY))
        self._turn.append(EntryWritten(replace(self._turn.user_entry(), branch=CALLER_ONLY)), *items)
        return call.id

    async def _make(self, call: ToolCall, use: JournalledCall) -> None:
        try:
            returned: Any = await use.make()
            outcome = ToolOutcome(json_value(returned.output if isinstance(returned, Event) else returned))
        except ToolRefused as refusal:
            outcome = ToolOutcome({"error": str(refusal)})
        except ToolFailed as failure:
            outcome = ToolOutcome(failure.outcome().result)  # The developer reads what a model would.
        await self._answer(call, outcome)

    async def _answer(self, call: ToolCall, outcome: ToolOutcome) -> None:
        _, items = await self._branch.result_items(self._agent, call, outcome)
        result, _ = self._outer.files.with_links(outcome.result)
        # A turn with no result has failed, but a tool may well return None.
        self._turn.append(*items, ResultSet("null" if result is None else result))
