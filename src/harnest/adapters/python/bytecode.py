"""Compiles an environment's bytecode, reusing what other environments have compiled.

The environment's own interpreter runs this file, so it imports only the standard library:

    python -I bytecode.py CACHE FOLDER...

A cache entry is named by the hash of its source and of the interpreter's version. An environment gets a
copy and never a link, so nothing that is done to one environment's bytecode reaches another's.
"""

import hashlib
import marshal
import os
import struct
import sys
import warnings
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from importlib.util import MAGIC_NUMBER
from pathlib import Path

CACHE_BYTES = 500 * 2**20
CHECKSUM_BYTES = 4


def compile_folders(cache: Path, folders: Sequence[str], limit: int = CACHE_BYTES) -> None:
    """Give every source file in the folders its bytecode, and keep the cache within `limit` bytes."""
    with suppress(OSError):  # Without a cache, everything is compiled.
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        compiled = sum(pool.map(partial(_compile_folder, cache), _sources(folders), chunksize=8))
    if compiled:
        _trim(cache, limit)


def _sources(folders: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    for top in folders:
        for folder, _, names in os.walk(top):
            if sources := [name for name in names if name.endswith(".py")]:
                yield folder, sources


def _compile_folder(cache: Path, sources: tuple[str, list[str]]) -> int:
    """Returns how many of the files were not in the cache."""
    folder, compiled = Path(sources[0]), 0
    (targets := folder / "__pycache__").mkdir(exist_ok=True)
    for name in sources[1]:
        target = targets / f"{name.removesuffix('.py')}.{sys.implementation.cache_tag}.pyc"
        # Packages ship files that are not meant to compile.
        with suppress(OSError, RecursionError, SyntaxError, ValueError):
            compiled += _compile_file(cache, folder / name, target)
    return compiled


def _compile_file(cache: Path, path: Path, target: Path) -> bool:
    status = path.stat()
    # The header of PEP 552, by which Python itself notices a later edit to the source.
    header = MAGIC_NUMBER + struct.pack("<3L", 0, int(status.st_mtime) % 2**32, status.st_size % 2**32)
    with suppress(FileNotFoundError):
        with target.open("rb") as existing:
            if existing.read(len(header)) == header:
                return False
        target.unlink()  # The environment that this one will replace may share the file.
    source = path.read_bytes()
    entry = cache / hashlib.sha256(sys.version.encode() + source).hexdigest()
    cached = _read(entry)
    target.write_bytes(header + (cached or _compile(source, path.name, entry)))
    return not cached


def _read(entry: Path) -> bytes | None:
    with suppress(OSError):
        content = entry.read_bytes()
        if content[:CHECKSUM_BYTES] == _checksum(code := content[CHECKSUM_BYTES:]):
            os.utime(entry)
            return code
    return None


def _compile(source: bytes, name: str, entry: Path) -> bytes:
    with warnings.catch_warnings(action="ignore"):
        code = marshal.dumps(compile(source, name, "exec", dont_inherit=True))  # An import sets the path.
    with suppress(OSError):
        entry.write_bytes(_checksum(code) + code)  # One that is read half written fails its checksum.
    return code


def _checksum(code: bytes) -> bytes:
    return zlib.crc32(code).to_bytes(CHECKSUM_BYTES)


def _trim(cache: Path, limit: int) -> None:
    """Remove the entries that have gone unused the longest."""
    entries = []
    for entry in cache.glob("*"):
        with suppress(OSError):  # Another sync may be trimming too.
            entries.append(((status := entry.stat()).st_mtime_ns, status.st_size, entry))
    for _, size, entry in sorted(entries, reverse=True):
        if (limit := limit - size) < 0:
            with suppress(OSError):
                entry.unlink()


if __name__ == "__main__":
    compile_folders(Path(sys.argv[1]), sys.argv[2:])
