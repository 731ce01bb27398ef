"""The `Linker` port on the local disk."""

import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import BinaryIO

from harnest.adapters.runtime_packs.writing import CHUNK, checked_content, published, sha256_of, shares
from harnest.domain.toolchain.artifacts.manifest import as_json
from harnest.domain.toolchain.runtime_packs.formats import (
    FRAME_LENGTH,
    TRAILER,
    TRAILER_MAGIC,
    ExecutableHeader,
    Section,
)
from harnest.domain.toolchain.runtime_packs.inventory import Inventory, StoredFile


class LocalLinker:
    """Writes archives, and joins them to a launcher as one executable."""

    def __init__(self, compression: int = 4) -> None:
        self._compression = compression

    def archive(self, tree: Path, inventory: Inventory, target: Path) -> None:
        seal = target.with_name(f"{target.name}.sha256")
        if target.is_file() and seal.is_file() and seal.read_bytes() == _seal_of(target, inventory):
            return
        with published(target) as out, ThreadPoolExecutor(os.cpu_count()) as threads:
            out.write(_frame(inventory.content))
            out.writelines(threads.map(partial(self._frames, tree), shares(inventory.objects)))
        seal.write_bytes(_seal_of(target, inventory))

    def link(
        self, target: Path, header: ExecutableHeader, *, launcher: Path, agent: Path, runtime: Path | None
    ) -> int:
        with published(target, mode=0o777) as out:
            body = _Body(out)
            body.append(_chunks(launcher))
            sections = {"runtime": body.append_section(header.runtime, runtime)} if runtime else {}
            sections["agent"] = body.append_section(header.agent, agent)
            rendered = as_json(header.model_copy(update=sections))
            body.append([rendered])
            out.write(TRAILER.pack(len(rendered), body.checksum, TRAILER_MAGIC))
            return out.tell()

    def is_executable(self, path: Path) -> bool:
        if not path.is_file() or path.stat().st_size < TRAILER.size:
            return False
        with path.open("rb") as file:
            file.seek(-len(TRAILER_MAGIC), os.SEEK_END)
            return file.read() == TRAILER_MAGIC

    def _frames(self, tree: Path, files: Sequence[StoredFile]) -> bytes:
        contents = (checked_content(tree, file) for file in files)
        return b"".join(_frame(zlib.compress(each, self._compression, -zlib.MAX_WBITS)) for each in contents)


class _Body:
    """All of an executable before its trailer."""

    def __init__(self, out: BinaryIO) -> None:
        self._out = out
        self.checksum = 0

    def append(self, chunks: Iterable[bytes]) -> None:
        for chunk in chunks:
            self._out.write(chunk)
            self.checksum = zlib.crc32(chunk, self.checksum)

    def append_section(self, section: Section, archive: Path) -> Section:
        offset = self._out.tell()
        with ThreadPoolExecutor(1) as thread:  # The checksum takes as long as the copy.
            checksum = thread.submit(_checksum, archive, self.checksum)
            self._out.writelines(_chunks(archive))
        self.checksum = checksum.result()
        return Section(digest=section.digest, offset=offset, size=self._out.tell() - offset)


def _checksum(path: Path, checksum: int) -> int:
    for chunk in _chunks(path):
        checksum = zlib.crc32(chunk, checksum)
    return checksum


def _frame(content: bytes) -> bytes:
    return FRAME_LENGTH.pack(len(content)) + content


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, CHUNK), b"")


def _seal_of(archive: Path, inventory: Inventory) -> bytes:
    return f"{inventory.digest} {sha256_of(archive)}".encode()
