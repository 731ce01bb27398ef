"""A warm process's own side: it waits for commands, and forks an agent process for each."""

import io
import json
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from harnest.adapters.agent_process.channel import Channel
from harnest.adapters.agent_process.warm.imports import Imports

CHECK_SECONDS = 1
STREAMS = ("stdin", "stdout", "stderr")


def forked_for_a_command(descriptor: int, load: Callable[[Sequence[str]], object]) -> int:
    """Be the warm process of a listening socket. `load` imports the parts that the tool asked for.

    This returns only in an agent process, with the descriptor of its channel to the tool.
    """
    started = time.time_ns()
    listener = _Listener(socket.socket(fileno=descriptor))
    order = json.load(sys.stdin)
    if os.fork():  # The tool waits only for this first process, so it is left with no child to reap.
        os._exit(0)
    imports = Imports(lambda: load(order["parts"]), since_ns=started)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while (connection := listener.accept(order["seconds"], order["session"])) and imports.are_current():
        if os.fork() == 0:
            listener.socket.close()
            _fork_and_report(connection)
            return _take_over(connection, imports)
        connection.close()
    listener.remove()
    os._exit(0)


class _Listener:
    def __init__(self, listening: socket.socket) -> None:
        self.socket = listening
        self._address = Path(listening.getsockname())
        self._identity = self._address.stat()

    def accept(self, seconds: float, session: int | None) -> socket.socket | None:
        """None after that long with no command, or once the socket or the terminal's session has gone."""
        deadline = time.time() + seconds  # The monotonic clock stops while a laptop sleeps.
        while not select.select([self.socket], [], [], CHECK_SECONDS)[0]:
            if time.time() > deadline or not self._is_ours() or (session and _has_ended(session)):
                return None
        with suppress(FileNotFoundError):
            os.utime(self._address)
        return self.socket.accept()[0]

    def remove(self) -> None:
        if self._is_ours():
            self._address.unlink(missing_ok=True)
        self.socket.close()

    def _is_ours(self) -> bool:
        with suppress(FileNotFoundError):
            return os.path.samestat(self._address.stat(), self._identity)
        return False


def _has_ended(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _fork_and_report(connection: socket.socket) -> None:
    """Return in a new process. This one stays as its parent, which alone can learn its exit code."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if pid := os.fork():
        try:
            Channel(connection).send({"code": os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])})
        finally:
            os._exit(0)


def _take_over(connection: socket.socket, imports: Imports) -> int:
    """Become what a child of the tool would be."""
    with connection:
        channel = Channel(connection)
        channel.send({"read": None if imports.read is None else sorted(imports.read)})
        descriptors = socket.recv_fds(connection, 1, len(STREAMS) + 1)[1]
        if not (request := channel.receive()):
            os._exit(0)
        os.chdir(request["root"])
        os.environ.update(imports.written | request["variables"])
        if request["job"]:
            os.setpgid(0, request["job"])
        else:
            os.setsid()
        *streams, far_end = descriptors
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
            os.close(descriptor)
            _reopen(number)
        channel.send({"pid": os.getpid()})
    return far_end


def _reopen(number: int) -> None:
    """Python chose a stream's buffering, and whether it can seek, for the file that it started with."""
    name = STREAMS[number]
    old = getattr(sys, name)
    is_unbuffered = number > 0 and old.write_through
    binary: Any = os.fdopen(number, "wb" if number else "rb", 0 if is_unbuffered else -1, closefd=False)
    getattr(binary, "raw", binary).name = old.name
    by_line = not is_unbuffered and (name == "stderr" or binary.isatty())
    new = io.TextIOWrapper(binary, old.encoding, old.errors, "\n", by_line, old.write_through)
    new.mode = old.mode  # type: ignore[misc]
    setattr(sys, name, new)
    setattr(sys, f"__{name}__", new)
