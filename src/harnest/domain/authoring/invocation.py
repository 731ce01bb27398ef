"""The invocation that authored code is running in. `harnest.context` is its public face."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harnest.domain.application.invocation import Invocation


class ContextUnavailableError(RuntimeError):
    """The context was used outside an invocation, or after its invocation ended."""


class ContextResourceError(LookupError):
    """Nothing of that name, or of that type, is available to this agent."""


_current: ContextVar["Invocation | None"] = ContextVar("invocation", default=None)


def current_invocation() -> "Invocation":
    invocation = _current.get()
    if invocation is None or not invocation.active:
        raise ContextUnavailableError("harnest.context is available only while the agent handles a request")
    return invocation


def invocation_if_any() -> "Invocation | None":
    """None outside any invocation. Code that has outlived its own is still refused."""
    return _current.get() and current_invocation()


@contextmanager
def inside(invocation: "Invocation") -> Iterator[None]:
    token = _current.set(invocation)
    try:
        yield
    finally:
        _current.reset(token)
