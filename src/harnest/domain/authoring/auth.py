from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from harnest.domain.authoring.credentials import Credential


@dataclass(frozen=True)
class AuthPrincipal:
    """Who is calling. Its credentials last for one request and are never stored."""

    user_id: str
    claims: Mapping[str, Any] = field(default_factory=dict)
    credentials: Mapping[str, Credential] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.user_id, str) and self.user_id.strip()):
            raise ValueError("user_id must be a non-empty string")


class AuthenticationError(Exception):
    """Refuses a request. The caller sees `detail`."""

    def __init__(self, detail: str = "Authentication required", *, status_code: int = 401) -> None:
        if status_code not in (401, 403):
            raise ValueError("status_code must be 401 or 403")
        super().__init__(detail)
        self.detail = detail
        self.status_code = status_code


@dataclass(frozen=True, kw_only=True)
class ConnectionContext:
    """What an `authenticate` hook sees of a request: everything but its body."""

    transport: str
    method: str | None
    path: str
    headers: Mapping[str, str] = field(repr=False)
    """With lower-case names."""
    cookies: Mapping[str, str] = field(repr=False)
    query: Mapping[str, str] = field(repr=False)
