"""Every failure reaches the page as `{message, kind}`."""

import logging
from typing import Any

from litestar import Response
from litestar.exceptions import HTTPException

from harnest.domain.common.errors import HarnestError, RunFailed
from harnest.domain.project.edits import EditConflict
from harnest.domain.studio.connections.service import ReviewEnded
from harnest.domain.studio.workspace import UnknownProject
from harnest.entrypoints.pages import SECURITY_HEADERS

KNOWN: list[tuple[type[Exception], int, str]] = [
    (EditConflict, 409, "conflict"),
    (ReviewEnded, 502, "ended"),
    (UnknownProject, 404, "missing"),
    (RunFailed, 502, "failed"),
    (HarnestError, 400, "refused"),
    (OSError, 500, "disk"),
]
OUR_OWN = "Value error, "
"""Pydantic puts this before the message of one of Harnest's validators."""
LABELS = {"prompt": "request", "bearer": "bearer token", "url": "URL", "source": "description's place"}


def explain(error: Exception) -> tuple[int, dict[str, str]]:
    """Return the HTTP status and the JSON body for an exception. One that is unexpected is logged."""
    if isinstance(error, HTTPException):
        faults = [_field_fault(each) for each in error.extra] if isinstance(error.extra, list) else []
        return error.status_code, {"message": "\n".join(faults) or error.detail, "kind": "refused"}
    for known, status, kind in KNOWN:
        if isinstance(error, known):
            return status, {"message": str(error), "kind": kind}
    logging.getLogger("harnest.studio").error("A request failed", exc_info=error)
    return 500, {
        "message": "Studio had an internal error. The details are in the terminal where it runs.",
        "kind": "internal",
    }


def respond(request: object, error: Exception) -> Response[dict[str, str]]:
    """Make the error response for an exception that a handler raised."""
    status, body = explain(error)
    return Response(body, status_code=status, headers=SECURITY_HEADERS)


def _field_fault(fault: dict[str, Any]) -> str:
    """Word one of pydantic's faults as a sentence about a field that the page shows."""
    message: str = fault.get("message", "")
    if message.startswith(OUR_OWN):
        return f"{_capitalised(message.removeprefix(OUR_OWN)).rstrip('.')}."
    names = [part for part in str(fault.get("key") or "").split(".") if part.isidentifier()] or ["request"]
    field = LABELS.get(names[-1], names[-1].replace("_", " "))
    # Its subject is a type, such as "String", and it counts a secret's characters as items.
    subject, should, rule = message.partition(" should ")
    if not should:
        return f"The {field} is missing." if message == "Field required" else f"The {field}: {message}."
    if rule.startswith("have at least 1 "):
        return f"The {field} must not be empty."
    rule = rule.partition(" after validation")[0]
    return f"The {field} should {rule.replace('items', 'characters') if subject == 'Value' else rule}."


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
