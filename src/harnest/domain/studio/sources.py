"""The files that Studio shows, edits and shares. Every path from a browser or a model passes here."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from harnest.domain.common.documents.reading import MIB, decode, read_bytes
from harnest.domain.common.documents.source import refusal
from harnest.domain.common.errors import Diagnostic, HarnestError
from harnest.domain.common.files import Files, FolderEntry
from harnest.domain.formats.layout import CONFIG_FILE, contained, is_excluded, is_litter, join
from harnest.domain.project.editing.overlay import Overlay
from harnest.domain.project.edits import Edits, Move, Write, revision
from harnest.domain.project.reading.service import Projects

MAX_FILE_BYTES = MIB
MAX_ENTRIES = 20_000
MAX_PATH_LENGTH = 512
BUILD_FOLDERS = frozenset({"build", "dist", "target", "htmlcov"})
DEPENDENCY_FOLDERS = frozenset({"node_modules", "site-packages"})
# A virtual environment, a conda one and a compiled artifact may have any name.
GENERATED_MARKERS = frozenset({"pyvenv.cfg", "conda-meta", "harnest-manifest.json"})
SECRET_ENDINGS = (".env", ".pem", ".key", ".p12", ".pfx", "id_rsa", "id_ed25519", "credentials.json")


@dataclass(frozen=True)
class SourceFile:
    """A file's text. Its revision is None if it is not on disk."""

    path: str
    text: str
    revision: str | None


@dataclass(frozen=True)
class FileChange:
    """A file's text before and after a change. None stands for a file that does not exist."""

    path: str
    before: str | None
    after: str | None

    @classmethod
    def of(cls, write: Write, *, before: str | None) -> Self:
        return cls(write.path, before, None if write.content is None else decode(write.content, write.path))


def is_source_name(name: str) -> bool:
    """Tell whether Studio may show a file or folder of this name."""
    name = name.casefold().rstrip(". ")  # as some disks read it
    is_secret = name.endswith(SECRET_ENDINGS) or ".env." in name
    is_generated = is_excluded(name) or name in DEPENDENCY_FOLDERS or name.endswith(".egg-info")
    return name.isprintable() and not (name.startswith(".") or is_secret or is_generated or is_litter(name))


class Sources:
    """Lists, reads and writes a project's source files, and refuses every other path."""

    def __init__(self, files: Files, edits: Edits) -> None:
        self._files = files
        self._edits = edits

    def entries(self, root: Path) -> dict[str, FolderEntry]:
        """List the project by path, links included, so that two listings differ whenever it has changed."""
        found: dict[str, FolderEntry] = {}
        for path, entry in self._walk(root):
            found[path] = entry
            if len(found) > MAX_ENTRIES:
                raise HarnestError(
                    f"{root.name} holds more than the limit of {MAX_ENTRIES:,} files and folders. "
                    "Move its data elsewhere, or into a hidden folder."
                )
        return found

    def inventory(self, root: Path) -> dict[str, int]:
        """Return the size of each source file, by its path."""
        return {path: entry.size for path, entry in self.entries(root).items() if entry.kind == "file"}

    def require(self, root: Path, path: str) -> FolderEntry | None:
        """Return what is at the path, or None. Raise `HarnestError` if the path is not for source."""
        if contained(path) != path or len(path) > MAX_PATH_LENGTH:
            raise HarnestError(f"{path[:MAX_PATH_LENGTH]!r} is not a path inside the project")
        parts = path.split("/")
        is_named_as_source = all(map(is_source_name, parts)) and parts[0].casefold() not in BUILD_FOLDERS
        if not is_named_as_source or any(self._is_generated(root / folder) for folder in _folders(path)):
            raise HarnestError(
                f"{path} is a hidden, environment or generated file, which Studio does not open"
            )
        for place in (*_folders(path), path):
            entry = self._files.entry(root / place)
            if entry and entry.kind not in ("file", "folder"):
                raise HarnestError(f"{place} is a link or a special file, which Studio does not open")
        return entry

    def read(self, root: Path, path: str) -> SourceFile:
        self.require(root, path)
        content = read_bytes(self._files, root, path, MAX_FILE_BYTES)
        if b"\0" in content and not content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            raise refusal(path, "is not a text file")
        return SourceFile(path, decode(content, path), revision(content))

    def plan(self, root: Path, path: str, text: str | None, planned_on: str | None) -> Write:
        """Plan a write that applies only at revision `planned_on`. A `text` of None deletes the file."""
        entry = self.require(root, path)
        if max(len((text or "").encode()), entry.size if entry else 0) > MAX_FILE_BYTES:
            raise HarnestError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        draft = self._edits.draft(root)
        if text is None:
            draft.delete(path)
        else:
            draft.write(path, text)
        return Write(path, draft.content(path), planned_on)

    def save(self, root: Path, path: str, text: str, planned_on: str | None) -> SourceFile:
        write = self.plan(root, path, text, planned_on)
        self._edits.apply(root, [write])
        return SourceFile(path, text, revision(write.content))

    def require_movable(self, root: Path, path: str) -> None:
        """Raise `HarnestError` unless the path is a file that may be renamed or deleted."""
        entry = self.require(root, path)
        if not entry or entry.kind != "file":
            raise HarnestError(f"{path} is not a file of the project")
        if path.casefold() == CONFIG_FILE:
            raise HarnestError(f"{path} makes this folder a project, so it has to stay")

    def rename(self, root: Path, path: str, to: str) -> None:
        self.require_movable(root, path)
        if self.require(root, to):
            raise HarnestError(f"{to} already exists, and Studio will not overwrite it")
        self._edits.apply(root, [Move(path, to)])

    def diagnose(self, root: Path, writes: Iterable[Write]) -> tuple[Diagnostic, ...]:
        """Return the faults that the project would have after the writes."""
        return Projects(Overlay(self._files, root, writes)).check(root).diagnostics

    def diagnose_drafts(self, root: Path, drafts: Mapping[str, str]) -> tuple[Diagnostic, ...]:
        return self.diagnose(root, [self.plan(root, path, text, None) for path, text in drafts.items()])

    def text(self, root: Path, path: str) -> str | None:
        """Return a file's text, or None if there is no such file."""
        return self.read(root, path).text if self.require(root, path) else None

    def changed_since(self, root: Path, writes: Iterable[Write]) -> list[str]:
        draft = self._edits.draft(root)
        return [write.path for write in writes if revision(draft.content(write.path)) != write.revision]

    def _walk(self, root: Path) -> Iterator[tuple[str, FolderEntry]]:
        folders = [""]
        for folder in folders:
            entries = []
            with suppress(OSError):  # `check` reports a folder that cannot be read
                entries = self._files.entries(root / folder)
            if folder and any(entry.name in GENERATED_MARKERS for entry in entries):
                continue
            for entry in entries:
                path = join(folder, entry.name)
                if is_source_name(entry.name) and path.casefold() not in BUILD_FOLDERS:
                    folders += [path] if entry.kind == "folder" else []
                    yield path, entry

    def _is_generated(self, folder: Path) -> bool:
        return any(self._files.entry(folder / marker) for marker in GENERATED_MARKERS)


def _folders(path: str) -> list[str]:
    """From the top down."""
    return [folder.as_posix() for folder in reversed(PurePosixPath(path).parents[:-1])]
