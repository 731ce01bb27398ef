"""Who is calling."""

from harnest.domain.authoring.auth import AuthenticationError, AuthPrincipal, ConnectionContext

__all__ = ["AuthPrincipal", "AuthenticationError", "ConnectionContext"]
