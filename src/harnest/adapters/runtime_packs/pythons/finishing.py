"""Takes the build machine out of an installed runtime, so that equal inputs give equal files."""

import csv
import io
import os
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harnest.domain.common.errors import HarnestError
from harnest.domain.common.processes import Command, Processes

# Either the plain line, or the three that installers write for a path too long for it.
INTERPRETER_LINE = re.compile(rb"\A#!(/bin/sh\n'''exec' .*\n' '''|.*)\n")
# Where and when a package was installed from.
INSTALLERS_NOTES = ("direct_url.json", "uv_build.json", "uv_cache.json")
# Bytecode can depend on what its process compiled before, so the split is the same on every machine.
BYTECODE_PROCESSES = 16
COMPILE = """
import gc, py_compile, sys, warnings
gc.disable()
warnings.simplefilter("ignore")
unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
for path in sys.stdin.buffer.read().decode().splitlines():
    py_compile.compile(path, quiet=2, invalidation_mode=unchecked)
"""


def forget_prefix(standard_library: Path, prefix: Path) -> None:
    """Remove the installation's path, which is under the user's home, from Python's build settings."""
    for settings in standard_library.glob("_sysconfig*"):
        _replace(settings, settings.read_bytes().replace(bytes(prefix), b"/install"))


def forget_home(binaries: Iterable[Path], prefix: Path) -> None:
    """Mask the user's home in the path that was compiled into a Python which was built there, as by pyenv.

    The path keeps its length, and its end, which a linker may share with another string.
    """
    home = Path.home()
    if home.name and prefix.is_relative_to(home):
        masked = b"/".ljust(len(bytes(home)), b"x") + bytes(prefix).removeprefix(bytes(home))
        for binary in binaries:
            mode = binary.stat().st_mode
            _replace(binary, binary.read_bytes().replace(bytes(prefix), masked))
            binary.chmod(mode)


def forget_build_folder(folder: Path, packages: Path, scripts: Path, *, programs: Path) -> None:
    """Remove the build folder's path from installed packages and scripts.

    Scripts then find Python on PATH, where the launcher puts `programs` first.
    """
    for record in packages.glob("*.dist-info/RECORD"):
        rows = []
        for row in filter(None, csv.reader(record.read_text(encoding="utf-8").splitlines())):
            if row[0].rpartition(".dist-info/")[2] in INSTALLERS_NOTES:
                (packages / row[0]).unlink(missing_ok=True)
            elif (
                row[0].startswith("..")
                and (path := (packages / row[0]).resolve()).parent == scripts.resolve()
            ):
                if script := _portable_script(path, folder, programs):
                    rows.append([Path(os.path.relpath(script, packages)).as_posix(), "", ""])
            else:
                rows.append(row)
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(sorted(rows))
        _replace(record, text.getvalue().encode())


def compile_bytecode(processes: Processes, python: Path, folder: Path) -> None:
    """Compile bytecode that Python never compares with its source, as the launcher verifies both."""
    sources = sorted(os.path.relpath(path, folder) for path in folder.rglob("*.py"))

    def compile_share(number: int) -> None:
        # A file that does not compile is passed over: packages ship some on purpose.
        command = Command([python, "-I", "-S", "-B", "-c", COMPILE], cwd=folder)
        done = processes.run(command, stdin="\n".join(sources[number::BYTECODE_PROCESSES]))
        if done.code:
            raise HarnestError(f"the runtime's bytecode could not be compiled\n{done.stderr.strip()}")

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(compile_share, range(BYTECODE_PROCESSES)))


def _portable_script(script: Path, folder: Path, programs: Path) -> Path | None:
    """None for a Windows wrapper, which has its interpreter's path built in."""
    if not script.exists():  # two packages list it, and it has been moved
        return None
    content = script.read_bytes()
    script.unlink()
    if bytes(folder.resolve()) in content or bytes(folder) in content:
        if not content.startswith(b"#!"):
            return None
        content = INTERPRETER_LINE.sub(b"#!/usr/bin/env python3\n", content)
    portable = programs / script.name
    portable.write_bytes(content)
    portable.chmod(0o755)
    return portable


def _replace(path: Path, content: bytes) -> None:
    """Never writes into the file, which may be a hardlink into the installer's cache."""
    path.unlink()
    path.write_bytes(content)
