"""The shared libraries of a Linux runtime: all that its Python needs, except the C library's own."""

import os
import re
import shutil
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from harnest.domain.common.errors import HarnestError
from harnest.domain.common.processes import Command, Processes
from harnest.domain.progress import Notice, Progress

C_LIBRARY = re.compile(r"ld-|libc\.musl|lib(anl|c|dl|m|mvec|pthread|resolv|rt|util)\.so")
# Wheels count on finding these on the system. A small container has none of them.
EXPECTED_BY_WHEELS = ("libgcc_s.so.1", "libstdc++.so.6", "libz.so.1")
LDD_LINE = re.compile(r"^\t(?:(\S+) => )?(/.+) \(0x", re.MULTILINE)


def linked_libraries(processes: Processes, binaries: Sequence[Path]) -> dict[str, Path]:
    """Find the libraries that these binaries load on this machine, by name."""
    # Its exit code is no verdict: a package may ship a library for another platform.
    listing = processes.run(Command(["ldd", *binaries])).stdout if binaries else ""
    return {Path(name or path).name: Path(path) for name, path in LDD_LINE.findall(listing)}


class SharedLibraries:
    """Copies shared libraries into a runtime, and points its binaries at them."""

    def __init__(self, processes: Processes, progress: Progress, folder: Path) -> None:
        self._processes = processes
        self._progress = progress
        self._folder = folder

    def add_for_interpreter(self, binaries: Sequence[Path]) -> list[Path]:
        return [self._add(name, path) for name, path in self._needed_by(binaries).items()]

    def add_for_packages(self, packages: Path) -> None:
        """Copy the libraries that packages need and that wheels expect every system to have.

        Others, such as a graphics driver, may have to match the destination.
        """
        needed = {
            name: path
            for name, path in self._needed_by(sorted(packages.rglob("*.so"))).items()
            if not path.resolve().is_relative_to(self._folder.parent.resolve())
            and not (self._folder / name).exists()
        }
        for name in needed.keys() & EXPECTED_BY_WHEELS:
            self._add(name, needed.pop(name))
        if needed:
            names = ", ".join(sorted(needed))
            self._progress(
                Notice(f"packages use libraries that the destination must have: {names}", warning=True)
            )

    def relocate(self, binaries: Sequence[Path]) -> None:
        """Make each look for its libraries in the runtime, wherever that is."""
        if not shutil.which("patchelf"):
            raise HarnestError(
                "making this machine's Python portable needs `patchelf`, which is not on PATH\n"
                "  Install it (`apt install patchelf`), or let uv download a portable Python."
            )
        # Debugging tables can be most of a Python's size, and every launch would hash them.
        if shutil.which("strip"):
            self._run("strip", "--strip-debug", *binaries)
        for folder, neighbours in groupby(binaries, key=lambda binary: binary.parent):
            # An RPATH, unlike a RUNPATH, also holds for the extension modules that the interpreter loads.
            location = f"$ORIGIN/{os.path.relpath(self._folder, folder)}"
            self._run("patchelf", "--force-rpath", "--set-rpath", location, *neighbours)

    def _needed_by(self, binaries: Sequence[Path]) -> dict[str, Path]:
        found = linked_libraries(self._processes, binaries)
        return {name: path for name, path in sorted(found.items()) if not C_LIBRARY.match(name)}

    def _add(self, name: str, source: Path) -> Path:
        self._folder.mkdir(exist_ok=True)
        return Path(shutil.copyfile(source, self._folder / name))

    def _run(self, *arguments: str | Path) -> None:
        done = self._processes.run(Command(arguments))
        if done.code:
            raise HarnestError(f"{arguments[0]} failed on this machine's Python\n{done.stderr.strip()}")
