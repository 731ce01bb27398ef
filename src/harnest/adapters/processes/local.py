"""The `Processes` port on this machine."""

import asyncio
import codecs
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

from harnest.domain.common.processes import Command, Finished, ProgramNotFound

GRACE_SECONDS = 5


class LocalProcesses:
    """Runs commands as child processes."""

    def run(self, command: Command, *, stdin: str = "", timeout: float | None = None) -> Finished:
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(
                command.arguments,
                shell=isinstance(command.arguments, str),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                encoding="utf-8",
                errors="replace",
                **_placement(command),
            )
        except FileNotFoundError as error:
            raise ProgramNotFound(f"{error.filename} was not found") from None
        with process:
            try:
                stdout, stderr = process.communicate(stdin, timeout)
            except BaseException as error:
                _stop_group(process.pid, force=True)
                if isinstance(error, subprocess.TimeoutExpired):
                    raise TimeoutError(f"still running after {timeout} s") from None
                raise
        return Finished(process.returncode, stdout, stderr)

    @asynccontextmanager
    async def start(self, command: Command) -> AsyncIterator["_Running"]:
        starting = asyncio.create_task(_create(command))
        try:
            # If asyncio's start is cancelled, it kills the command and leaves the rest of its group running.
            process = await asyncio.shield(starting)
            with _stopped_if_we_die(process.pid):
                yield _Running(process)
        finally:
            await _stop(await starting)


async def _create(command: Command) -> asyncio.subprocess.Process:
    options: dict[str, Any] = _placement(command) | {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
    }
    try:
        if isinstance(command.arguments, str):
            return await asyncio.create_subprocess_shell(command.arguments, **options)
        return await asyncio.create_subprocess_exec(*command.arguments, **options)
    except FileNotFoundError as error:
        raise ProgramNotFound(f"{error.filename} was not found") from None


async def _stop(process: asyncio.subprocess.Process) -> None:
    try:
        _stop_group(process.pid, force=False)
        await asyncio.wait([asyncio.ensure_future(process.wait())], timeout=GRACE_SECONDS)
    finally:
        _stop_group(process.pid, force=True)


class _Running:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process

    async def output(self) -> AsyncIterator[str]:
        assert self._process.stdout
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while chunk := await self._process.stdout.read(65536):
            yield decoder.decode(chunk)

    async def wait(self) -> int:
        return await self._process.wait()


@contextmanager
def _stopped_if_we_die(leader: int) -> Iterator[None]:
    """Have a shell stop a process group when our pipe to it closes, which happens even if we are killed."""
    if sys.platform == "win32":
        yield
        return
    script = f"read -r _; kill -s TERM -- -{leader}"
    with subprocess.Popen(["/bin/sh", "-c", script], stdin=subprocess.PIPE, start_new_session=True) as shell:
        try:
            yield
        finally:
            shell.kill()


def _placement(command: Command) -> dict[str, Any]:
    return {"cwd": command.cwd, "env": command.environment, "start_new_session": True}


def _stop_group(leader: int, *, force: bool) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(leader)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL if force else signal.SIGTERM)
