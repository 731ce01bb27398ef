"""The tool's side of a warm process."""

import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from harnest.adapters.agent_process.channel import Channel
from harnest.adapters.agent_process.spawning import spawn
from harnest.adapters.agent_process.warm.sockets import address_for, listen, start_variables
from harnest.domain.common.release import VERSION
from harnest.domain.toolchain.agent_process.ports import Launch

START_SECONDS = 30


class ForkedProcess:
    """An agent process that a warm process has forked. It has the methods of `Popen` that the tool uses."""

    def __init__(self, channel: Channel, pid: int) -> None:
        self._channel = channel
        self._code: int | None = None
        self.pid = pid

    def wait(self, timeout: float | None = None) -> int:
        if self._code is None:
            if not self._channel.has_news(timeout):
                raise subprocess.TimeoutExpired("the agent process", timeout or 0)
            self._code = (self._channel.receive() or {"code": -signal.SIGKILL})["code"]
            self._channel.close()
        return self._code

    def send_signal(self, number: int, /) -> None:
        if self._code is None and not self._channel.has_news(0):
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)


def fork(launch: Launch, parts: Sequence[str], far_end: int, *, shares_job: bool) -> ForkedProcess | None:
    """Have a warm process with these parts fork an agent process. None if that could differ from a child."""
    variables = start_variables(launch.variables)
    if launch.inherited or _depends_on_folder(variables) or None in (sys.stdin, sys.stdout, sys.stderr):
        return None
    # A process can join our job, and so have our terminal, only from within our session.
    session = os.getsid(0) if shares_job else None
    if session in (0, os.getpgrp()):  # No shell of ours has made this job, so none will follow it.
        return None
    request = {"root": launch.root, "variables": dict(launch.variables), "job": os.getpgrp() * shares_job}
    names = launch.variables.keys() - variables.keys()
    with suppress(OSError):  # A new interpreter may work, and otherwise says what is wrong.
        address = address_for(VERSION, launch.python, parts, variables, session, launch.warm_seconds)
        with suppress(ConnectionError, FileNotFoundError, TimeoutError):
            return _ask(address, request, far_end, names)
        _start(address, launch, parts, variables, session)
        return _ask(address, request, far_end, names)
    return None


def _depends_on_folder(variables: Mapping[str, str]) -> bool:
    """With PYTHONPATH, a framework's imports could even find the project's own code."""
    paths = (variables.get(name) for name in ("SSL_CERT_DIR", "SSL_CERT_FILE"))
    return bool(variables.get("PYTHONPATH")) or any(path and not Path(path).is_absolute() for path in paths)


def _start(
    address: Path, launch: Launch, parts: Sequence[str], variables: Mapping[str, str], session: int | None
) -> None:
    with listen(address) as listener:
        starter = spawn(
            launch.python,
            "harnest.entrypoints.agent.warm",
            [listener.fileno()],
            cwd="/",
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **({"process_group": 0} if session else {"start_new_session": True}),
        )
    order = {"parts": parts, "seconds": launch.warm_seconds, "session": session}
    starter.communicate(json.dumps(order).encode())


def _ask(address: Path, request: object, far_end: int, names: set[str]) -> ForkedProcess | None:
    """`names` are the command's variables that the warm process lacks. None if its imports read any."""
    with ExitStack() as unless_forked:
        connection = unless_forked.enter_context(socket.socket(socket.AF_UNIX))
        connection.settimeout(START_SECONDS)
        connection.connect(str(address))
        channel = Channel(connection)
        if "read" not in (greeting := channel.receive() or {}):
            raise ConnectionResetError("the warm process has ended")
        if greeting["read"] is None or names.intersection(greeting["read"]):
            return None
        socket.send_fds(connection, [b"\0"], [0, 1, 2, far_end])
        channel.send(request)
        if "pid" not in (started := channel.receive() or {}):
            return None
        connection.settimeout(None)
        unless_forked.pop_all()
        return ForkedProcess(channel, started["pid"])
