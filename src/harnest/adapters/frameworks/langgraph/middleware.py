"""Authored LangChain middleware around the model and tool calls of a managed agent.

It runs inside the turn's steps, where its changes reach the transcript and a resumed turn does not repeat it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from langchain.agents import middleware as native
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
from langgraph.graph.message import add_messages
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import get_runtime

from harnest.adapters.frameworks.langgraph import translation
from harnest.adapters.frameworks.langgraph.blocking import wait_for
from harnest.adapters.frameworks.langgraph.model import LangChainModel, model_settings, native_model
from harnest.domain.common.calling import call_off_loop
from harnest.domain.common.values import as_text, json_value
from harnest.domain.models.messages import ModelReply, ModelRequest, ToolCall
from harnest.domain.models.ports import Model
from harnest.domain.runtime.application.tools import Tool
from harnest.domain.runtime.turn.agent_run import current_run
from harnest.domain.runtime.turn.tool_call import AroundTool, Execute

Handler = Callable[[Any], Awaitable[Any]]


class MiddlewareRun:
    """The middleware's own state lasts for one run of one agent."""

    def __init__(self, middleware: Sequence[AgentMiddleware]) -> None:
        self._middleware = middleware
        self._state: Any = {}

    async def around_model(self, request: ModelRequest, model: Model) -> ModelReply:
        system = "\n\n".join(message.text for message in request.messages if message.role == "system")
        first = not self._state
        given = [message for message in request.messages if message.role != "system"]
        history: Any = [translation.to_native(message) for message in given]
        self._state["messages"] = add_messages([], history)
        originals = {held.id: message for held, message in zip(self._state["messages"], given, strict=True)}
        if (not first or await self._hooks("before_agent")) and await self._hooks("before_model"):
            wrapped = native.ModelRequest(
                model=model.native if isinstance(model, LangChainModel) else native_model(model),
                messages=self._state["messages"],
                system_message=SystemMessage(system),
                tools=list(translation.to_native_tools(request.tools)),
                state=self._state,
                runtime=get_runtime(),
                model_settings=model.settings(request)
                if isinstance(model, LangChainModel)
                else model_settings(request),
            )
            response = await self._wrapped("wrap_model_call", _call_model)(wrapped)
            if isinstance(response, native.ExtendedModelResponse):
                response = response.model_response
            self._update({"messages": [response] if isinstance(response, AIMessage) else response.result})
            await self._hooks("after_model")
        if not self._reply().tool_calls:
            await self._hooks("after_agent")
        for held in self._state["messages"]:
            if (original := originals.get(held.id)) and original.text != held.text:
                current_run.get().branch.reword(original, str(held.text))
        return self._reply()

    def around_tool(self, call: ToolCall) -> AroundTool:
        async def around(tool: Tool, arguments: dict[str, Any], execute: Execute) -> Any:
            results: dict[str, Any] = {}

            async def handler(request: ToolCallRequest) -> ToolMessage:
                result = await execute(request.tool_call["args"])
                text = as_text(json_value(result))
                results[text] = result
                return ToolMessage(text, tool_call_id=call.id, name=tool.name)

            request = ToolCallRequest(
                tool_call={"id": call.id, "name": tool.name, "args": arguments, "type": "tool_call"},
                tool=None,
                state=self._state,
                runtime=get_runtime(),  # type: ignore[arg-type]
            )
            message = await self._wrapped("wrap_tool_call", handler)(request)
            return results.get(message.text, translation.tool_result(message))

        return around

    def _reply(self) -> ModelReply:
        """The last word, which middleware may have written or changed."""
        last = self._state["messages"][-1]
        return translation.from_native_reply(last) if isinstance(last, AIMessage) else ModelReply()

    async def _hooks(self, name: str) -> bool:
        """Run one kind of node hook. False if one of them jumped to the end."""
        for middleware in reversed(self._middleware) if name.startswith("after") else self._middleware:
            if hook := _own(middleware, f"a{name}") or _own(middleware, name):
                update = dict(await call_off_loop(hook, self._state, get_runtime()) or {})
                jump = update.pop("jump_to", None)
                self._update(update)
                if jump == "end":
                    return False
                if jump:
                    raise NotImplementedError(
                        f"{middleware.name} jumps to {jump!r}, which needs advanced mode"
                    )
        return True

    def _update(self, update: dict[str, Any]) -> None:
        self._state |= update | {
            "messages": add_messages(self._state["messages"], update.get("messages", []))
        }

    def _wrapped(self, name: str, handler: Handler) -> Handler:
        for middleware in reversed(self._middleware):
            if hook := _own(middleware, f"a{name}"):
                handler = partial(_apply, hook, handler)
            elif hook := _own(middleware, name):
                handler = partial(_apply_in_thread, hook, handler)
        return handler


def sees_requests(middleware: AgentMiddleware) -> bool:
    """Say whether it has a hook that runs before the model is called."""
    names = ("before_agent", "before_model", "wrap_model_call")
    return any(_own(middleware, name) or _own(middleware, f"a{name}") for name in names)


def _own(middleware: AgentMiddleware, name: str) -> Any:
    overridden = getattr(type(middleware), name) is not getattr(AgentMiddleware, name)
    return getattr(middleware, name) if overridden else None


async def _apply(hook: Any, handler: Handler, request: Any) -> Any:
    return await hook(request, handler)


async def _apply_in_thread(hook: Any, handler: Any, request: Any) -> Any:
    loop = asyncio.get_running_loop()
    return await call_off_loop(hook, request, lambda inner: wait_for(handler(inner), loop))


async def _call_model(request: Any) -> Any:
    model = request.model
    if request.tools:
        model = model.bind_tools(request.tools, tool_choice=request.tool_choice, **request.model_settings)
    else:
        model = model.bind(**request.model_settings)
    system = [request.system_message] if request.system_message else []
    return native.ModelResponse(result=[await model.ainvoke([*system, *request.messages])])
