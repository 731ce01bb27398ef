"""The invocation that authored code is running in. `harnest.context` is its public face."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractAsyncContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

from harnest.domain.authoring.auth import AuthPrincipal
from harnest.domain.common.errors import AuthoringError


class InvocationView(Protocol):
    """What declarations and handles may know of the request that is being served."""

    @property
    def active(self) -> bool: ...
    @property
    def framework(self) -> str: ...
    @property
    def agent_name(self) -> str: ...
    @property
    def invocation_id(self) -> str: ...
    @property
    def user_id(self) -> str: ...
    @property
    def principal(self) -> AuthPrincipal: ...
    @property
    def session_id(self) -> str: ...
    @property
    def metadata(self) -> Mapping[str, Any]: ...

    async def approve(
        self, action: str, message: str, arguments: Mapping[str, Any], seconds: float, permission: str | None
    ) -> None:
        """Ask the caller, or else a holder of `permission`, for approval, and raise unless it is given."""

    def mcp_client(self, declared: Any) -> AbstractAsyncContextManager[Any]:
        """Connect to the server that an `MCPClient` declares."""

    def extension(self, name: str) -> Any:
        """Return the named extension's context for this invocation."""


class ContextUnavailableError(AuthoringError, RuntimeError):
    """The context was used outside an invocation, or after its invocation ended."""


class ContextResourceError(AuthoringError, LookupError):
    """Nothing of that name, or of that type, is available to this agent."""


_current: ContextVar[InvocationView | None] = ContextVar("invocation", default=None)


def current_invocation() -> InvocationView:
    """Return the invocation that this code runs in, or raise `ContextUnavailableError`."""
    invocation = _current.get()
    if invocation is None or not invocation.active:
        raise ContextUnavailableError("harnest.context is available only while the agent handles a request")
    return invocation


def invocation_if_any() -> InvocationView | None:
    """Return the current invocation, or None outside one. Raises if the invocation has ended."""
    return _current.get() and current_invocation()


@contextmanager
def inside(invocation: InvocationView) -> Iterator[None]:
    """Make the invocation the current one for the length of the block."""
    token = _current.set(invocation)
    try:
        yield
    finally:
        _current.reset(token)


def usable(invocation: InvocationView) -> bool:
    """Tell whether a handle that `invocation` gave out may be used here.

    It may not once that invocation has ended, nor inside any other, which may be another user's.
    """
    try:
        return invocation.active and current_invocation().invocation_id == invocation.invocation_id
    except ContextUnavailableError:  # A thread of the author's own has no current invocation.
        return invocation.active
