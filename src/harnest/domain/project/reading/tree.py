"""One reading of a project's folder: each listing and Python file is read once, and faults are gathered."""

import ast
import hashlib
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from harnest.domain.common.documents.reading import MIB, Document, Faults, read_bytes, read_document
from harnest.domain.common.documents.source import MAX_DEPTH, TOO_DEEP, refusal
from harnest.domain.common.errors import Diagnostic, InvalidProject
from harnest.domain.common.files import Files, FolderEntry
from harnest.domain.formats.layout import AGENT_FILE, CONFIG_FILE, is_excluded, is_litter, is_skipped, join
from harnest.domain.project.reading.python import retired_names

MAX_SOURCE_BYTES = 16 * MIB
MAX_PACKAGE_BYTES = 64 * MIB
"""A skill, a plugin or an extension, with all of its files."""
MAX_SUGGESTIONS = 3
NOT_A_PROJECT = "Name an agent's folder, or create one with `harnest init`."
_TYPED_SPACES = re.compile("[\xa0\u2000-\u200d\u202f\u3000]")
"""Python does not count these as printable, but the names of people's documents have them."""


def require_project(files: Files, folder: Path) -> Path:
    """Return a project's real path. Any other folder gets one plain error, not a list of faults."""
    root = files.resolve(folder)
    if files.entry(root) is None:
        raise refusal(str(folder), "does not exist", _projects_near(files, root))
    if files.entry(root / CONFIG_FILE) is None:
        repair = SourceTree(files, root).rename_to(CONFIG_FILE) or _projects_near(files, root)
        raise refusal(CONFIG_FILE, f"is missing, so {root} is not an agent project", repair)
    return root


def _projects_near(files: Files, root: Path) -> str:
    """Suggest the project that holds a path, those that it holds, or one beside it with a similar name."""

    def is_project(folder: Path) -> bool:
        with suppress(OSError):
            return bool(files.entry(folder / AGENT_FILE) and files.entry(folder / CONFIG_FILE))
        return False

    def names_in(folder: Path) -> list[str]:
        with suppress(OSError):
            return [each.name for each in files.entries(folder) if is_project(folder / each.name)]
        return []

    found = [parent for parent in root.parents if is_project(parent)][:1]
    if not found and files.entry(root):
        found = [root / name for name in names_in(root)[:MAX_SUGGESTIONS]]
    elif not found:
        found = [root.parent / name for name in get_close_matches(root.name, names_in(root.parent), n=1)]
    return f"Did you mean {' or '.join(map(str, found))}?" if found else NOT_A_PROJECT


class SourceTree:
    """Reads a project's folders and files, each one once, and gathers the faults that it meets."""

    def __init__(self, files: Files, root: Path) -> None:
        self.files = files
        self.root = root
        self.faults = Faults()
        self.modules: dict[str, ast.Module | None] = {}
        self.python: str | None = None
        """The minor version that the project runs on, once it is known."""
        self._listings: dict[str, dict[str, FolderEntry]] = {}

    def listing(self, folder: str) -> dict[str, FolderEntry]:
        """List a folder by name, without excluded trees and litter. A link or special file is a fault."""
        if folder not in self._listings:
            self._listings[folder] = {entry.name: entry for entry in self._list(folder)}
        return self._listings[folder]

    def _list(self, folder: str) -> Iterator[FolderEntry]:
        if folder.count("/") >= MAX_DEPTH:
            self.faults.add(folder, TOO_DEEP)
            return
        try:
            entries = self.files.entries(self.root / folder)
        except OSError as error:
            self.faults.add(folder or ".", f"cannot be read: {error.strerror}")
            return
        for entry in entries:
            if is_excluded(entry.name) or is_litter(entry.name):
                continue
            if not _TYPED_SPACES.sub("", entry.name).isprintable():
                cause = f"holds {entry.name!r}, whose name is not printable text"
                self.faults.add(folder or ".", cause, "Rename it.")
                continue
            if entry.kind == "link":
                self.faults.add(
                    join(folder, entry.name), "is a link", "Put a copy of its target in its place."
                )
            elif entry.kind == "special":
                self.faults.add(join(folder, entry.name), "is a special file", "Remove it.")
            yield entry

    def entry(self, path: str) -> FolderEntry | None:
        """Return what is at a path, or None if it is missing or reached through a link."""
        folder, _, name = path.rpartition("/")
        return self.listing(folder).get(name) if self.is_folder(folder) else None

    def is_folder(self, path: str) -> bool:
        return not path or ((entry := self.entry(path)) is not None and entry.kind == "folder")

    def is_file(self, path: str) -> bool:
        return (entry := self.entry(path)) is not None and entry.kind == "file"

    def require(self, path: str, repair: str) -> bool:
        """Tell whether the file can be read, and record a fault if it cannot."""
        entry = self.entry(path)
        if entry is None:
            self.faults.add(path, "is missing", self.rename_to(path) or repair)
        elif entry.kind == "folder":
            self.faults.add(path, "is a folder", "Put a regular file in its place.")
        return self.is_file(path)

    def rename_to(self, path: str) -> str | None:
        folder, _, wanted = path.rpartition("/")
        for name in self.listing(folder):
            if name.lower().removesuffix(".txt").replace(".yml", ".yaml") == wanted.lower():
                return f"Rename {name} to {wanted}."
        return None

    def discoverable(self, folder: str) -> list[FolderEntry]:
        """List the files and folders that must follow this folder's convention."""
        entries = self.listing(folder).values() if self.is_folder(folder) else ()
        return [
            entry
            for entry in entries
            if not is_skipped(entry.name)
            and (
                entry.kind == "file" or (entry.kind == "folder" and self._has_files(join(folder, entry.name)))
            )
        ]

    def _has_files(self, folder: str) -> bool:
        """Git does not remove a folder that still holds `__pycache__`, so such a shell is not a fault."""
        return any(
            entry.kind != "folder" or self._has_files(join(folder, entry.name))
            for entry in self.listing(folder).values()
            if not entry.name.startswith(("_", "."))
        )

    def walk(self, folder: str) -> Iterator[tuple[str, FolderEntry]]:
        """Yield every regular file below the folder, in a stable order."""
        for name, entry in self.listing(folder).items():
            if entry.kind == "folder":
                yield from self.walk(join(folder, name))
            elif entry.kind == "file":
                yield join(folder, name), entry

    def digest(self, package: str) -> str:
        """Hash a package's file names and contents. The result does not depend on where the package is."""
        digest = hashlib.sha256()
        contents = list(self.walk(package))
        if sum(entry.size for _, entry in contents) > MAX_PACKAGE_BYTES:
            self.faults.add(package or ".", f"is larger than the limit of {MAX_PACKAGE_BYTES:,} bytes")
            contents = []
        for path, _ in contents:
            with self.faults.collecting():
                content = read_bytes(self.files, self.root, path, MAX_PACKAGE_BYTES)
                name = path.removeprefix(package).removeprefix("/")
                digest.update(f"{name}\0{len(content)}\0".encode() + content)
        return f"sha256:{digest.hexdigest()}"

    def document(self, path: str) -> Document:
        return read_document(self.files, self.root, path)

    def module(self, path: str) -> ast.Module | None:
        if path not in self.modules:
            self.modules[path] = None
            with self.faults.collecting():
                source = read_bytes(self.files, self.root, path, MAX_SOURCE_BYTES)
                self.modules[path] = module = self._parse(source, path)
                self.faults.extend(retired_names(module, source, path))
        return self.modules[path]

    def _parse(self, source: bytes, path: str) -> ast.Module:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(source, path)
        except (RecursionError, MemoryError):
            fault = Diagnostic(path=path, cause="is nested too deeply for Python to parse")
        except (SyntaxError, ValueError) as error:
            fault = self._syntax_fault(error, source, path)
        raise InvalidProject([fault])

    def _syntax_fault(self, error: SyntaxError | ValueError, source: bytes, path: str) -> Diagnostic:
        message, line = (error.msg, error.lineno) if isinstance(error, SyntaxError) else (str(error), None)
        fault = Diagnostic(path=path, line=line or None, cause=f"is not valid Python: {message}")
        if b"\0" in source or "codec can't decode" in message or "encoding declaration" in message:
            return replace(fault, cause="is not UTF-8 text", repair="Save it as UTF-8.")
        ours = sys.version_info[:2]
        if self.python and tuple(map(int, self.python.split("."))) > ours:
            # The project's own interpreter has the last word, when it imports the file.
            cause = f"could not be checked, as Harnest runs on Python {ours[0]}.{ours[1]}: {message}"
            return replace(fault, cause=cause, severity="warning")
        return fault

    def warn(self, path: str, cause: str, repair: str | None = None) -> None:
        self.faults.append(Diagnostic(path=path, cause=cause, repair=repair, severity="warning"))
