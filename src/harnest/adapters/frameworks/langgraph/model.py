"""The model port as a LangChain chat model, and a chat model behind the port."""

from collections.abc import AsyncIterator, Sequence
from copy import copy
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from pydantic import SkipValidation

from harnest.adapters.frameworks.langgraph import translation
from harnest.adapters.frameworks.langgraph.blocking import wait_for
from harnest.domain.models.messages import ModelReply, ModelRequest
from harnest.domain.models.native import with_native_rules
from harnest.domain.models.pieces import pieces
from harnest.domain.models.ports import Model, TextSink
from harnest.domain.runtime.turn.native_calls import called_by_framework

TOKEN_LIMITS = ("max_tokens", "max_output_tokens", "max_completion_tokens", "max_new_tokens")


class PortChatModel(BaseChatModel):
    port: SkipValidation[Model]

    @property
    def _llm_type(self) -> str:
        return "harnest"

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **settings: Any
    ) -> Runnable[Any, AIMessage]:
        if tool_choice:
            settings["tool_choice"] = _tool_choice(tool_choice)
        settings.pop("ls_structured_output_format", None)
        return self.bind(
            tools=translation.to_native_tools([*map(translation.from_native_tool, tools)]), **settings
        )

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **settings: Any
    ) -> ChatResult:
        return wait_for(self._agenerate(messages, stop, **settings))

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **settings: Any
    ) -> ChatResult:
        reply = await called_by_framework(self.port).complete(_request(messages, stop, settings))
        return ChatResult(generations=[ChatGeneration(message=translation.to_native_reply(reply))])

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **settings: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        async for piece in pieces(called_by_framework(self.port), _request(messages, stop, settings)):
            if isinstance(piece, str):
                chunk = AIMessageChunk(content=piece)
            else:
                whole = translation.to_native_reply(piece)
                chunk = AIMessageChunk(
                    content="",
                    tool_calls=whole.tool_calls,
                    additional_kwargs=whole.additional_kwargs,
                    usage_metadata=whole.usage_metadata,
                    response_metadata=whole.response_metadata,
                )
            yield ChatGenerationChunk(message=chunk)


def native_model(model: Model) -> BaseChatModel:
    return PortChatModel(port=model, name=model.name)


class LangChainModel:
    def __init__(self, native: BaseChatModel) -> None:
        self.native = native
        self.name = str(
            getattr(native, "model_name", None) or getattr(native, "model", None) or native.get_name()
        )
        self._with_rules = with_native_rules(self.name, self._send)

    async def complete(self, request: ModelRequest, on_text: TextSink | None = None) -> ModelReply:
        return await self._with_rules.complete(request, on_text)

    def settings(self, request: ModelRequest) -> dict[str, Any]:
        """Return a request's settings by the names that this chat model's class has for them."""
        settings = model_settings(request)
        fields = type(self.native).model_fields
        limit = next((name for name in TOKEN_LIMITS if name in fields), "max_tokens")
        if "max_tokens" in settings:
            settings[limit] = settings.pop("max_tokens")
        if "thinking_config" in settings and "thinking_budget" in fields:
            settings |= settings.pop("thinking_config")
        return settings

    async def _send(self, request: ModelRequest, on_text: TextSink | None) -> ModelReply:
        settings = self.settings(request)
        tools = translation.to_native_tools(request.tools)
        model = self.native.bind_tools(tools, **settings) if tools else self.native.bind(**settings)
        messages = [translation.to_native(message) for message in request.messages]
        if on_text is None:
            return translation.from_native_reply(await model.ainvoke(messages))
        chunks: list[Any] = []
        async for chunk in model.astream(messages):
            chunks.append(chunk)
            if chunk.text:
                on_text(str(chunk.text))
        return translation.from_native_reply(chunks[0] + chunks[1:] if len(chunks) > 1 else chunks[0])

    async def close(self) -> None:
        """LangChain's models have nothing to close."""


def model_settings(request: ModelRequest) -> dict[str, Any]:
    settings = dict(request.settings)
    if schema := request.output_schema:
        named = {"name": schema.get("title", "answer"), "schema": copy(schema)}
        settings["response_format"] = {"type": "json_schema", "json_schema": named}
    return settings


def _request(messages: list[BaseMessage], stop: list[str] | None, settings: dict[str, Any]) -> ModelRequest:
    tools = settings.pop("tools", ())
    schema = settings.pop("response_format", {}).get("json_schema", {}).get("schema")
    return ModelRequest(
        messages=[translation.from_native(message) for message in messages],
        tools=[translation.from_native_tool(tool) for tool in tools],
        output_schema=schema,
        settings=settings | {"stop": stop} if stop else settings,
    )


def _tool_choice(choice: Any) -> Any:
    if choice in ("any", True):
        return "required"
    named = isinstance(choice, str) and choice not in ("auto", "none", "required")
    return {"type": "function", "function": {"name": choice}} if named else choice
