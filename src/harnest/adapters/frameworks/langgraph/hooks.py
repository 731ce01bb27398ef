"""Callbacks that pass the model and tool calls of an author's own graph through Harnest's steps.

A callback can watch a call and stop it, but not change it. A hook that tries fails the turn: ignoring it
would let through what it meant to keep out. The callbacks are plain methods, since LangChain swallows the
errors of async ones around a plain tool or node.
"""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, TypeVar
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import LLMResult
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp

from harnest.adapters.frameworks.langgraph import translation
from harnest.adapters.frameworks.langgraph.blocking import runs_on, wait_for
from harnest.adapters.frameworks.langgraph.graph_tools import IS_STUB
from harnest.domain.authoring import lifecycle
from harnest.domain.common.errors import RunFailed
from harnest.domain.common.secrets import without_secrets, without_secrets_in
from harnest.domain.runtime.turn.model_call import after_model
from harnest.domain.runtime.turn.native_calls import NativeCalls, lazy_request
from harnest.domain.runtime.turn.stubs import stub_for
from harnest.domain.runtime.turn.tool_call import ToolUse, native_tool

Result = TypeVar("Result")


def hook_callbacks(
    calls: NativeCalls, agent: str, tools: Mapping[str, BaseTool]
) -> list[BaseCallbackHandler]:
    return [
        _ModelCallbacks(calls, agent),
        _ToolCallbacks(calls, agent, tools),
        _CommitBeforeTool(calls, agent),
    ]


class _Callbacks(BaseCallbackHandler):
    """LangChain may call these from any thread, or on the turn's loop while a node blocks it."""

    raise_error = True
    ignore_chain = ignore_retriever = ignore_retry = ignore_custom_event = True

    def __init__(self, calls: NativeCalls, agent: str) -> None:
        self._calls = calls
        self._agent = agent
        self._invocation = calls.invocation
        self._loop = asyncio.get_running_loop()

    def _wait(self, work: Coroutine[Any, Any, Result]) -> Result:
        return wait_for(work, self._loop)

    def _journal(self, write: Callable[..., None], *arguments: Any) -> None:
        if runs_on(self._loop):
            write(*arguments)
        else:
            self._loop.call_soon_threadsafe(write, *arguments, context=contextvars.copy_context())


class _ModelCallbacks(_Callbacks):
    ignore_agent = True

    def __init__(self, calls: NativeCalls, agent: str) -> None:
        super().__init__(calls, agent)
        self.run_inline = not calls.can_stop_model_calls  # With nothing to wait for, they need no thread.

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], *, run_id: UUID, **call: Any
    ) -> None:
        if raised := self._calls.raised:  # Whatever caught an exception has worded it by now.
            for message in messages[0]:
                if isinstance(message, ToolMessage) and message.tool_call_id in raised:
                    message.content = without_secrets_in(message.content)
        name = (call.get("metadata") or {}).get("ls_model_name") or serialized.get("name", "")
        request = lazy_request(lambda: [translation.from_native(message) for message in messages[0]])
        if (call.get("invocation_params") or {}).get("_type") != "harnest":
            self._invocation.services.allow_foreign_model(name)
        if not self.run_inline:
            before = self._calls.before_blocking_model if runs_on(self._loop) else self._calls.before_model
            _require(self._wait(before(name, request)) is request, "model.before")
        self._journal(self._calls.model_started, run_id, self._agent, name, request)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **call: Any) -> None:
        if isinstance(message := getattr(response.generations[0][0], "message", None), AIMessage):
            reply = translation.from_native_reply(message)
            self._journal(self._calls.model_replied, run_id, reply)
            if not self.run_inline:
                _require(self._wait(after_model(self._invocation, reply)) is reply, "model.after")

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **call: Any) -> None:
        if isinstance(error, Exception):
            self._journal(self._calls.model_failed, run_id, error)
            if not self.run_inline:
                self._wait(self._invocation.observe(lifecycle.model.on_error, error))


class _ToolCallbacks(_Callbacks):
    ignore_llm = ignore_chat_model = True

    def __init__(self, calls: NativeCalls, agent: str, tools: Mapping[str, BaseTool]) -> None:
        super().__init__(calls, agent)
        self._tools = tools
        self._uses: dict[UUID, ToolUse] = {}
        self.run_inline = not any(self._invocation.hooks[role] for role in vars(lifecycle.tool).values())

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **call: Any) -> None:
        name, arguments = serialized["name"], call.get("inputs") or {}
        if stub_for(name) and not (call.get("metadata") or {}).get(IS_STUB):
            raise RunFailed(f"{name} cannot be stubbed, since the graph calls it outside a ToolNode")
        known = self._tools.get(name)
        tool = native_tool(name, getattr(known, "coroutine", None) or getattr(known, "func", None))
        use = self._uses[run_id] = ToolUse(self._invocation, tool)
        use.require_permission()
        if not self.run_inline:
            decision = self._wait(use.before(arguments))
            _require(not decision.finished and decision.value == arguments, "tool.before")
        self._journal(
            self._calls.tool_started, run_id, self._agent, name, call.get("tool_call_id"), arguments
        )
        if not runs_on(self._loop):
            self._wait(self._calls.commit())

    def on_tool_end(self, output: Any, *, run_id: UUID, **call: Any) -> None:
        if isinstance(output, ToolMessage) and output.status == "error":  # The tool has caught its own.
            output.content = without_secrets_in(output.content)
            self._calls.raised[output.tool_call_id] = "ToolException"
        result = translation.tool_result(output) if isinstance(output, ToolMessage) else output
        self._journal(self._calls.tool_ended, run_id, result)
        use = self._uses.pop(run_id)
        if self._invocation.hooks[lifecycle.tool.after]:
            _require(self._wait(use.after(result)) == result, "tool.after")

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **call: Any) -> None:
        use = self._uses.pop(run_id)
        if isinstance(error, GraphBubbleUp):  # An interrupt is no failure.
            self._journal(self._calls.tool_ended, run_id)
        elif not isinstance(error, asyncio.CancelledError):
            # A node that catches it may put its text anywhere, and the framework's own API shows that.
            error.args = tuple(
                without_secrets(each) if isinstance(each, str) else each for each in error.args
            )
            self._journal(self._calls.tool_ended, run_id, None, error)
            if not self.run_inline:
                self._wait(use.observe(lifecycle.tool.on_error, error))


class _CommitBeforeTool(_Callbacks):
    """Puts an async tool's start on disk, which a plain callback on the loop cannot wait for."""

    run_inline = ignore_llm = ignore_chat_model = True

    @property
    def ignore_agent(self) -> bool:
        return not runs_on(self._loop)

    async def on_tool_start(self, *arguments: Any, **call: Any) -> None:
        if runs_on(self._loop):  # Otherwise a plain call blocks that loop, and this runs on another.
            await self._calls.commit()


def _require(unchanged: bool, role: str) -> None:
    if not unchanged:
        raise RunFailed(
            f"A {role} hook changed a call in a native LangGraph graph, where hooks only watch or raise. "
            "Use LangChain middleware in the graph itself."
        )
