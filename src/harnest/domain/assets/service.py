"""Saving, reading and deleting the files of an application's sessions."""

import asyncio
import hashlib
import secrets
import time
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from io import BytesIO
from typing import IO

from harnest.domain.assets.authored import AUTHORED, AuthoredContents
from harnest.domain.assets.errors import AssetQuotaError, AssetStoreError, AssetValidationError
from harnest.domain.assets.ports import CHUNK_BYTES, AuthoredStores, Contents, FileCatalogue, Media
from harnest.domain.assets.records import ASSET_ID, DEFAULT_STORE, AssetScope, Facts, StoredFile
from harnest.domain.formats.server import size_text

FILES_URL = "HARNEST_FILES_URL"
BATCH = 100
CONCURRENT_WRITES = 3
"""Each holds buffers or a database connection. Other files wait their turn in temporary files."""

Chunks = bytes | Iterable[bytes] | AsyncIterable[bytes]


@dataclass(frozen=True, kw_only=True)
class NewFile:
    """Content that has arrived whole and is not stored yet."""

    content: IO[bytes]
    media_type: str
    size_bytes: int
    name: str | None = None
    facts: Facts = field(default_factory=dict)
    id: str | None = None
    """Set for a file that is named after its content, so that a session keeps it only once."""


class Assets:
    """The files of one application. Every file belongs to one session of one user, and goes when it goes.

    New files of the default store go to the last of `places`. The others hold files from before a change of
    settings.
    """

    def __init__(
        self, catalogue: FileCatalogue, places: Mapping[str, Contents], media: Media, stores: AuthoredStores
    ) -> None:
        self.media = media
        self.user_bytes: int | None = None
        """The most that one user's files may take."""
        self._catalogue = catalogue
        self._stores = stores
        self._authored = AuthoredContents(stores)
        self._default_place = list(places)[-1]
        self._places = {**places, AUTHORED: self._authored}
        self._writes = asyncio.Semaphore(CONCURRENT_WRITES)

    @asynccontextmanager
    async def receive(
        self, chunks: Chunks, media_type: str, name: str | None = None, *, max_bytes: int | None = None
    ) -> AsyncIterator[NewFile]:
        """Take in a stream, with little of it in memory, and hold it for the length of the block."""
        with self.media.spool() as spool:
            async for chunk in as_stream(chunks):
                check_size(spool.tell() + len(chunk), max_bytes)
                spool.write(chunk)
            yield NewFile(content=spool, media_type=media_type, size_bytes=spool.tell(), name=name)

    async def inspect(self, new: NewFile) -> NewFile:
        """Check that a file is whole and of its stated type, and measure it."""
        try:
            if not new.size_bytes:
                raise AssetValidationError("is empty")
            media_type, facts = await self.media.inspect(new.content, new.media_type)
        except AssetValidationError as fault:
            raise AssetValidationError(f"{new.name or 'The file'} {fault}") from None
        return replace(new, media_type=media_type, facts=facts)

    async def save(
        self,
        scope: AssetScope,
        new: NewFile,
        *,
        store: str = DEFAULT_STORE,
        hidden: bool = False,
        retention_seconds: float | None = None,
        path: str | None = None,
    ) -> tuple[StoredFile, bool]:
        """Store a file. Also say whether its session exists; if not, `join_session` must follow."""
        asset_id = new.id if new.id and not retention_seconds else f"file_{secrets.token_hex(12)}"
        asset_id += "-h" if hidden else ""  # A caller's copy of the same content is another file.
        if new.id and (same := await self._catalogue.find(scope, store, asset_id)):
            return same, True
        now = time.time()
        file = StoredFile(
            key=secrets.token_hex(16),
            place=self._default_place if store == DEFAULT_STORE and store not in self._stores else AUTHORED,
            scope=scope,
            store=store,
            id=asset_id,
            media_type=new.media_type,
            size_bytes=new.size_bytes,
            created_at=now,
            expires_at=now + retention_seconds if retention_seconds else None,
            name=new.name,
            facts=new.facts,
            hidden=hidden,
        )
        if file.place == AUTHORED and store not in self._stores:
            raise AssetStoreError(f"There is no @lifecycle.storage.assets({store!r})")
        async with self._writes:
            await self._catalogue.begin(file)
            await self._check_quota(file)
            try:
                file = replace(file, id=await self._place_of(file).write(file, _chunks_of(new.content), path))
            except Exception:  # Otherwise tries during an outage would use up the user's quota.
                await self._catalogue.stop_counting(file)
                raise
        return file, await self._catalogue.finish(file)

    async def join_session(self, scope: AssetScope) -> None:
        """Give a session that has just been made the files that were saved for it."""
        await self._catalogue.join_sessions(scope)

    async def find(self, scope: AssetScope, asset_id: str, store: str = DEFAULT_STORE) -> StoredFile | None:
        if not (ASSET_ID.fullmatch(asset_id) and (store == DEFAULT_STORE or store in self._stores)):
            return None
        file = await self._catalogue.find(scope, store, asset_id)
        if store in self._stores and (file is None or file.place == AUTHORED):
            found = await self._authored.find(scope, store, asset_id)
            return found and (file or found)
        return file

    def read(self, file: StoredFile, start: int = 0, end: int | None = None) -> AsyncIterator[bytes]:
        end = file.size_bytes if end is None else min(end, file.size_bytes)
        return self._place_of(file).read(file, start, end) if start < end else as_stream(())

    async def content(self, file: StoredFile) -> bytes:
        return b"".join([chunk async for chunk in self.read(file)])

    async def signed_url(self, file: StoredFile, seconds: int) -> str | None:
        return await self._place_of(file).signed_url(file, seconds)

    async def delete(self, file: StoredFile) -> None:
        await self._catalogue.discard(file)
        await self._remove(file)

    async def of_scope(self, scope: AssetScope) -> list[StoredFile]:
        """List a session's files."""
        return await self._catalogue.of_scope(scope)

    async def of_user(self, user_id: str) -> list[StoredFile]:
        """List every file that is kept for a user, in any session and any store."""
        return await self._catalogue.of_user(user_id)

    async def delete_of_user(self, user_id: str) -> int:
        """Delete every file of a user, and return how many there were."""
        files = await self.of_user(user_id)
        for file in files:
            await self.delete(file)
        return len(files)

    async def delete_of_session(self, scope: AssetScope) -> None:
        """Delete the content of a session that has been deleted."""
        await self._remove_unwanted(scope)
        for store in self._stores.values():
            await store.delete_scope(scope=scope)

    async def sweep(self) -> None:
        """Delete the content of every file that has expired or lost its session."""
        await self._catalogue.join_sessions()
        await self._remove_unwanted(None)

    async def _check_quota(self, file: StoredFile) -> None:
        """The file is listed by now, so uploads that race each count the others."""
        if self.user_bytes and await self._catalogue.bytes_of_user(file.scope.user_id) > self.user_bytes:
            await self._catalogue.forget(file)
            raise AssetQuotaError(
                f"The user's files would pass their limit of {size_text(self.user_bytes)}. "
                "Delete some files or sessions"
            )

    async def _remove_unwanted(self, scope: AssetScope | None) -> None:
        after, failure = "", None
        while files := await self._catalogue.unwanted(scope, after=after, limit=BATCH):
            for file in files:
                try:
                    await self._remove(file)
                except Exception as error:  # One store's trouble must not keep the files of the others.
                    failure = error
            after = files[-1].key
        if failure:
            raise failure

    async def _remove(self, file: StoredFile) -> None:
        await self._place_of(file).delete(file)
        await self._catalogue.forget(file)

    def _place_of(self, file: StoredFile) -> Contents:
        if file.place not in self._places:
            raise AssetStoreError(f"The file {file.id} is in an object store, and {FILES_URL} is not set")
        return self._places[file.place]


def whole_file(content: bytes, media_type: str, name: str | None = None) -> NewFile:
    """Describe content that is in memory. Its id is the same in every run, so that recordings replay."""
    digest = hashlib.sha256(f"{media_type}\0{name or ''}\0".encode(errors="replace"))
    digest.update(content)
    asset_id = f"file_{digest.hexdigest()[:24]}"
    return NewFile(
        content=BytesIO(content), media_type=media_type, size_bytes=len(content), name=name, id=asset_id
    )


def check_size(size: int, limit: int | None) -> None:
    if limit is not None and size > limit:
        raise AssetQuotaError(f"A file is larger than the limit of {size_text(limit)}")


async def as_stream(chunks: Chunks) -> AsyncIterator[bytes]:
    if isinstance(chunks, AsyncIterable):
        async for chunk in chunks:
            yield chunk
    else:
        for chunk in [chunks] if isinstance(chunks, bytes | bytearray) else chunks:
            yield chunk


async def _chunks_of(content: IO[bytes]) -> AsyncIterator[bytes]:
    content.seek(0)
    while chunk := content.read(CHUNK_BYTES):
        yield chunk
