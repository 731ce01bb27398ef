"""A plugin that passes the model and tool calls of an author's own ADK agents through Harnest's steps."""

from collections.abc import Hashable
from typing import Any

from google.adk.agents.context import Context
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.genai import types

from harnest.adapters.frameworks.adk import translation
from harnest.adapters.frameworks.adk.model import PortLlm
from harnest.domain.authoring import lifecycle
from harnest.domain.common.calling import call_inline
from harnest.domain.common.secrets import without_secrets_in
from harnest.domain.common.values import json_value
from harnest.domain.models.messages import ModelReply
from harnest.domain.runtime.application.tools import Tool, ToolForbidden
from harnest.domain.runtime.turn.errors import SpendLimitReached, StepStopped
from harnest.domain.runtime.turn.model_call import after_model
from harnest.domain.runtime.turn.native_calls import current_calls, lazy_request
from harnest.domain.runtime.turn.stubs import stub_for
from harnest.domain.runtime.turn.tool_call import ToolFailed, ToolUse, native_tool

FLOW_TOOLS = ("transfer_to_agent", "exit_loop", "set_model_response")
"""ADK's own tools that only steer a run."""


class HookPlugin(BasePlugin):
    def __init__(self) -> None:
        super().__init__("harnest")

    async def before_model_callback(
        self, *, callback_context: Context, llm_request: LlmRequest
    ) -> LlmResponse | None:
        calls, name = current_calls.get(), llm_request.model or ""
        request = lazy_request(lambda: translation.from_native_request(llm_request).messages)
        try:
            prepared = await calls.before_model(name, request)
        except SpendLimitReached as reached:  # ADK would wrap an exception in one of its own.
            raise StepStopped(reached) from None
        if isinstance(prepared, ModelReply):
            return translation.to_native_response(prepared)
        if prepared is not request:
            translation.fill_messages(llm_request, prepared.messages)
        agent = callback_context._invocation_context.agent
        if not isinstance(getattr(agent, "canonical_model", None), PortLlm):
            calls.invocation.services.allow_foreign_model(name)
        calls.model_started(_model_call(callback_context), callback_context.agent_name, name, prepared)
        return None

    async def after_model_callback(self, *, callback_context: Context, llm_response: LlmResponse) -> None:
        """Change the reply in place, so that the author's own callbacks still run."""
        if llm_response.partial:
            return
        calls, reply = current_calls.get(), translation.from_native_response(llm_response)
        calls.model_replied(_model_call(callback_context), reply)
        if llm_response.content and (final := await after_model(calls.invocation, reply)) is not reply:
            others = [part for part in llm_response.content.parts or () if part.text is None]
            llm_response.content.parts = [types.Part(text=final.text), *others]

    async def on_model_error_callback(
        self, *, callback_context: Context, error: Exception, **call: Any
    ) -> None:
        calls = current_calls.get()
        calls.model_failed(_model_call(callback_context), error)
        await calls.invocation.observe(lifecycle.model.on_error, error)

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context
    ) -> dict[str, Any] | None:
        calls, call_id = current_calls.get(), tool_context.function_call_id
        use = ToolUse(calls.invocation, _described(tool))
        try:
            use.require_permission()
        except ToolForbidden as refusal:
            raise StepStopped(refusal) from None
        decision = await use.before(tool_args)
        if decision.finished:
            return as_object(decision.value)
        tool_args.clear()
        tool_args.update(decision.value)
        calls.tool_started(id(tool_context), tool_context.agent_name, tool.name, call_id, tool_args)
        if tool.name in FLOW_TOOLS:
            return None
        if stub := stub_for(tool.name):
            try:
                return as_object(await call_inline(stub, json_value(tool_args)))
            except Exception as error:
                calls.tool_ended(id(tool_context), error=error)
                failed = ToolFailed(tool.name)
                failed.__cause__ = error
                return as_object(failed.outcome().result)
        await calls.commit()
        return None

    async def after_tool_callback(
        self, *, tool: BaseTool, tool_context: Context, result: Any, **call: Any
    ) -> dict[str, Any] | None:
        calls = current_calls.get()
        if tool_context.actions.requested_tool_confirmations:
            calls.tool_not_run(id(tool_context))
            return None
        if tool_context.function_call_id in calls.raised and isinstance(result, dict):
            # It is changed in place, so that the author's own callbacks still run.
            result.update(without_secrets_in(result))
        calls.tool_ended(id(tool_context), result)
        if tool.is_long_running and not result:
            return None  # The call waits for the caller. The hooks see the result that follows.
        final = await ToolUse(calls.invocation, _described(tool)).after(result)
        return None if final is result else as_object(final)

    async def on_tool_error_callback(
        self, *, tool: BaseTool, tool_context: Context, error: Exception, **call: Any
    ) -> None:
        calls = current_calls.get()
        calls.tool_ended(id(tool_context), error=error)
        await ToolUse(calls.invocation, _described(tool)).observe(lifecycle.tool.on_error, error)


def as_object(result: Any) -> dict[str, Any]:
    return result if isinstance(result, dict) else {"result": result}


def _described(tool: BaseTool) -> Tool:
    return native_tool(tool.name, getattr(tool, "func", None), has_effects=tool.name not in FLOW_TOOLS)


def _model_call(context: Context) -> Hashable:
    """Name a model call. An agent makes one at a time in each branch."""
    return context.invocation_id, context._invocation_context.branch, context.agent_name
