"""One model call, with its hooks."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, cast

from harnest.domain.authoring import lifecycle
from harnest.domain.authoring.hooks import ModelCallRequest, ModelCallResponse, ModelMessage
from harnest.domain.models.messages import Message, ModelReply, ModelRequest, Role
from harnest.domain.runtime.turn.invocation import Invocation
from harnest.domain.runtime.turn.metered_call import Complete, metered


async def call_model(
    invocation: Invocation,
    name: str,
    request: ModelRequest,
    complete: Complete,
    shorten: Callable[[ModelRequest], ModelRequest] = lambda request: request,
) -> ModelReply:
    """Call a model between its hooks. They see the whole request, and the model what `shorten` leaves."""
    try:
        prepared = await before_model(invocation, name, request)
        if isinstance(prepared, ModelReply):
            return prepared
        return await after_model(invocation, await metered(invocation, name, shorten(prepared), complete))
    except Exception as error:
        await invocation.observe(lifecycle.model.on_error, error)
        raise


async def before_model(invocation: Invocation, name: str, request: ModelRequest) -> ModelRequest | ModelReply:
    """Return the request to send (the same object if no hook changed it), or a hook's own reply."""
    if not invocation.hooks[lifecycle.model.before]:
        return request
    view = ModelCallRequest(name, tuple(ModelMessage(m.role, m.text, origin=m) for m in request.messages))
    flow = await invocation.chain(lifecycle.model.before, view, ModelCallRequest)
    if flow.finished:
        return ModelReply(text=_text(flow.value))
    if flow.value.model != name:
        raise ValueError("A model.before hook can change the messages, but not the model")
    if tuple(flow.value.messages) == view.messages:
        return request
    return replace(request, messages=_rewritten(request.messages, flow.value.messages))


async def after_model(invocation: Invocation, reply: ModelReply) -> ModelReply:
    """Return the reply to use: the same object if no hook changed it."""
    if not invocation.hooks[lifecycle.model.after]:
        return reply
    response = ModelCallResponse(reply.text)
    flow = await invocation.chain(lifecycle.model.after, response, ModelCallResponse)
    return reply if flow.value == response else replace(reply, text=_text(flow.value))


def _text(response: Any) -> str:
    if not isinstance(response, ModelCallResponse | str):
        raise TypeError(f"A model hook finishes with a ModelCallResponse, not {type(response).__name__}")
    return response if isinstance(response, str) else response.text


def _rewritten(originals: Sequence[Message], views: Sequence[ModelMessage]) -> list[Message]:
    """Give a hook's messages back the tool calls and attachments that it did not see.

    A message that the hook built afresh stands for the latest original of its role that no other claims.
    """
    claimed = {id(view.origin) for view in views}
    unclaimed: dict[str, list[Message]] = defaultdict(list)
    for message in originals:
        if id(message) not in claimed:
            unclaimed[message.role].append(message)
    messages = []
    for view in reversed(views):
        role = cast(Role, view.role)
        origin = view.origin or (unclaimed[role].pop() if unclaimed[role] else Message(role=role))
        messages.append(replace(origin, role=role, text=view.text))
    return _paired(messages[::-1])


def _paired(messages: list[Message]) -> list[Message]:
    """Drop each call or result whose other half a hook removed."""
    whole = {call.id for m in messages for call in m.tool_calls} & {
        m.answers.id for m in messages if m.answers
    }
    trimmed = [
        replace(m, tool_calls=tuple(call for call in m.tool_calls if call.id in whole)) for m in messages
    ]
    return [
        m
        for m in trimmed
        if (
            m.answers and m.answers.id in whole
            if m.role == "tool"
            else m.text or m.tool_calls or m.attachments
        )
    ]
