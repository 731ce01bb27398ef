"""Keeping other people's web pages from using a visitor's browser to reach the agent."""

import re
from collections.abc import Mapping
from typing import Any

from litestar.types import ASGIApp

from harnest.domain.formats.server import HttpSettings
from harnest.entrypoints.origins import untrusted_header
from harnest.entrypoints.server.replies import json_reply

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
PROBES = ("/healthz", "/readyz")
ANY_HOST = re.compile(".*")


class BrowserRules:
    """Applies the server's Host, Origin and CORS settings."""

    def __init__(self, http: HttpSettings) -> None:
        self._remote = http.remote
        self._origins = frozenset(http.allowed_origins)
        names = (
            re.escape(name).replace(r"\*", "[a-z0-9_.-]+") for name in (*LOOPBACK_NAMES, *http.allowed_hosts)
        )
        any_host = http.remote and not http.allowed_hosts
        self._hosts = ANY_HOST if any_host else re.compile(f"({'|'.join(names)})(:[0-9]+)?")

    def answer(self, scope: Mapping[str, Any], headers: Mapping[str, str]) -> ASGIApp | None:
        """Return a refusal or a preflight's permission, or None if the request may go on to its route."""
        # An orchestrator probes a replica by its address, which no list of names can hold.
        hosts = ANY_HOST if self._remote and scope["path"] in PROBES else self._hosts
        if header := untrusted_header(headers, hosts, self._origins):
            return json_reply(
                {"detail": f"This {header} is not allowed; see server.http.allowed{header}s"}, 403
            )
        preflight = scope.get("method") == "OPTIONS" and "access-control-request-method" in headers
        if preflight and self.cors_headers(headers):
            permission = {
                "Access-Control-Allow-Methods": headers["access-control-request-method"],
                "Access-Control-Allow-Headers": headers.get("access-control-request-headers", ""),
                "Access-Control-Max-Age": "600",
            }
            cors = {name.decode(): value.decode() for name, value in self.cors_headers(headers)}
            return json_reply({}, 200, cors | permission)
        return None

    def cors_headers(self, headers: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
        origin = headers.get("origin", "").lower()
        if origin not in self._origins:
            return []
        return [
            (b"access-control-allow-origin", origin.encode()),
            (b"access-control-allow-credentials", b"true"),
            (b"access-control-expose-headers", b"Retry-After"),
            (b"vary", b"Origin"),
        ]
