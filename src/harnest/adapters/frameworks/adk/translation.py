"""Between the model port's requests and replies and ADK's."""

import base64
import json
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from pydantic import BaseModel

from harnest.domain.common.values import as_text, call_arguments, json_object, json_value
from harnest.domain.conversation.attachments import content_of, is_inline
from harnest.domain.models.messages import (
    Attachment,
    Message,
    ModelReply,
    ModelRequest,
    ToolCall,
    ToolSpec,
    Usage,
    new_call_id,
)
from harnest.domain.models.profiles import UNSIGNED_CALL, checks_signatures
from harnest.domain.models.replies import finish_reason
from harnest.domain.models.structured import OutputSchema
from harnest.domain.runtime.loading.generation import PORT_NAMES, generation_settings

SIGNATURES = "gemini_thought_signatures"
CARRIED = b"harnest:"
"""Marks a signature that holds a reply's `provider_data`, so that ADK's own history brings it back."""
FINISH_REASONS = {
    "length": types.FinishReason.MAX_TOKENS,
    "content_filter": types.FinishReason.SAFETY,
    "refusal": types.FinishReason.SAFETY,
}
SETTINGS = {"thinking_config", *PORT_NAMES} | {
    "temperature",
    "top_p",
    "top_k",
    "seed",
    "presence_penalty",
    "frequency_penalty",
}
ADK_NAMES = {port: adk for adk, port in PORT_NAMES.items()}


def to_content(message: Message) -> types.Content:
    if call := message.answers:
        response = types.FunctionResponse(id=call.id, name=call.name, response=as_response(message.text))
        return types.Content(role="user", parts=[types.Part(function_response=response)])
    signatures = (message.provider_data or {}).get(SIGNATURES, {})
    has_more = message.tool_calls or message.attachments
    parts = [types.Part(text=message.text)] if message.text or not has_more else []
    parts += map(_attachment_part, message.attachments)
    for call in message.tool_calls:
        function_call = types.FunctionCall(
            id=call.id, name=call.name, args=call_arguments(call.arguments) or {}
        )
        signature = base64.b64decode(signatures[call.id]) if call.id in signatures else None
        parts.append(types.Part(function_call=function_call, thought_signature=signature))
    return types.Content(role="model" if message.role == "assistant" else "user", parts=parts)


def to_one_content(messages: Sequence[Message]) -> types.Content:
    """Join messages of one role, as ADK does with the results of one reply's calls."""
    contents = [*map(to_content, messages)]
    return types.Content(role=contents[0].role, parts=[part for each in contents for part in _parts(each)])


def fill_messages(native: LlmRequest, messages: Sequence[Message]) -> None:
    native.config.system_instruction = "\n\n".join(m.text for m in messages if m.role == "system") or None
    native.contents = []
    for role, run in groupby(messages, lambda message: message.role):
        if role == "tool":  # Gemini wants the results of one reply together.
            native.contents.append(to_one_content([*run]))
        elif role != "system":
            native.contents += map(to_content, run)


def to_native_request(request: ModelRequest, model: str) -> LlmRequest:
    settings = {ADK_NAMES.get(name, name): value for name, value in request.settings.items()}
    known = {
        name: value for name, value in settings.items() if name in types.GenerateContentConfig.model_fields
    }
    native = LlmRequest(model=model, config=types.GenerateContentConfig.model_validate(known))
    fill_messages(native, request.messages)
    if checks_signatures(model):
        for content in native.contents:
            if first := next((part for part in _parts(content) if part.function_call), None):
                first.thought_signature = first.thought_signature or UNSIGNED_CALL
    if request.tools:
        native.config.tools = [
            types.Tool(function_declarations=[declaration(spec) for spec in request.tools])
        ]
    if request.output_schema:
        native.config.response_mime_type = "application/json"
        native.config.response_json_schema = dict(request.output_schema)
    return native


def from_native_request(native: LlmRequest) -> ModelRequest:
    config = native.config
    messages = [message for content in native.contents for message in from_content(content)]
    if instruction := config.system_instruction:
        text = _text(_parts(instruction)) if isinstance(instruction, types.Content) else str(instruction)
        messages.insert(0, Message(role="system", text=text))
    declared = [d for tool in config.tools or () for d in getattr(tool, "function_declarations", None) or ()]
    return ModelRequest(
        messages=messages,
        tools=[
            ToolSpec(
                name=d.name,
                description=d.description or "",
                parameters=_schema(d.parameters_json_schema or d.parameters)
                or {"type": "object", "properties": {}},
            )
            for d in declared
        ],
        output_schema=_schema(config.response_json_schema or config.response_schema),
        settings=generation_settings(config.model_dump(mode="json", include=SETTINGS, exclude_none=True)),
    )


def to_native_response(reply: ModelReply) -> LlmResponse:
    usage = reply.usage and types.GenerateContentResponseUsageMetadata(
        prompt_token_count=reply.usage.input_tokens,
        candidates_token_count=reply.usage.output_tokens - reply.usage.reasoning_tokens,
        total_token_count=reply.usage.total_tokens,
        cached_content_token_count=reply.usage.cached_tokens or None,
        thoughts_token_count=reply.usage.reasoning_tokens or None,
    )
    content = to_content(reply.as_message())
    if reply.provider_data and "model" in reply.provider_data:
        _parts(content)[0].thought_signature = CARRIED + json.dumps(reply.provider_data).encode()
    return LlmResponse(
        content=content,
        usage_metadata=usage,
        model_version=reply.model,
        custom_metadata=None if reply.cost_usd is None else {"harnest_cost_usd": reply.cost_usd},
        finish_reason=FINISH_REASONS.get(reply.finish_reason or ""),
    )


def from_native_response(response: LlmResponse) -> ModelReply:
    parts = _parts(response.content)
    calls = _calls(parts)
    ending = response.finish_reason.value if response.finish_reason else response.error_code
    return ModelReply(
        text=_text(parts),
        thinking="".join(part.text or "" for part in parts if part.thought),
        tool_calls=calls,
        usage=_usage(response.usage_metadata),
        model=response.model_version,
        cost_usd=(response.custom_metadata or {}).get("harnest_cost_usd"),
        finish_reason=finish_reason(ending, has_calls=bool(calls)) if ending else None,
        provider_data=_provider_data(parts, calls),
    )


def _provider_data(parts: list[types.Part], calls: Sequence[ToolCall]) -> dict[str, Any] | None:
    for part in parts:
        if part.thought_signature and part.thought_signature.startswith(CARRIED):
            return json_object(part.thought_signature.removeprefix(CARRIED).decode())
    signed = [part.thought_signature for part in parts if part.function_call]
    signatures = {call.id: base64.b64encode(s).decode() for call, s in zip(calls, signed, strict=True) if s}
    return {SIGNATURES: signatures} if signatures else None


def declaration(spec: ToolSpec) -> types.FunctionDeclaration:
    return types.FunctionDeclaration(
        name=spec.name, description=spec.description, parameters_json_schema=dict(spec.parameters)
    )


def as_response(text: str) -> dict[str, Any]:
    return json_object(text) or {"result": text}


def tool_result(response: Any) -> Any:
    """ADK wraps a result that is not an object."""
    wrapped = isinstance(response, dict) and set(response) == {"result"}
    return json_value(response["result"] if wrapped else response)


def from_content(content: types.Content) -> Iterable[Message]:
    parts = _parts(content)
    results = [part.function_response for part in parts if part.function_response]
    for result in results:
        call = ToolCall(result.id or result.name or "", result.name or "", "")
        yield Message(role="tool", text=as_text(tool_result(result.response)), answers=call)
    if len(results) < len(parts):
        reply = from_native_response(LlmResponse(content=content))
        yield Message(
            role="assistant" if content.role == "model" else "user",
            text=reply.text,
            tool_calls=_calls(parts, by_name=True),
            attachments=tuple(filter(None, map(_attachment, parts))),
            provider_data=reply.provider_data,
        )


def _calls(parts: list[types.Part], *, by_name: bool = False) -> tuple[ToolCall, ...]:
    """ADK strips the ids it made up from a history, where a call and its result then pair by name."""
    calls = [part.function_call for part in parts if part.function_call]
    return tuple(
        ToolCall(
            c.id or (c.name or "" if by_name else new_call_id()),
            c.name or "",
            json.dumps(c.args or {}),
        )
        for c in calls
    )


def _usage(usage: types.GenerateContentResponseUsageMetadata | None) -> Usage | None:
    if usage is None:
        return None
    thoughts = usage.thoughts_token_count or 0
    return Usage(
        input_tokens=usage.prompt_token_count or 0,
        output_tokens=(usage.candidates_token_count or 0) + thoughts,
        total_tokens=usage.total_token_count or 0,
        cached_tokens=usage.cached_content_token_count or 0,
        reasoning_tokens=thoughts,
    )


def _parts(content: types.Content | None) -> list[types.Part]:
    return (content and content.parts) or []


def _text(parts: list[types.Part]) -> str:
    return "".join(part.text or "" for part in parts if not part.thought)


def _attachment_part(attachment: Attachment) -> types.Part:
    about: dict[str, Any] = {"mime_type": attachment.media_type, "display_name": attachment.name}
    if is_inline(attachment):
        return types.Part(inline_data=types.Blob(data=content_of(attachment), **about))
    return types.Part(file_data=types.FileData(file_uri=attachment.url, **about))


def _attachment(part: types.Part) -> Attachment | None:
    if blob := part.inline_data:
        url = f"data:{blob.mime_type};base64,{base64.b64encode(blob.data or b'').decode()}"
        return Attachment(media_type=blob.mime_type or "", url=url, name=blob.display_name)
    if file := part.file_data:
        return Attachment(media_type=file.mime_type or "", url=file.file_uri or "", name=file.display_name)
    return None


def _schema(schema: Any) -> dict[str, Any] | None:
    if isinstance(schema, types.Schema):
        return schema.json_schema.model_dump(mode="json", exclude_none=True, by_alias=True)
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        return OutputSchema.of(schema)
    return dict(schema) if schema else None
