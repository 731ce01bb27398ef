"""A managed agent as a custom ADK agent. ADK's runner runs it; the turn does each step."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

from google.adk.agents.base_agent import BaseAgent
from google.adk.agents.context import Context
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.llm_agent import LlmAgent
from google.adk.agents.run_config import RunConfig
from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools.base_tool import BaseTool
from pydantic import SkipValidation

from harnest.adapters.frameworks.adk import translation
from harnest.adapters.frameworks.adk.plugins import AuthoredPlugins
from harnest.adapters.frameworks.adk.running import SessionRunner, app_of
from harnest.domain.common.values import json_value
from harnest.domain.models.messages import Message, ModelReply
from harnest.domain.runtime.application.components import BoundAgent
from harnest.domain.runtime.turn.agent_run import OUTSIDE_A_TURN, AgentRun, current_run


class AdkAgent:
    def __init__(self, agent: BoundAgent, plugins: Sequence[BasePlugin]) -> None:
        self._agent = agent
        self._has_plugins = bool(plugins)
        # The turn writes each request, so an `LlmAgent` would only prepare ones that nobody sends.
        steps = _Steps(name=agent.name, plugins=AuthoredPlugins(plugins) if plugins else None)
        self._runner = SessionRunner(app_of(steps, agent.name, plugins))
        self._config = RunConfig()

    @cached_property
    def native(self) -> LlmAgent:
        """The agent as ADK's own tools would show it. It is only for inspection."""
        agent, model = self._agent, self._agent.declared.model
        return LlmAgent(
            name=agent.name,
            description=agent.description,
            instruction=agent.instruction,
            model=model
            if isinstance(model, str | BaseLlm)
            else _TurnsModel(model=getattr(model, "name", "custom")),
            tools=[
                BaseTool(name=tool.name, description=tool.spec.description) for tool in agent.tools.values()
            ],
            sub_agents=[
                native.clone() if native.parent_agent else native
                for subagent in agent.subagents.values()
                if isinstance(native := subagent.target.native, BaseAgent)
            ],
        )

    async def run(self, run: AgentRun) -> None:
        state = run.branch.attempt.session.state
        session = self._runner.session(run.invocation, state=deepcopy(state) if self._has_plugins else {})
        opening = translation.to_content(Message(role="user", text=run.branch.user_text))
        async for event in self._runner.events(session, opening, self._config):
            if event.actions.state_delta:
                state.update(json_value(event.actions.state_delta))
            last = event
        if not run.over:  # A plugin answered before the agent could.
            await run.ask(_replying(translation.from_native_response(last)))


class _Steps(BaseAgent):
    """Alternates between the model and the tools that it asks for.

    Plugins' model and tool callbacks run inside a step, where their changes reach the transcript and a
    resumed turn does not repeat them.
    """

    plugins: SkipValidation[AuthoredPlugins | None]

    async def _run_async_impl(self, ctx: InvocationContext) -> AsyncGenerator[Event, None]:
        run = current_run.get()
        if not self.plugins:  # Nobody would read an event, and the transcript has each step.
            while not run.over:
                if calls := (await run.ask()).tool_calls:
                    await asyncio.gather(*map(run.call, calls))
            return
        while not (run.over or ctx.end_invocation):
            actions = EventActions()
            reply = await run.ask(self.plugins.around_model(Context(ctx, event_actions=actions)))
            yield self._event(ctx, [reply], actions)
            if reply.tool_calls:
                actions = EventActions()
                contexts = [
                    Context(ctx, event_actions=actions, function_call_id=call.id) for call in reply.tool_calls
                ]
                arounds = map(self.plugins.around_tool, contexts)
                results = await asyncio.gather(*map(run.call, reply.tool_calls, arounds))
                yield self._event(ctx, results, actions)
                if actions.skip_summarization:
                    return

    def _event(self, ctx: InvocationContext, messages: Sequence[Message], actions: EventActions) -> Event:
        content = translation.to_one_content(messages)
        return Event(invocation_id=ctx.invocation_id, author=self.name, content=content, actions=actions)


class _TurnsModel(BaseLlm):
    """Names the model of the agent that is only for inspection."""

    def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        raise RuntimeError(OUTSIDE_A_TURN)


def _replying(reply: ModelReply) -> Any:
    async def around(request: object, model: object) -> ModelReply:
        return reply

    return around
