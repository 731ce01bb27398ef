"""The list of every file in a runtime or an agent. Its hash is their digest.

The launcher reads the same format; contracts/pack-vectors.json keeps the two in step.
"""

import hashlib
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from harnest.domain.common.errors import HarnestError

HEADING = "harnest-inventory 1"
_LINE = re.compile(r"([0-9a-f]{64}) ([0-9]{1,18}) ([fx]) (.+)")
_BAD_CHARACTER = re.compile(r"[\x00-\x1f\\\ud800-\udfff]")
# Windows reads these as a drive, a stream, a device or another file's name.
_SPECIAL_ON_WINDOWS = re.compile(r":|[. ](/|$)|(^|/)(con|prn|aux|nul|com\d|lpt\d)(/|$)", re.IGNORECASE)


class InvalidInventory(HarnestError):
    """An inventory is malformed, or lists a path that cannot be unpacked."""


class StoredFile(NamedTuple):
    """One file in an inventory."""

    path: str
    sha256: str
    size: int
    executable: bool

    @property
    def object_name(self) -> str:
        """The name under which the content is stored.

        Hard links share their permissions, so a program is stored apart from data with the same bytes.
        """
        return f"{self.sha256[:2]}/{self.sha256}{'.x' if self.executable else ''}"

    def holds(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


class Inventory:
    """A checked, sorted list of files."""

    def __init__(self, files: Iterable[StoredFile], *, windows: bool) -> None:
        self.files = tuple(sorted(files))
        self.by_path = {file.path: file for file in self.files}
        if len(self.by_path) < len(self.files):
            raise InvalidInventory("a path is listed twice")
        # Joined into one path they have the same parts, and are checked several times as fast.
        if self.by_path and not _is_sound("/".join(self.by_path), windows):
            path = next(path for path in self.by_path if not _is_sound(path, windows))
            raise InvalidInventory(f"{path!r} is not a name that an executable can hold")
        for folder in {path.rpartition("/")[0] for path in self.by_path}:
            while folder:
                if folder in self.by_path:
                    raise InvalidInventory(f"{folder!r} is both a file and a folder")
                folder = folder.rpartition("/")[0]

    @classmethod
    def parse(cls, content: bytes, *, windows: bool) -> "Inventory":
        heading, *lines = content.decode(errors="surrogateescape").removesuffix("\n").split("\n")
        if heading != HEADING:
            raise InvalidInventory("its inventory has an unknown format")
        return cls(map(_parse_line, lines), windows=windows)

    @cached_property
    def content(self) -> bytes:
        lines = (
            f"{file.sha256} {file.size} {'x' if file.executable else 'f'} {file.path}" for file in self.files
        )
        return "\n".join([HEADING, *lines, ""]).encode()

    @cached_property
    def digest(self) -> str:
        return f"sha256:{hashlib.sha256(self.content).hexdigest()}"

    @cached_property
    def objects(self) -> tuple[StoredFile, ...]:
        """The first file of each distinct content, in the order that an archive keeps them."""
        first: dict[str, StoredFile] = {}
        for file in self.files:
            first.setdefault(file.object_name, file)
        return tuple(first.values())


def _is_sound(path: str, windows: bool) -> bool:
    leaves_the_tree = any(part in f"/{path}/" for part in ("//", "/./", "/../"))
    return not (
        leaves_the_tree or _BAD_CHARACTER.search(path) or (windows and _SPECIAL_ON_WINDOWS.search(path))
    )


def _parse_line(line: str) -> StoredFile:
    match = _LINE.fullmatch(line)
    if match is None:
        raise InvalidInventory(f"its inventory has the invalid line {line!r}")
    sha256, size, kind, path = match.groups()
    return StoredFile(path, sha256, int(size), kind == "x")
