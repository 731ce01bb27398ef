"""What a warm process's imports depended on, so that it is never used once any of that has changed."""

import os
import ssl
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

CLOCK_TICK_NS = 10_000_000
"""A file's times come from a clock that may lag by this much."""


class Imports:
    """Runs some imports, and notes the variables and files that they used."""

    def __init__(self, load: Callable[[], object], *, since_ns: int) -> None:
        before = dict(os.environ)
        self.read: set[str] | None = set()
        """The variables that were looked up. None if a library went through them all."""
        with self._noting_reads(os.environ), self._noting_reads(os.environb):
            load()
        self.written = dict(os.environ.items() - before.items())
        self._stamps = {path: _stamp(path) for path in _sources()}
        # A file that changed during the imports may have been read before that, and stamped after it.
        self._is_mixed = any(
            stamp and since_ns - CLOCK_TICK_NS <= stamp[0] <= time.time_ns()
            for stamp in self._stamps.values()
        )

    def are_current(self) -> bool:
        """Whether a new interpreter would import the same code."""
        return not self._is_mixed and all(_stamp(path) == stamp for path, stamp in self._stamps.items())

    @contextmanager
    def _noting_reads(self, variables: Mapping[Any, Any]) -> Iterator[None]:
        imports, usual = self, type(variables)

        class Noting(usual):  # type: ignore[misc, valid-type]
            def __getitem__(self, name: str | bytes) -> Any:
                if imports.read is not None:
                    imports.read.add(os.fsdecode(name))
                return super().__getitem__(name)

            def __iter__(self) -> Any:
                imports.read = None
                return super().__iter__()

        variables.__class__ = Noting  # In place, for the libraries that hold the object itself.
        try:
            yield
        finally:
            variables.__class__ = usual


def _sources() -> set[str]:
    """A folder on the path changes when any package is installed in it or removed."""
    modules = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    path_files = (str(file) for folder in sys.path for file in Path(folder).glob("*.pth"))
    certificates = ssl.get_default_verify_paths()  # aiohttp loads them as it is imported.
    others = (sys.executable, f"{sys.prefix}/pyvenv.cfg", certificates.cafile, certificates.capath)
    return set(filter(None, (*modules, *sys.path, *path_files, *others, "/etc/localtime")))


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116  A `Path` for each would double the time of a check.
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
