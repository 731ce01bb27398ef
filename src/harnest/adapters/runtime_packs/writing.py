"""What writing an executable and writing an image have in common."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

from harnest.domain.toolchain.runtime_packs.inventory import StoredFile
from harnest.domain.toolchain.runtime_packs.ports import DamagedObject

CHUNK = 1 << 20
FILES_PER_SHARE = 64

T = TypeVar("T")


def shares(files: Sequence[T]) -> Iterator[Sequence[T]]:
    """Split files among threads, in the same way on every machine."""
    return (files[start : start + FILES_PER_SHARE] for start in range(0, len(files), FILES_PER_SHARE))


def checked_content(tree: Path, file: StoredFile) -> bytes:
    """Read a file of a tree, or raise `DamagedObject` if it is not what its inventory lists."""
    try:
        content = (tree / file.path).read_bytes()
    except FileNotFoundError:
        raise DamagedObject(file) from None
    if not file.holds(content):
        raise DamagedObject(file)
    return content


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def published(target: Path, *, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Like `Files.write`, for content too large to hold in memory. Its checksum does the work of a flush."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        draft.touch(mode=mode, exist_ok=False)
        with draft.open("wb") as out:
            yield out
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
