"""Records as JSON text, by their field names. A field that is added needs a default; any other change needs
a migration."""

from typing import Any

import msgspec

from harnest.domain.conversation.stored import StoredTurn
from harnest.domain.turn.record import Entry, SessionState

_encode = msgspec.json.Encoder().encode
decode_entry = msgspec.json.Decoder(Entry).decode
decode_state = msgspec.json.Decoder(SessionState).decode
decode_turn = msgspec.json.Decoder(StoredTurn).decode


def encode(value: Any) -> str:
    try:
        return _encode(value).decode()
    except (TypeError, UnicodeError, RecursionError, OverflowError) as error:
        raise ValueError(f"A session can hold only JSON data: {error}") from error
