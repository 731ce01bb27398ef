"""Sending one request to a model, so that it has a span and counts in the ledger and against the limits."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import replace

from harnest.domain.authoring.invocation import ContextUnavailableError
from harnest.domain.models.decorator import ModelDecorator
from harnest.domain.models.messages import ModelReply, ModelRequest, Usage
from harnest.domain.models.ports import Model, TextSink
from harnest.domain.models.sizes import messages_tokens, schema_tokens, text_tokens
from harnest.domain.runtime.journal.items import ErrorRaised, ModelCalled, ModelRequested
from harnest.domain.runtime.journal.outcomes import Cause
from harnest.domain.runtime.turn.invocation import Invocation

Complete = Callable[[ModelRequest], Awaitable[ModelReply]]

_is_metered: ContextVar[bool] = ContextVar("is_metered", default=False)
"""Whether this code is inside a call that is counted already, as a model that wraps another is."""


async def metered(
    invocation: Invocation, name: str, request: ModelRequest, complete: Complete, *, agent: str = ""
) -> ModelReply:
    """Call a model, if the spending limits allow it."""
    agent, meter = agent or invocation.agent_name, invocation.scope.meter
    if meter is None:
        return await complete(request)
    await meter.check()
    meter.record(ModelRequested(agent=agent, model=name))
    token = _is_metered.set(True)
    try:
        with invocation.services.tracer.span("model", name, agent=agent, request=request) as span:
            reply = await invocation.files.send(request, complete)
            span.set(reply=reply)
    except BaseException as error:
        record_unfinished(invocation, agent, name, request, error)
        raise
    finally:
        _is_metered.reset(token)
    meter.record(ModelCalled.of(agent, reply))  # At once, since a hook may yet refuse the reply.
    return reply


def record_unfinished(
    invocation: Invocation, agent: str, name: str, request: ModelRequest, error: BaseException
) -> None:
    """Write down a call that gave no reply.

    Providers bill one that was cancelled, or that broke once it had begun to answer, but report no usage for
    it. So its usage is estimated. Otherwise a caller could read replies for nothing by cancelling them.
    """
    services, meter = invocation.services, invocation.scope.meter
    if meter is None:
        return
    text, has_failed = meter.streamed_text(agent), isinstance(error, Exception)
    if text or not has_failed:
        sent, written = messages_tokens(request.messages) + schema_tokens(request), text_tokens(text)
        reply = ModelReply(usage=Usage(sent, written, sent + written), model=services.model_name(name))
        estimate = ModelCalled.of(agent, services.prices.with_cost(reply))
        meter.record(replace(estimate, unfinished="failed" if has_failed else "cancelled"))
    if has_failed:
        meter.record(ErrorRaised(step=f"request:{agent}", cause=Cause.of(error, services.folder)))


async def call_from_code(model: Model, request: ModelRequest, on_text: TextSink | None) -> ModelReply:
    """Make a call that a tool, hook, node or task makes itself. No model hook runs, since one may make it."""
    try:
        invocation = Invocation.current()
    except ContextUnavailableError:
        invocation = None
    if invocation is None or _is_metered.get():
        return await model.complete(request, on_text)
    agent = f"{invocation.agent_name}:code"
    return await metered(
        invocation, model.name, request, lambda sent: model.complete(sent, on_text), agent=agent
    )


class MeteredElsewhere(ModelDecorator):
    """A model whose calls are counted by a framework's callbacks."""

    async def complete(self, request: ModelRequest, on_text: TextSink | None = None) -> ModelReply:
        token = _is_metered.set(True)
        try:
            return await self._model.complete(request, on_text)
        finally:
            _is_metered.reset(token)
