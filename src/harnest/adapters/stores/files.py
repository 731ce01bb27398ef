"""The `FileCatalogue` port in SQL, and the bytes of files as rows."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

import msgspec

from harnest.adapters.stores import rows
from harnest.adapters.stores.codec import as_json
from harnest.adapters.stores.engine import Engine
from harnest.domain.assets.errors import AssetNotFoundError
from harnest.domain.assets.records import NO_SESSION, AssetScope, StoredFile

PENDING_SECONDS = 3600
FOR_EVER = 1e12
FILES = "SELECT key, user_id, session_id, store, id, created_at, expires_at, about FROM harnest_files"
IN_SCOPE = "app = $1 AND user_id = $2 AND session_id = $3"
ITS_SESSION = """(SELECT s.key FROM harnest_sessions AS s
    WHERE s.app = harnest_files.app AND s.user_id = harnest_files.user_id
    AND s.id = harnest_files.session_id)"""
JOIN_SESSION = f"UPDATE harnest_files SET session = {ITS_SESSION}, pending_until = 0"
IS_WAITING = f"session IS NULL AND pending_until > 0 AND id <> '' AND {ITS_SESSION} IS NOT NULL"
UNWANTED = ("session IS NULL AND pending_until < {now}", "expires_at < {now}")


class SqlFileCatalogue:
    """A row's `session` is emptied when that session is deleted, which is what makes the file unwanted.

    Its `id` is empty until its content is written, and `pending_until` is 0 once it has had a session.
    """

    def __init__(self, engine: Engine, app: str) -> None:
        self._engine = engine
        self._app = app

    async def begin(self, file: StoredFile) -> None:
        about = as_json(msgspec.convert(file, rows.StoredFile, from_attributes=True))
        await self._engine.write_one(
            """INSERT INTO harnest_files
            (app, user_id, session_id, key, store, id, created_at, expires_at, about, size_bytes,
                pending_until)
            VALUES ($1, $2, $3, $4, $5, '', $6, $7, $8, $9, {now} + $10)""",
            *self._of(file.scope),
            *(
                file.key,
                file.store,
                file.created_at,
                file.expires_at,
                about,
                file.size_bytes,
                PENDING_SECONDS,
            ),
        )

    async def finish(self, file: StoredFile) -> bool:
        if file.scope.session_id == NO_SESSION:
            query = "UPDATE harnest_files SET id = $2, pending_until = $3 WHERE key = $1"
            await self._engine.write_one(query, file.key, file.id, FOR_EVER)
            return True
        joined = await self._engine.write_one(
            f"{JOIN_SESSION}, id = $2 WHERE key = $1 AND {ITS_SESSION} IS NOT NULL RETURNING key",
            file.key,
            file.id,
        )
        if not joined:
            await self._engine.write_one("UPDATE harnest_files SET id = $2 WHERE key = $1", file.key, file.id)
        return bool(joined)

    async def join_sessions(self, scope: AssetScope | None = None) -> None:
        where, values = self._within(scope)
        if await self._engine.read(f"{FILES} WHERE {where} AND {IS_WAITING} LIMIT 1", *values):
            await self._engine.write_one(f"{JOIN_SESSION} WHERE {where} AND {IS_WAITING}", *values)

    async def find(self, scope: AssetScope, store: str, asset_id: str) -> StoredFile | None:
        query = f"""{FILES} WHERE {IN_SCOPE} AND id = $4 AND store = $5
            AND NOT ({UNWANTED[0]}) AND (expires_at IS NULL OR NOT {UNWANTED[1]}) LIMIT 1"""
        found = await self._engine.read(query, *self._of(scope), asset_id, store)
        return _file(found[0]) if found else None

    async def of_scope(self, scope: AssetScope) -> list[StoredFile]:
        query = f"""{FILES} WHERE {IN_SCOPE} AND id <> ''
            AND NOT ({UNWANTED[0]}) AND (expires_at IS NULL OR NOT {UNWANTED[1]})"""
        return [_file(row) for row in await self._engine.read(query, *self._of(scope))]

    async def of_user(self, user_id: str) -> list[StoredFile]:
        query = f"{FILES} WHERE app = $1 AND user_id = $2 ORDER BY created_at"
        return [_file(row) for row in await self._engine.read(query, self._app, user_id)]

    async def bytes_of_user(self, user_id: str) -> int:
        query = "SELECT SUM(size_bytes) FROM harnest_files WHERE app = $1 AND user_id = $2"
        return int((await self._engine.read(query, self._app, user_id))[0][0] or 0)

    async def stop_counting(self, file: StoredFile) -> None:
        await self._engine.write_one("UPDATE harnest_files SET size_bytes = 0 WHERE key = $1", file.key)

    async def discard(self, file: StoredFile) -> None:
        query = f"UPDATE harnest_files SET expires_at = 0 WHERE {IN_SCOPE} AND id = $4 AND store = $5"
        await self._engine.write_one(query, *self._of(file.scope), file.id, file.store)

    async def unwanted(self, scope: AssetScope | None, *, after: str, limit: int) -> list[StoredFile]:
        where, values = self._within(scope)
        # Each cause has an index.
        either = " UNION ".join(f"{FILES} WHERE {where} AND {cause}" for cause in UNWANTED)
        query = f"SELECT * FROM ({either}) AS f WHERE key > ${len(values) + 1} ORDER BY key LIMIT {limit:d}"
        return [_file(row) for row in await self._engine.read(query, *values, after)]

    async def forget(self, file: StoredFile) -> None:
        await self._engine.write_one("DELETE FROM harnest_files WHERE key = $1", file.key)

    def _of(self, scope: AssetScope) -> tuple[str, ...]:
        return self._app, scope.user_id, scope.session_id

    def _within(self, scope: AssetScope | None) -> tuple[str, tuple[str, ...]]:
        return (IN_SCOPE, self._of(scope)) if scope else ("app = $1", (self._app,))


def _file(row: Sequence[Any]) -> StoredFile:
    key, user_id, session_id, store, asset_id, created_at, expires_at, about = row
    return StoredFile(
        key=key,
        scope=AssetScope(user_id, session_id),
        store=store,
        id=asset_id,
        created_at=created_at,
        expires_at=expires_at,
        **msgspec.structs.asdict(msgspec.json.decode(about, type=rows.StoredFile)),
    )


class SqlContents:
    """Keeps bytes in the database, a chunk to a row, so that no statement holds a whole file."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def write(self, file: StoredFile, chunks: AsyncIterator[bytes], path: str | None) -> str:
        start = 0
        async for chunk in chunks:
            await self._engine.write_one(
                "INSERT INTO harnest_file_chunks VALUES ($1, $2, $3)", file.key, start, chunk
            )
            start += len(chunk)
        return file.id

    async def read(self, file: StoredFile, start: int, end: int) -> AsyncIterator[bytes]:
        query = """SELECT start, data FROM harnest_file_chunks
            WHERE file = $1 AND start <= $2 ORDER BY start DESC LIMIT 1"""
        while start < end:
            found = await self._engine.read(query, file.key, start)
            wanted = found[0][1][start - found[0][0] : end - found[0][0]] if found else b""
            if not wanted:
                raise AssetNotFoundError
            yield wanted
            start += len(wanted)

    async def delete(self, file: StoredFile) -> None:
        """The chunks go with the file's row in the catalogue."""

    async def signed_url(self, file: StoredFile, seconds: int) -> None:
        return None
