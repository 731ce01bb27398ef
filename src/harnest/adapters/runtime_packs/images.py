"""The `ImageWriter` port on the local disk. What it writes does not depend on the time or the user."""

import hashlib
import io
import json
import os
import posixpath
import tarfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from tarfile import TarInfo

from harnest.adapters.runtime_packs.writing import CHUNK, checked_content, published, sha256_of, shares
from harnest.domain.toolchain.runtime_packs.image_layout import MARK
from harnest.domain.toolchain.runtime_packs.inventory import StoredFile
from harnest.domain.toolchain.runtime_packs.ports import Folder, Layer, LayerContent

COMPRESSION = 4
# One fixed time for every file. It is not 0, which some tools read as "unknown".
MODIFIED = 1

_Entry = tuple[TarInfo, StoredFile | None]


class LocalImageWriter:
    """Writes layers as compressed tar files, and an image as a tar file of those."""

    def layer(self, content: LayerContent, target: Path) -> Layer:
        seal = target.with_name(f"{target.name}.json")
        with suppress(OSError, ValueError, TypeError):  # It is missing or damaged, so it is written again.
            source, digest, unpacked = json.loads(seal.read_bytes())
            if (source, digest) == (content.fingerprint, f"sha256:{sha256_of(target)}"):
                return Layer(target, digest, unpacked, target.stat().st_size)
        plain = hashlib.sha256()
        with published(target) as out, ThreadPoolExecutor(os.cpu_count()) as threads:
            # A gzip file may be a series of gzip files, so each share is compressed on its own.
            for part, packed in threads.map(partial(_packed, content.tree), shares(list(_entries(content)))):
                plain.update(part)
                out.write(packed)
            plain.update(end := bytes(2 * tarfile.BLOCKSIZE))
            out.write(_gzip(end))
        digest, unpacked = f"sha256:{sha256_of(target)}", f"sha256:{plain.hexdigest()}"
        seal.write_text(json.dumps([content.fingerprint, digest, unpacked]))
        return Layer(target, digest, unpacked, target.stat().st_size)

    def write(self, target: Path, members: Mapping[str, bytes | Path]) -> int:
        with published(target) as out, tarfile.TarFile(fileobj=out, mode="w", copybufsize=CHUNK) as archive:
            for position, (name, member) in enumerate(members.items()):
                with member.open("rb") if isinstance(member, Path) else io.BytesIO(member) as source:
                    size = source.seek(0, os.SEEK_END)
                    source.seek(0)
                    archive.addfile(_header(name, size=size), source)
                if position == 0:  # The first member is the one that `is_image` reads.
                    for folder in _parents(members):
                        archive.addfile(_header(folder, tarfile.DIRTYPE, mode=0o755))
        return target.stat().st_size

    def is_image(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(8 * tarfile.BLOCKSIZE)
        return start.startswith(b"index.json\0") and f'"{MARK}"'.encode() in start


def _entries(content: LayerContent) -> Iterator[_Entry]:
    files = {posixpath.join(content.place, file.path): file for file in content.inventory.files}
    folders = dict.fromkeys(_parents({**files, **content.links, **content.folders}), Folder())
    for name, folder in sorted({**folders, **content.folders}.items()):
        yield _header(name, tarfile.DIRTYPE, mode=folder.mode, owner=folder.owner), None
    for name, target in content.links.items():
        yield _header(name, tarfile.SYMTYPE, mode=0o777, target=target), None
    first: dict[str, str] = {}
    for name, file in files.items():
        mode = 0o755 if file.executable else 0o644
        if file.size and (original := first.setdefault(file.object_name, name)) != name:
            yield _header(name, tarfile.LNKTYPE, mode=mode, target=original), None
        else:
            yield _header(name, mode=mode, size=file.size), file


def _packed(tree: Path, entries: Sequence[_Entry]) -> tuple[bytes, bytes]:
    """Return a part of a tar file, plain and compressed."""
    parts = []
    for header, file in entries:
        parts.append(header.tobuf(tarfile.PAX_FORMAT, "utf-8"))
        if file:
            parts += [checked_content(tree, file), bytes(-file.size % tarfile.BLOCKSIZE)]
    plain = b"".join(parts)
    return plain, _gzip(plain)


def _gzip(content: bytes) -> bytes:
    """The gzip module's header differs between versions of Python."""
    return zlib.compress(content, COMPRESSION, 16 + zlib.MAX_WBITS)


def _parents(paths: Mapping[str, object]) -> list[str]:
    folders = set()
    for path in paths:
        while (path := posixpath.dirname(path)) and path not in folders:
            folders.add(path)
    return sorted(folders)


def _header(
    name: str,
    kind: bytes = tarfile.REGTYPE,
    *,
    mode: int = 0o644,
    size: int = 0,
    owner: int = 0,
    target: str = "",
) -> TarInfo:
    header = TarInfo(name)
    header.type, header.mode, header.size, header.uid, header.linkname = kind, mode, size, owner, target
    header.mtime = MODIFIED
    return header
