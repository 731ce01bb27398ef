"""A project as it would be after an edit, so that the edit can be checked before it is made."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harnest.domain.files import Entry, Files, FileTooLarge
from harnest.domain.project.edits import Write


class Overlay:
    """`Files` whose reads see the writes. Everything else goes to the real files."""

    def __init__(self, files: Files, root: Path, writes: Iterable[Write]) -> None:
        root = files.resolve(root)
        self._files = files
        self._contents = {root / write.path: write.content for write in writes}
        self._planned: dict[Path, Entry | None] = {}
        for path, content in self._contents.items():
            self._planned[path] = (
                None if content is None else Entry(path.name, "file", len(content), False, 0)
            )
            for folder in path.parents if content is not None else ():
                if files.entry(folder) is None:
                    self._planned[folder] = Entry(folder.name, "folder", 0, True, 0)

    def entry(self, path: Path) -> Entry | None:
        return self._planned[path] if path in self._planned else self._files.entry(path)

    def entries(self, folder: Path) -> list[Entry]:
        entries: dict[str, Entry | None] = {entry.name: entry for entry in self._files.entries(folder)}
        entries.update((path.name, entry) for path, entry in self._planned.items() if path.parent == folder)
        return [entry for _, entry in sorted(entries.items()) if entry]

    def read(self, path: Path, *, limit: int | None = None) -> bytes:
        content = self._contents.get(path)
        if content is None:
            return self._files.read(path, limit=limit)
        if limit is not None and len(content) > limit:
            raise FileTooLarge(path, limit)
        return content

    def __getattr__(self, name: str) -> Any:
        return getattr(self._files, name)
