"""One tool call: its hooks, its span, and what the model hears when it fails."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from harnest.domain.assets.errors import AssetStoreError
from harnest.domain.authoring import lifecycle
from harnest.domain.authoring.approval import ApprovalDenied, ApprovalExpired
from harnest.domain.authoring.hooks import HookDecision, MCPToolCallRequest, ToolCallRequest
from harnest.domain.authoring.tool import tool_declaration
from harnest.domain.common.calling import call_inline
from harnest.domain.common.errors import RunFailed
from harnest.domain.common.secrets import without_secrets
from harnest.domain.common.text import well_formed
from harnest.domain.common.values import json_value, storable
from harnest.domain.models.messages import ToolSpec
from harnest.domain.runtime.application.hooks import Hooks
from harnest.domain.runtime.application.tools import Tool, ToolForbidden, ToolRefused
from harnest.domain.runtime.turn.attempt import is_cancellation
from harnest.domain.runtime.turn.branch import ToolOutcome
from harnest.domain.runtime.turn.errors import ToolTimedOut
from harnest.domain.runtime.turn.invocation import Invocation
from harnest.domain.runtime.turn.stubs import stub_for

Execute = Callable[[dict[str, Any]], Awaitable[Any]]
AroundTool = Callable[[Tool, dict[str, Any], Execute], Awaitable[Any]]
"""A framework's plugins or middleware, around a tool's own code."""

logger = logging.getLogger("harnest.tools")


class ToolFailed(RunFailed):
    """The tool's own code failed, as opposed to a hook. Its cause is the real error."""

    def outcome(self) -> ToolOutcome:
        error = self.__cause__
        kind = type(error).__name__
        return failed_outcome(kind, {"error": well_formed(without_secrets(f"{kind}: {error}"))})


def failed_outcome(kind: str, for_model: Any) -> ToolOutcome:
    """An exception's text may hold anything. The model needs it to recover; remote callers do not."""
    return ToolOutcome(for_model, {"error": f"The tool failed ({kind})."})


class ToolUse:
    """The hooks around one call of a tool, and the call itself."""

    def __init__(self, invocation: Invocation, tool: Tool, call_id: str | None = None) -> None:
        self._invocation = invocation
        self.tool = tool
        self._call_id = call_id
        self._stub = stub_for(tool.name, tool)
        self._hooks = invocation.hooks
        self.ran_with: dict[str, Any] | None = None
        """The final arguments, once the tool's own code has succeeded."""

    async def directly(self, arguments: Mapping[str, Any]) -> Any:
        """Make the call for authored code, which gets the tool's own exception."""
        self.require_permission()
        if (decision := await self.before(arguments)).finished:
            return await self._after_hooks(decision.value)
        if (policy := self.tool.approval) and not self._stub:
            shown = json_value(decision.value)
            await self._invocation.approve(
                self.tool.action, policy.question(shown), shown, policy.timeout_seconds, policy.permission
            )
        try:
            return await self._after_hooks(await self.execute(decision.value))
        except ToolFailed as failure:
            raise failure.__cause__ or failure from None

    def require_permission(self) -> None:
        if not self.tool.is_open_to(self._invocation.principal):
            raise ToolForbidden(f"The user does not have the permission to use {self.tool.name}.")

    async def before(self, arguments: Mapping[str, Any]) -> HookDecision:
        """Return the arguments to call with, or a hook's result. Hooks see values that are checked."""
        return await self._before(self.tool.parse((), arguments), self._hooks)

    async def _before(self, arguments: dict[str, Any], hooks: Hooks) -> HookDecision:
        tool = self.tool
        if hooks[role := lifecycle.tool.before]:
            request = ToolCallRequest(tool.name, (), dict(arguments))
            decision = await hooks.chain(role, self._context(role), request, ToolCallRequest)
            if decision.finished:
                return decision
            if decision.value.args or decision.value.kwargs != arguments:
                arguments = tool.parse(tuple(decision.value.args), decision.value.kwargs)
        if tool.remote and hooks[role := lifecycle.mcp.before]:
            remote = MCPToolCallRequest(dict(arguments))
            decision = await hooks.chain(role, self._context(role), remote, MCPToolCallRequest)
            return decision if decision.finished else HookDecision(False, dict(decision.value.arguments))
        return HookDecision(False, arguments)

    async def execute(self, arguments: dict[str, Any], around: AroundTool | None = None) -> Any:
        tool, invocation = self.tool, self._invocation
        watched = {"agent": invocation.agent_name, "call_id": self._call_id, "arguments": arguments}
        try:
            with invocation.services.tracer.span("tool", tool.name, **watched) as span:
                running = around(tool, arguments, self._run) if around else self._run(arguments)
                result = await (self._in_time(running) if tool.timeout_seconds else running)
                span.set(result=result)
        except (ApprovalDenied, ApprovalExpired, ToolRefused, ToolTimedOut):
            raise
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if is_cancellation(error):
                raise
            logger.warning("tool.failed", exc_info=error, extra={"attributes": {"tool": tool.name}})
            return await self._failed(error)
        return result

    async def after(self, result: Any) -> Any:
        """Return what the hooks leave of a result, with references in place of the files in it."""
        result = await self._after_hooks(result)
        hidden = not self._invocation.services.output_policy.tool_activity
        try:
            return await self._invocation.files.with_references(result, hidden=hidden)
        except AssetStoreError as error:
            logger.warning("tool.failed", exc_info=error, extra={"attributes": {"tool": self.tool.name}})
            await self.observe(lifecycle.tool.on_error, error)
            raise ToolFailed(self.tool.name) from error

    async def _after_hooks(self, result: Any) -> Any:
        if self.tool.remote:
            result = (await self._chain(lifecycle.mcp.after, result)).value
        return (await self._chain(lifecycle.tool.after, result)).value

    async def _in_time(self, running: Awaitable[Any]) -> Any:
        try:
            async with asyncio.timeout(self.tool.timeout_seconds) as limit:
                return await running
        except TimeoutError:
            if not limit.expired():  # The tool's own, which is an ordinary failure.
                raise
        raise ToolTimedOut(
            f"{self.tool.name} did not answer within {self.tool.timeout_seconds:g} seconds, "
            "so its outcome is unknown."
        )

    async def _run(self, arguments: dict[str, Any]) -> Any:
        if self._stub:
            result = await call_inline(self._stub, json_value(arguments))
            result = storable(
                schema.model_validate(result) if (schema := self.tool.output_schema) else result
            )
        else:
            result = await self.tool.run(arguments)
        self.ran_with = arguments
        return result

    async def _failed(self, error: BaseException) -> Any:
        if self.tool.remote and (decision := await self.observe(lifecycle.mcp.on_error, error)):
            return decision.value
        await self.observe(lifecycle.tool.on_error, error)
        raise ToolFailed(self.tool.name) from error

    async def _chain(self, role: lifecycle.Role, value: Any) -> HookDecision:
        if not self._hooks[role]:
            return HookDecision(False, value)
        return await self._hooks.chain(role, self._context(role), value)

    async def observe(self, role: lifecycle.Role, error: BaseException) -> HookDecision | None:
        return await self._hooks.observe(role, self._context(role), error)

    def _context(self, role: lifecycle.Role) -> object:
        remote = self.tool.remote
        name = remote.tool if remote and role.capability == "lifecycle.mcp" else self.tool.name
        return self._invocation.hook_context(tool_name=name, client_name=remote.client if remote else None)


def native_tool(name: str, function: object = None, *, has_effects: bool = True) -> Tool:
    """Describe a tool that a framework's own agent runs itself, with its function's permission."""
    declared = tool_declaration(function)
    return Tool(
        spec=ToolSpec(name=name, description="", parameters={}),
        run=_never,
        permissions=frozenset([declared.permission] if declared and declared.permission else []),
        has_effects=has_effects,
    )


async def _never(arguments: dict[str, Any]) -> None:
    raise AssertionError("the framework runs this tool")
