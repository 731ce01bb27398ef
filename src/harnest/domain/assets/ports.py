"""What keeping files needs: a catalogue, places for their bytes, and something that understands media."""

from collections.abc import AsyncIterable, AsyncIterator, Mapping
from typing import IO, Protocol, runtime_checkable

from harnest.domain.assets.records import AssetMediaMetadata, AssetRecord, AssetScope, Facts, StoredFile

CHUNK_BYTES = 2**19


class FileCatalogue(Protocol):
    """The list of an application's files, in the database of its sessions.

    A file is unwanted once its session is gone, it has expired, or it was discarded. Its row stays until its
    content has been deleted, so that a crash or an outage leaves nothing behind for good.
    """

    async def begin(self, file: StoredFile) -> None:
        """List a file whose content is about to be written. Unless it gets a session, it lasts an hour."""

    async def finish(self, file: StoredFile) -> bool:
        """Make the file readable under its id. False if its session does not exist yet."""

    async def join_sessions(self, scope: AssetScope | None = None) -> None:
        """Give files that were finished before their session was made to that session."""

    async def find(self, scope: AssetScope, store: str, asset_id: str) -> StoredFile | None: ...

    async def of_scope(self, scope: AssetScope) -> list[StoredFile]:
        """List a session's readable files."""

    async def of_user(self, user_id: str) -> list[StoredFile]:
        """List all that is kept for a user, oldest first, whether or not it is still wanted."""

    async def bytes_of_user(self, user_id: str) -> int:
        """Sum the sizes of those files."""

    async def stop_counting(self, file: StoredFile) -> None:
        """Leave a file out of that sum. It stays listed, so that any part that was written is deleted."""

    async def discard(self, file: StoredFile) -> None:
        """Make a file unwanted, with any other copy that has its id."""

    async def unwanted(self, scope: AssetScope | None, *, after: str, limit: int) -> list[StoredFile]:
        """List them in the order of their keys."""

    async def forget(self, file: StoredFile) -> None: ...


class Contents(Protocol):
    """One place that keeps the bytes of files. Its failures are `AssetStoreError` or `StoreUnavailable`."""

    async def write(self, file: StoredFile, chunks: AsyncIterator[bytes], path: str | None) -> str:
        """Store a file durably, and return its id. Only an authored store gives another than `file.id`."""

    def read(self, file: StoredFile, start: int, end: int) -> AsyncIterator[bytes]: ...

    async def delete(self, file: StoredFile) -> None:
        """Remove the content, which may be missing or written in part."""

    async def signed_url(self, file: StoredFile, seconds: int) -> str | None:
        """Return an address that anyone can fetch for a while, if this place has such addresses."""


class Media(Protocol):
    """Measures and scales files, away from the event loop. A bad file raises `AssetValidationError`."""

    def spool(self) -> IO[bytes]:
        """Open a temporary file, to hold content while it is checked."""

    async def inspect(self, content: IO[bytes], media_type: str) -> tuple[str, Facts]:
        """Check that content is whole and of its stated type. Return its type and its measurements."""

    async def fit(self, content: IO[bytes], media_type: str) -> tuple[bytes, str]:
        """Return an image in a size and a format that every provider takes."""


class AssetStorage(Protocol):
    """A store of files that an author supplies, with `@lifecycle.storage.assets(name)`."""

    async def start(self) -> None: ...

    async def close(self) -> None: ...

    async def save(
        self,
        *,
        scope: AssetScope,
        media_type: str,
        chunks: AsyncIterable[bytes],
        metadata: AssetMediaMetadata | None = None,
        retention_seconds: float | None = None,
        path: str | None = None,
    ) -> AssetRecord: ...

    async def stat(self, *, scope: AssetScope, asset_id: str) -> AssetRecord | None: ...

    def open(self, *, scope: AssetScope, asset_id: str) -> AsyncIterator[bytes]: ...

    async def delete(self, *, scope: AssetScope, asset_id: str) -> bool: ...

    async def delete_scope(self, *, scope: AssetScope) -> int: ...


@runtime_checkable
class AssetURLStorage(Protocol):
    """An authored store whose files a model's provider can fetch."""

    async def signed_url(self, *, scope: AssetScope, asset_id: str, expires_in: int) -> str: ...


AuthoredStores = Mapping[str, AssetStorage]
