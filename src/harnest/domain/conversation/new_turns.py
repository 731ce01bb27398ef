"""From a caller's request to a turn that can be stored."""

import hashlib
import json
from typing import Any

from harnest.domain.authoring.auth import AuthPrincipal
from harnest.domain.conversation.callers import stored_caller
from harnest.domain.conversation.errors import InvalidRequest
from harnest.domain.conversation.exchange import TurnRequest
from harnest.domain.conversation.limits import MAX_ID_LENGTH
from harnest.domain.conversation.sessions import known, new_id, new_session_id
from harnest.domain.runtime.journal.request import TOOL_TRIAL, RunTerms, TurnHeader, TurnInput
from harnest.domain.runtime.journal.turn import Turn
from harnest.domain.runtime.turn.ports import InvalidInput, TurnExecutor


def new_turn(
    executor: TurnExecutor, caller: AuthPrincipal, request: TurnRequest, terms: RunTerms, build: str | None
) -> Turn:
    """Check a request, and make its turn. Two requests with one idempotency key get the same id."""
    try:
        value = request.input
        if request.transport != TOOL_TRIAL:
            value = executor.check_input(value, may_be_blank=bool(request.attachments))
    except InvalidInput as error:
        raise InvalidRequest("Invalid content input", error.errors) from None
    if request.session_id is None or request.create_session:
        session_id = new_session_id(request.session_id, "sessionId")
    else:
        session_id = known(request.session_id, "Session")
    key = request.idempotency_key
    header = TurnHeader(
        id=f"resp_{new_id() if key is None else digest(caller.user_id, checked_key(key))}",
        user_id=caller.user_id,
        session_id=session_id,
        terms=terms,
        transport=request.transport,
        build=build,
        fingerprint=None if key is None else fingerprint(request),
    )
    given = TurnInput(
        value=value,
        attachments=tuple(request.attachments),
        metadata=dict(request.metadata),
        state_delta=dict(request.state_delta),
    )
    return Turn(header, given, stored_caller(caller))


def checked_key(key: str) -> str:
    if not 0 < len(key) <= MAX_ID_LENGTH:
        raise InvalidRequest.at(
            "Idempotency-Key", f"Idempotency-Key must have 1 to {MAX_ID_LENGTH} characters"
        )
    return key


def fingerprint(request: TurnRequest) -> str:
    """Digest what a request asks for. Stored turns hold such digests, so the formula must stay as it is."""
    more = [part for part in (request.history, request.state_delta) if part]
    return digest(request.input, request.session_id, request.metadata, request.attachments, *more)


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()[:32]
