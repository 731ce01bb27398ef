"""The `VirtualEnvironments` port on this machine."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harnest.domain.common.errors import HarnestError
from harnest.domain.common.files import Files
from harnest.domain.common.processes import Command, Processes
from harnest.domain.toolchain.environments.ports import VirtualEnvironment


class LocalVirtualEnvironments:
    """Creates and copies virtual environments on the local disk."""

    def __init__(self, files: Files, processes: Processes) -> None:
        self._files = files
        self._processes = processes

    def at(self, folder: Path, version: str) -> VirtualEnvironment:
        if sys.platform == "win32":
            return VirtualEnvironment(folder, folder / "Scripts/python.exe", folder / "Lib/site-packages")
        return VirtualEnvironment(
            folder, folder / "bin/python", folder / f"lib/python{version}/site-packages"
        )

    @contextmanager
    def created(self, folder: Path, version: str, *, python: Path) -> Iterator[VirtualEnvironment]:
        with self._staged(folder, version) as staged:
            arguments: list[str | Path] = [python, "-I", "-m", "venv", "--without-pip", "--prompt", "harnest"]
            made = self._processes.run(Command([*arguments, staged.folder]))
            if made.code:
                raise HarnestError(f"{python} could not create an environment\n{made.stdout}{made.stderr}")
            if sys.platform == "win32":
                # Otherwise uv builds the path into each script's .exe, where it cannot be changed.
                self._files.append(staged.folder / "pyvenv.cfg", b"relocatable = true\n")
            yield staged

    @contextmanager
    def copied(
        self, folder: Path, version: str, *, source: Path, built_in: Path
    ) -> Iterator[VirtualEnvironment]:
        with self._staged(folder, version) as staged:
            # Installers replace files and never write into them, so two environments can share one.
            shutil.copytree(source, staged.folder, symlinks=True, copy_function=_share, dirs_exist_ok=True)
            self._retarget_scripts(staged, built_in, folder)
            yield staged

    def compile_bytecode(self, python: Path, folders: Sequence[Path]) -> None:
        from platformdirs import user_cache_path

        cache = user_cache_path("harnest", appauthor=False) / "bytecode"
        # Its exit code is no verdict: an environment works without bytecode.
        self._processes.run(Command([python, "-I", Path(__file__).with_name("bytecode.py"), cache, *folders]))

    @contextmanager
    def _staged(self, folder: Path, version: str) -> Iterator[VirtualEnvironment]:
        with self._files.staged_folder(folder) as staging:
            staged = self.at(staging, version)
            yield staged
            self._retarget_scripts(staged, staging, folder)

    def _retarget_scripts(self, environment: VirtualEnvironment, old: Path, new: Path) -> None:
        """A script names its interpreter by absolute path; the rest of an environment can move."""
        if old == new:
            return
        for script in environment.python.parent.iterdir():
            if (
                script.is_file()
                and not script.is_symlink()
                and bytes(old) in (content := script.read_bytes())
            ):
                self._files.write(script, content.replace(bytes(old), bytes(new)))


def _share(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # a file system without hard links
        shutil.copy2(source, target)
