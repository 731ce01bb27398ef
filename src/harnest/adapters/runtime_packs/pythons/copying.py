"""Copies the parts of a Python installation that an agent can use."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harnest.adapters.runtime_packs.pythons.finishing import (
    compile_bytecode,
    forget_build_folder,
    forget_home,
    forget_prefix,
)
from harnest.adapters.runtime_packs.pythons.libraries import SharedLibraries
from harnest.domain.common.errors import HarnestError
from harnest.domain.common.processes import Command, Processes
from harnest.domain.progress import Progress, step
from harnest.domain.toolchain.runtime_packs.ports import PortablePython

LEFT_OUT = shutil.ignore_patterns(
    # What belongs to the installation, not to Python.
    *("__pycache__", "site-packages", "dist-packages", "EXTERNALLY-MANAGED", "sitecustomize.py"),
    # Python's own tests, and what builds Python programs.
    *("test", "tests", "_test*", "_ctypes_test*", "xx*", "_xx*", "config-3*", "ensurepip", "*.a", "*.pdb"),
    # Desktop programs.
    *("idlelib", "tkinter", "_tkinter*", "turtle*", "tcl*.dll", "tk*.dll"),
    # These would put libraries under the GPL or a licence like it into the user's executable.
    *("readline.*", "_gdbm.*", "_dbm.*", "nis.*"),
)

# On Windows, conda keeps what the standard library links to among the libraries of all its other packages.
CONDA_LIBRARY = re.compile(r"(lib)?(bz2|crypto|expat|ffi|lzma|mpdec|sqlite3|ssl|zlib|zstd)\b")

DESCRIBE = """
import json, platform, sys, sysconfig
installed = {"base": sys.base_prefix, "platbase": sys.base_exec_prefix}
paths = sysconfig.get_paths(vars=installed)
folders = [paths[name] for name in ("stdlib", "include", "purelib", "scripts")]
print(json.dumps([platform.python_version(), sys._base_executable, sys.base_prefix, *folders]))
"""


@dataclass(frozen=True)
class Layout:
    """The paths of a Python installation."""

    version: str
    executable: Path
    prefix: Path
    standard_library: Path
    headers: Path
    packages: Path
    scripts: Path


class PythonCopy:
    """A copy of a Python installation in another folder."""

    def __init__(self, processes: Processes, progress: Progress, source: Path, folder: Path) -> None:
        self._processes = processes
        self._progress = progress
        self._source = self._describe(source)
        self._folder = folder
        self._libraries = SharedLibraries(processes, progress, folder / "lib")
        self.version = self._source.version

    @contextmanager
    def portable(self, origin: Literal["python-build-standalone", "relocated"]) -> Iterator[PortablePython]:
        with step(self._progress, f"Copying Python {self.version}"):
            executable = self._copy_interpreter(relocate=origin == "relocated")
            for_building = self._copy_build_files()
            copy = self._describe(executable)
            if copy.prefix.resolve() != self._folder.resolve():
                raise HarnestError(
                    f"{self._source.executable} cannot be moved: its copy still uses {copy.prefix}"
                )
            copy.packages.mkdir(parents=True, exist_ok=True)

        yield PortablePython(
            executable=executable, packages=copy.packages, version=self.version, origin=origin
        )

        with step(self._progress, "Compiling bytecode"):
            for path in (*for_building, self._folder / ".lock"):  # the lock is uv's
                path.unlink(missing_ok=True)
            forget_prefix(copy.standard_library, self._source.prefix)
            forget_build_folder(self._folder, copy.packages, copy.scripts, programs=executable.parent)
            if sys.platform == "linux":
                self._libraries.add_for_packages(copy.packages)
                forget_home([executable, *self._folder.glob("lib/libpython*")], self._source.prefix)
            compile_bytecode(self._processes, executable, self._folder)

    def _describe(self, python: Path) -> Layout:
        done = self._processes.run(Command([python, "-I", "-B", "-c", DESCRIBE]))
        if done.code:
            raise HarnestError(f"{python} does not run\n{done.stderr.strip()}")
        version, *paths = json.loads(done.stdout)
        return Layout(version, *map(Path, paths))

    def _copy_of(self, path: Path) -> Path:
        return self._folder / path.relative_to(self._source.prefix)

    def _copy_interpreter(self, *, relocate: bool) -> Path:
        source = self._source
        _copy_folder(source.standard_library, self._copy_of(source.standard_library))
        if sys.platform == "win32":
            _copy_folder(source.prefix / "DLLs", self._folder / "DLLs")
            for pattern in ("python.exe", "*.dll", "LICENSE*"):
                for path in source.prefix.glob(pattern):
                    shutil.copyfile(path, self._folder / path.name)
            for path in source.prefix.glob("Library/bin/*.dll"):
                if CONDA_LIBRARY.match(path.name):
                    shutil.copyfile(path, self._folder / "DLLs" / path.name)
            return self._folder / "python.exe"

        executable = self._folder / "bin" / "python3"
        executable.parent.mkdir()
        shutil.copy(source.executable, executable)
        executable.with_name("python").symlink_to(executable.name)
        if sys.platform == "darwin":
            for library in source.prefix.glob("lib/libpython*.dylib"):
                shutil.copy(library, self._folder / "lib")
        else:
            modules = sorted(self._copy_of(source.standard_library).glob("lib-dynload/*.so"))
            originals = [source.prefix / module.relative_to(self._folder) for module in modules]
            libraries = self._libraries.add_for_interpreter([source.executable.resolve(), *originals])
            if relocate:
                self._libraries.relocate([executable, *modules, *libraries])
        return executable

    def _copy_build_files(self) -> list[Path]:
        """A package that has no wheel compiles against these."""
        copied: list[Path] = []
        for folder in filter(Path.is_dir, (self._source.headers, self._source.prefix / "libs")):
            _copy_folder(folder, self._copy_of(folder))
            copied += filter(Path.is_file, self._copy_of(folder).rglob("*"))
        return copied


def _copy_folder(source: Path, target: Path) -> None:
    shutil.copytree(source, target, ignore=LEFT_OUT, copy_function=shutil.copyfile)
