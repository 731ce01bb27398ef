"""Moving the files that schema 1 kept inside messages to rows of their own. It works on plain JSON."""

import hashlib
import json
import secrets
from base64 import b64decode
from typing import Any

from harnest.adapters.stores.engine import Statement, Transaction, each, for_rows

CHUNK_BYTES = 2**19
HAS_FILE = "%data:%;base64,%"


def inline_files_to_rows() -> Transaction[None]:
    """Replace each `data:` URL of a transcript or a turn with a reference. It reads one row at a time."""
    query = "SELECT session, position FROM harnest_entries WHERE entry LIKE $1"
    for key in (yield Statement(query, (HAS_FILE,))):
        where = "WHERE session = $1 AND position = $2"
        entry = json.loads((yield Statement(f"SELECT entry FROM harnest_entries {where}", key))[0][0])
        yield from _move(key[0], entry["message"])
        yield Statement(f"UPDATE harnest_entries SET entry = $3 {where}", (*key, json.dumps(entry)))
    query = "SELECT session, app, id FROM harnest_turns WHERE header LIKE $1"
    for session, *key in (yield Statement(query, (HAS_FILE,))):
        where = "WHERE app = $1 AND id = $2"
        turn = json.loads((yield Statement(f"SELECT header FROM harnest_turns {where}", key))[0][0])
        for holder in (turn["record"], *(entry["message"] for entry in turn["record"]["entries"])):
            yield from _move(session, holder)
        yield Statement(f"UPDATE harnest_turns SET header = $3 {where}", (*key, json.dumps(turn)))


def _move(session: str, holder: dict[str, Any]) -> Transaction[None]:
    for file in holder.get("attachments", ()):
        head, _, data = file["url"].partition(",")
        if head.startswith("data:") and head.endswith(";base64"):
            content = b64decode(data + "==")
            digest = hashlib.sha256(json.dumps([file["media_type"], file.get("name")]).encode() + content)
            asset_id = f"file_{digest.hexdigest()[:24]}"
            file |= {"url": f"asset:{asset_id}", "size_bytes": len(content)}
            query = "SELECT 1 FROM harnest_files WHERE session = $1 AND id = $2"
            if not (yield Statement(query, (session, asset_id))):
                yield from _insert(session, asset_id, file, content)


def _insert(session: str, asset_id: str, file: dict[str, Any], content: bytes) -> Transaction[None]:
    key = secrets.token_hex(16)
    about = {"place": "database", **{name: file.get(name) for name in ("media_type", "size_bytes", "name")}}
    yield Statement(
        """INSERT INTO harnest_files
        (key, id, about, size_bytes, store, pending_until, session, app, user_id, session_id, created_at)
        SELECT $1, $2, $3, $5, 'default', 0, key, app, user_id, id, updated_at
        FROM harnest_sessions WHERE key = $4""",
        (key, asset_id, json.dumps(about), session, len(content)),
    )
    chunks = [(key, at, content[at : at + CHUNK_BYTES]) for at in range(0, len(content), CHUNK_BYTES)]
    yield from each(for_rows("INSERT INTO harnest_file_chunks VALUES ($1, $2, $3)", chunks))
