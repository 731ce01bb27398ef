"""Who may use Studio: a page from its own address that holds the launch token.

The token travels in a header, never in a cookie: a browser sends cookies to every port of a host, and so
to any other program that listens there.
"""

import re
import secrets
from typing import Any

from litestar import Request, Response
from litestar.types import ASGIApp, Receive, Scope, Send

from harnest.entrypoints.origins import untrusted_header
from harnest.entrypoints.pages import SECURITY_HEADERS

CALLBACK = "/fused/oauth/callback"
UNTRUSTED = {
    "Host": "Studio answers only at 127.0.0.1 and localhost.",
    "Origin": "Studio answers only its own pages.",
}


class AccessGuard:
    """Refuses a request that has the wrong Host or Origin, or lacks the launch token."""

    def __init__(self, app: ASGIApp, *, port: int, token: str) -> None:
        self._app = app
        self._hosts = re.compile(rf"(127\.0\.0\.1|localhost):{port}".removesuffix(":80"))
        self._authorization = f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request: Request[Any, Any, Any] = Request(scope)
        if refusal := self._refusal(request):
            status, message = refusal
            response = Response(
                {"message": message},
                status_code=status,
                headers=SECURITY_HEADERS,
                media_type="application/json",
            )
            await response.to_asgi_response(None, request)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, request: Request[Any, Any, Any]) -> tuple[int, str] | None:
        headers = request.headers
        if header := untrusted_header(headers, self._hosts, schemes=["http"]):
            return 403, UNTRUSTED[header]
        given = headers.get("authorization", "").encode()
        if not _is_public(request) and not secrets.compare_digest(given, self._authorization):
            return 401, "Open the private URL that `harnest studio` printed."
        return None


def _is_public(request: Request[Any, Any, Any]) -> bool:
    """The page's own files hold no data, and the sign-in callback is bound to a browser by its state."""
    path = request.scope["path"]
    return request.method == "GET" and (path in ("/", CALLBACK) or path.startswith("/_harnest/studio/"))
