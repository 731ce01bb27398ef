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
    (folder, names), compiled = sources, 0
    os.makedirs(f"{folder}/__pycache__", exist_ok=True)
    for name in names:
        target = f"{folder}/__pycache__/{name.removesuffix('.py')}.{sys.implementation.cache_tag}.pyc"
        # Packages ship files that are not meant to compile.
        with suppress(OSError, RecursionError, SyntaxError, ValueError):
            compiled += _compile_file(cache, f"{folder}/{name}", target)
    return compiled


def _compile_file(cache: Path, path: str, target: str) -> bool:
    status = os.stat(path)
    # The header of PEP 552, by which Python itself notices a later edit to the source.
    header = MAGIC_NUMBER + struct.pack("<3L", 0, int(status.st_mtime) % 2**32, status.st_size % 2**32)
    if os.path.exists(target):
        if _read(target, len(header)) == header:
            return False
        os.unlink(target)  # The environment that this one will replace may share the file.
    source = _read(path)
    entry = f"{cache}/{hashlib.sha256(sys.version.encode() + source).hexdigest()}"
    cached = _cached(entry)
    code = cached or _compile(source, os.path.basename(path), entry)
    try:
        _write(target, header + code)
    except OSError:  # On a full disk, a good header before half the code would break the import.
        os.unlink(target)
    return not cached


def _cached(entry: str) -> bytes | None:
    with suppress(OSError):
        content = _read(entry)
        if content[:CHECKSUM_BYTES] == _checksum(code := content[CHECKSUM_BYTES:]):
            os.utime(entry)
            return code
    return None


def _compile(source: bytes, name: str, entry: str) -> bytes:
    with warnings.catch_warnings(action="ignore"):
        code = marshal.dumps(compile(source, name, "exec", dont_inherit=True))  # An import sets the path.
    with suppress(OSError):
        _write(entry, _checksum(code) + code)  # One that is read half written fails its checksum.
    return code


def _read(path: str, size: int = -1) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read(size)


def _write(path: str, content: bytes) -> None:
    with open(path, "wb") as file:
        file.write(content)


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
