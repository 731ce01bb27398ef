"""Between the model port's messages and LangChain's."""

import json
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.utils.function_calling import convert_to_openai_tool

from harnest.domain.common.values import call_arguments, json_object
from harnest.domain.models.messages import Attachment, Message, ModelReply, ToolCall, ToolSpec, Usage
from harnest.domain.models.replies import finish_reason

BLOCKS = "langchain_blocks"
"""Reasoning blocks, which some providers sign and want back."""
EXTRAS = "langchain_extras"
"""What a chat model keeps beside a message's content, such as Gemini's signatures."""
CARRIED = "harnest_provider_data"
"""Where a message holds a reply's `provider_data`, so that a graph's own history brings it back."""
REASONING_BLOCKS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
RETURNED_EXTRAS = (
    "__gemini_function_call_thought_signatures__",
    "reasoning_content",
    "reasoning",
    "thinking_blocks",
)


def to_native(message: Message) -> BaseMessage:
    if call := message.answers:
        return ToolMessage(message.text, tool_call_id=call.id, name=call.name)
    if message.role == "system":
        return SystemMessage(message.text)
    text = [{"type": "text", "text": message.text}] if message.text else []
    if message.role == "user":
        blocks = [_block(attachment) for attachment in message.attachments]
        return HumanMessage([*text, *blocks] if blocks else message.text)
    calls = [
        {"id": call.id, "name": call.name, "args": call_arguments(call.arguments) or {}}
        for call in message.tool_calls
    ]
    kept = message.provider_data or {}
    blocks = kept.get(BLOCKS, [])
    extras = {CARRIED: dict(kept)} if "model" in kept else dict(kept.get(EXTRAS, {}))
    return AIMessage([*blocks, *text] if blocks else message.text, tool_calls=calls, additional_kwargs=extras)


def from_native(message: BaseMessage) -> Message:
    if isinstance(message, AIMessage):
        return from_native_reply(message).as_message()
    if isinstance(message, ToolMessage):
        return Message(
            role="tool",
            text=str(message.text),
            answers=ToolCall(message.tool_call_id, message.name or "", ""),
        )
    if isinstance(message, SystemMessage):
        return Message(role="system", text=str(message.text))
    blocks: list[Any] = message.content_blocks
    attachments = tuple(_attachment(block) for block in blocks if "url" in block or "base64" in block)
    return Message(role="user", text=str(message.text), attachments=attachments)


def to_native_reply(reply: ModelReply) -> AIMessage:
    message = to_native(reply.as_message())
    assert isinstance(message, AIMessage)
    message.response_metadata = {"model_name": reply.model, "finish_reason": reply.finish_reason}
    if reply.provider is not None:
        message.response_metadata["harnest_provider"] = reply.provider
    if reply.cost_usd is not None:
        message.response_metadata["harnest_cost_usd"] = reply.cost_usd
    if usage := reply.usage:
        message.usage_metadata = {
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "total_tokens": usage.total_tokens,
            "input_token_details": {
                "cache_read": usage.cached_tokens,
                "cache_creation": usage.cache_write_tokens,
            },
            "output_token_details": {"reasoning": usage.reasoning_tokens},
        }
    return message


def from_native_reply(message: AIMessage) -> ModelReply:
    calls = [
        ToolCall(call["id"] or "", call["name"], json.dumps(call["args"])) for call in message.tool_calls
    ]
    calls += [ToolCall(c["id"] or "", c["name"] or "", c["args"] or "") for c in message.invalid_tool_calls]
    metadata = message.response_metadata
    ending = "refusal" if message.additional_kwargs.get("refusal") else _ending(metadata)
    return ModelReply(
        text=str(message.text),
        tool_calls=tuple(calls),
        usage=_usage(message.usage_metadata) if message.usage_metadata else None,
        model=metadata.get("model_name"),
        provider=metadata.get("harnest_provider"),
        cost_usd=metadata.get("harnest_cost_usd"),
        finish_reason=finish_reason(ending, has_calls=bool(calls)) if ending else None,
        provider_data=message.additional_kwargs.get(CARRIED) or _provider_data(message),
    )


def _ending(metadata: dict[str, Any]) -> str | None:
    """Each integration has its provider's own name for why a reply ended."""
    given = (metadata.get(name) for name in ("finish_reason", "stop_reason", "stopReason", "done_reason"))
    return next(filter(None, given), None) or (metadata.get("incomplete_details") or {}).get("reason")


def _provider_data(message: AIMessage) -> dict[str, Any] | None:
    kept = {
        BLOCKS: [b for b in message.content if isinstance(b, dict) and b.get("type") in REASONING_BLOCKS],
        EXTRAS: {name: value for name, value in message.additional_kwargs.items() if name in RETURNED_EXTRAS},
    }
    return {name: value for name, value in kept.items() if value} or None


def _usage(usage: UsageMetadata) -> Usage:
    of_input = usage.get("input_token_details", {})
    return Usage(
        input_tokens=usage["input_tokens"],
        output_tokens=usage["output_tokens"],
        total_tokens=usage["total_tokens"],
        cached_tokens=of_input.get("cache_read") or 0,
        reasoning_tokens=usage.get("output_token_details", {}).get("reasoning") or 0,
        cache_write_tokens=of_input.get("cache_creation") or 0,
    )


def to_native_tools(specs: Sequence[ToolSpec]) -> list[dict[str, Any]]:
    return [
        {
            "type": "function",
            "function": {"name": s.name, "description": s.description, "parameters": dict(s.parameters)},
        }
        for s in specs
    ]


def from_native_tool(tool: Any) -> ToolSpec:
    function = convert_to_openai_tool(tool)["function"]
    return ToolSpec(
        name=function["name"],
        description=function.get("description", ""),
        parameters=function.get("parameters", {"type": "object", "properties": {}}),
    )


def tool_result(message: ToolMessage) -> Any:
    """LangChain keeps a result as text; an object reads better as the object."""
    text = str(message.text)
    return json_object(text) or text


def _block(attachment: Attachment) -> dict[str, Any]:
    kind = "image" if attachment.media_type.startswith("image/") else "file"
    inline = attachment.url.startswith("data:")
    source = {"base64": attachment.url.partition(",")[2]} if inline else {"url": attachment.url}
    named = {"extras": {"filename": attachment.name}} if attachment.name else {}
    return {"type": kind, "mime_type": attachment.media_type, **source, **named}


def _attachment(block: dict[str, Any]) -> Attachment:
    media_type = block.get("mime_type") or f"{block['type']}/*"
    url = block.get("url") or f"data:{media_type};base64,{block['base64']}"
    return Attachment(media_type=media_type, url=url, name=block.get("extras", {}).get("filename"))
