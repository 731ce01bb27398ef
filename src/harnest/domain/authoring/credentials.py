from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from harnest.domain.authoring.auth import AuthPrincipal


class CredentialError(RuntimeError):
    pass


class CredentialUnavailableError(CredentialError):
    """There is no provider, or it has nothing for that audience."""


class CredentialProviderError(CredentialError):
    """The provider failed. Its own message is left out, since it may hold a secret."""


class Credential:
    """A secret that cannot be printed, logged or stored by accident."""

    __slots__ = ("_value",)

    def __init__(self, value: Any) -> None:
        self._value = value

    def reveal(self) -> Any:
        return self._value

    def __repr__(self) -> str:
        return "Credential(<redacted>)"

    def __reduce__(self) -> NoReturn:
        raise TypeError("A Credential cannot be serialised")


@dataclass(frozen=True, kw_only=True)
class CredentialRequest:
    audience: str
    scopes: tuple[str, ...]
    framework: str
    agent_name: str
    invocation_id: str
    session_id: str
    principal: "AuthPrincipal"


class CredentialProvider(ABC):
    @abstractmethod
    async def resolve(self, request: CredentialRequest) -> Credential | None: ...

    async def start(self) -> None:  # noqa: B027
        """Called once, before the first request."""

    async def close(self) -> None:  # noqa: B027
        """Called once, at shutdown."""
