"""The model and tool calls that a framework's own agent makes itself, as its hooks report them.

Each gets what a managed call gets: hooks, limits, permissions, a span and a place in the journal. Its start
and its end arrive in separate callbacks, so each call is an object that lives between them.
"""

import contextvars
import time
from asyncio import CancelledError
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

from harnest.domain.authoring import lifecycle
from harnest.domain.models.messages import Message, ModelReply, ModelRequest, new_call_id
from harnest.domain.models.native import provider_failure
from harnest.domain.models.ports import Model
from harnest.domain.runtime.journal.items import (
    CallEnded,
    CallStarted,
    ModelCalled,
    ModelRequested,
    StepFinished,
)
from harnest.domain.runtime.turn.attempt import Attempt
from harnest.domain.runtime.turn.invocation import Invocation
from harnest.domain.runtime.turn.metered_call import MeteredElsewhere, record_unfinished
from harnest.domain.runtime.turn.model_call import before_model
from harnest.domain.runtime.turn.ports import Span

current_calls: contextvars.ContextVar["NativeCalls"] = contextvars.ContextVar("native_calls")


class NativeCalls:
    """Follows the calls of one run. The framework's adapter names each call with a key of its choice.

    The plain methods write to the journal, so they must be called on the turn's event loop.
    """

    def __init__(self, attempt: Attempt, invocation: Invocation) -> None:
        self.invocation = invocation
        self.has_called_model = False
        self.has_called_tool = False
        self.raised: dict[str, str] = {}
        """By the id of each tool call that failed, the type of its exception."""
        self._attempt = attempt
        self._turn = attempt.turn
        self._models: dict[Hashable, tuple[str, ModelRequest, _OpenSpan]] = {}
        self._tools: dict[Hashable, tuple[CallStarted, _OpenSpan]] = {}
        self._failures: list[tuple[str, BaseException]] = []

    @property
    def can_stop_model_calls(self) -> bool:
        """Whether a hook or a limit must be asked about each model call."""
        hooks = self.invocation.hooks
        return self._attempt.host.limits_spend or any(hooks[role] for role in vars(lifecycle.model).values())

    async def before_model(self, model: str, request: ModelRequest) -> ModelRequest | ModelReply:
        """Return the request to send, or a hook's own reply. Raises `SpendLimitReached`."""
        prepared = await before_model(self.invocation, model, request)
        if not isinstance(prepared, ModelReply):
            await self._attempt.host.check_spend()
        return prepared

    async def before_blocking_model(self, model: str, request: ModelRequest) -> ModelRequest | ModelReply:
        """Do the same for a call that blocks the turn's event loop, so that the store cannot be asked."""
        self._attempt.host.check_known_spend()
        return await before_model(self.invocation, model, request)

    def model_started(self, key: Hashable, agent: str, model: str, request: ModelRequest) -> None:
        self.model_replied(key, ModelReply())  # A callback of the author's has answered the last one.
        self.has_called_model = True
        self._turn.append(ModelRequested(agent=agent, model=model))
        span = self.invocation.services.tracer.span("model", model, agent=agent, request=request)
        self._models[key] = agent, request, _OpenSpan(span, model)

    def model_replied(self, key: Hashable, reply: ModelReply) -> None:
        if key in self._models:
            agent, _, span = self._models.pop(key)
            reply = self.invocation.services.prices.with_cost(reply)
            self._turn.append(ModelCalled.of(agent, reply))
            span.end(reply=reply)

    def model_failed(self, key: Hashable, error: BaseException) -> None:
        if key in self._models:
            agent, request, span = self._models.pop(key)
            self._failures.append((span.name, error))
            record_unfinished(self.invocation, agent, span.name, request, error)
            span.end(error)

    def explained(self, error: Exception) -> Exception:
        """Return what ended the run, as a `ModelError` with its reason if a provider's refusal did."""
        for model, failure in self._failures:
            if failure in (error, error.__cause__) and isinstance(failure, Exception):
                return provider_failure(model, failure) or error
        return error

    def tool_started(
        self, key: Hashable, agent: str, name: str, call_id: str | None, arguments: Mapping[str, Any]
    ) -> None:
        """Journal a tool call's start. Await `commit` before the tool runs."""
        self.has_called_tool = True
        step = f"native_tool:{new_call_id()}"
        started = CallStarted(step=step, kind="tool", name=name, call_id=call_id or step)
        self._turn.append(started)
        watched = {"agent": agent, "call_id": call_id, "arguments": dict(arguments)}
        span = self.invocation.services.tracer.span("tool", name, **watched)
        self._tools[key] = started, _OpenSpan(span, name)

    async def commit(self) -> None:
        await self._attempt.host.commit()

    def tool_ended(self, key: Hashable, result: Any = None, error: BaseException | None = None) -> None:
        if key in self._tools:
            started, span = self._tools.pop(key)
            if error:
                self.raised[started.call_id or ""] = type(error).__name__
                self._attempt.note_error(started.step, error)
            seconds = time.time() - started.at
            self._turn.append(
                StepFinished(step=started.step, value=None, started_at=started.at, seconds=seconds)
            )
            span.end(error, result=result)

    def tool_not_run(self, key: Hashable) -> None:
        """Take back a start, since the framework has stopped to ask for approval."""
        if key in self._tools:
            started, span = self._tools.pop(key)
            self._turn.append(CallEnded(started.step, "skipped"))
            span.end()

    def close(self, error: BaseException | None) -> None:
        """End the calls that are still open as the run ends. After an error, their outcome is unknown."""
        if error is None:
            for key in list(self._models):
                self.model_replied(key, ModelReply())
        for agent, request, span in self._models.values():  # They stop with the run, and are not its fault.
            record_unfinished(self.invocation, agent, span.name, request, CancelledError())
            span.end(error)
        for _, span in self._tools.values():
            span.end(error)
        self._models.clear()
        self._tools.clear()


def called_by_framework(model: Model) -> Model:
    """Return the model for a framework to call. In a native agent's run, callbacks count the call."""
    return MeteredElsewhere(model) if current_calls.get(None) else model


def lazy_request(messages: Callable[[], Sequence[Message]]) -> ModelRequest:
    """Make a request whose messages are translated only if a hook or a span reads them."""
    return ModelRequest(messages=_LazyMessages(messages))


class _LazyMessages(Sequence[Message]):
    def __init__(self, make: Callable[[], Sequence[Message]]) -> None:
        self._make = make

    @cached_property
    def _messages(self) -> Sequence[Message]:
        return self._make()

    def __len__(self) -> int:
        return len(self._messages)

    def __getitem__(self, at: Any) -> Any:
        return self._messages[at]


class _OpenSpan:
    """A span with a context of its own, since a tracer must end it in the context that began it."""

    def __init__(self, block: AbstractContextManager[Span], name: str) -> None:
        self.name = name
        self._block = block
        self._context = contextvars.copy_context()
        self._span = self._context.run(block.__enter__)

    def end(self, error: BaseException | None = None, **attributes: Any) -> None:
        if error is None:
            self._span.set(**attributes)
            self._context.run(self._block.__exit__, None, None, None)
        else:
            self._context.run(self._block.__exit__, type(error), error, error.__traceback__)
