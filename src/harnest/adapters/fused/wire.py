"""One request to an Engine, and what its failure says about whether anything changed."""

import asyncio
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from harnest.domain.common.errors import RunFailed
from harnest.domain.common.secrets import Secrets
from harnest.domain.studio.connections.ports import (
    FusedError,
    FusedSignedOut,
    UncertainResult,
)

if TYPE_CHECKING:
    import aiohttp

MAX_ANSWER_BYTES = 16 * 1024 * 1024
# The Engine decides this before it changes anything, although its status is 500.
REFUSED_UP_FRONT = "authorization_policy_invalid"

Answer = TypeVar("Answer")


async def send_request(
    method: str,
    url: str,
    read: Callable[[Any], Answer],
    *,
    timeout: float,
    changes: bool = False,
    **request: Any,
) -> Answer:
    """Send a request once, on a connection of its own.

    `read` converts the JSON body. `changes` marks a request that changes something at the Engine.
    """
    import aiohttp  # Here, as Studio's start-up needs none of it.

    engine = f"Fused at {urlsplit(url).netloc}"
    unknown = UncertainResult if changes else FusedError
    try:
        async with aiohttp.request(
            method, url, timeout=aiohttp.ClientTimeout(total=timeout), allow_redirects=False, **request
        ) as response:
            body = await _body(response)
    except aiohttp.ClientConnectorError as error:
        raise FusedError(f"Could not reach {engine}: {error.strerror or error}") from None
    except TimeoutError:
        raise unknown(f"{engine} did not answer within {timeout:g} seconds.") from None
    except (aiohttp.ClientError, OverflowError) as error:
        raise unknown(f"The answer from {engine} broke off ({type(error).__name__}).") from None
    try:
        if response.status >= 300 or (isinstance(body, dict) and body.get("errors")):
            raise _failure(response.status, body, unknown)
        return read(body)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise unknown(f"{engine} answered in a form that Studio does not know.") from None


async def _body(response: "aiohttp.ClientResponse") -> Any:
    """JSON, or else text."""
    try:
        await response.content.readexactly(MAX_ANSWER_BYTES + 1)
    except asyncio.IncompleteReadError as whole:
        text = whole.partial.decode(errors="replace")
    else:
        raise OverflowError
    try:
        return json.loads(text)
    except ValueError:
        return text


def _failure(status: int, body: Any, unknown: type[RunFailed]) -> RunFailed:
    error = _error_of(body)
    missing = [item["permission"] for item in (error.get("details") or {}).get("missing", ())]
    parts = [
        error.get("message") or error.get("code") or f"HTTP {status}",
        f"(missing: {', '.join(missing)})" if missing else "",
        error.get("remediation"),
    ]
    message = "Fused said: " + Secrets().redact(" ".join(filter(None, parts)))[:600]

    state = error.get("commit_state")
    unexplained = status >= 500 and error.get("code") != REFUSED_UP_FRONT
    if state != "not_committed" and (state or unexplained):
        return unknown(message)
    if status == 401 or error.get("code") == "invalid_grant":
        return FusedSignedOut(message)
    return FusedError(message)


def _error_of(body: Any) -> dict[str, Any]:
    match body:
        case {"error": dict(error)}:
            return error
        case {"error": str(code)}:
            return {"code": code}
        case {"errors": [first, *_] as errors}:
            return (first.get("extensions") or {}) | {
                "message": "; ".join(item["message"] for item in errors)
            }
        case str(text) if not text.lstrip().startswith("<"):
            return {"message": text.strip()}
    return {}
