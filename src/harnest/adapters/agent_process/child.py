"""The agent process as a child of the tool, or as a fork of a warm process that behaves like one."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from harnest.adapters.agent_process.channel import Channel
from harnest.adapters.agent_process.spawning import UNSUITABLE, can_fork, spawn
from harnest.domain.common.errors import HarnestError, RunFailed
from harnest.domain.common.release import VERSION
from harnest.domain.formats.plan import ApplicationPlan
from harnest.domain.toolchain.agent_process.commands import AgentCommand
from harnest.domain.toolchain.agent_process.ports import Launch
from harnest.domain.toolchain.agent_process.replies import ending, result_of

STOP_SECONDS = 15


class ChildProcesses:
    """Starts each agent process in the interpreter of the agent's environment."""

    @contextmanager
    def start(self, launch: Launch) -> Iterator["_Agent"]:
        with ExitStack() as lifetime:
            yield _Agent(launch, lifetime)


class _Agent:
    """It starts at the first command, which decides whether a warm process may fork it."""

    def __init__(self, launch: Launch, lifetime: ExitStack) -> None:
        self._launch = launch
        self._lifetime = lifetime
        self._child: _Child | None = None

    def call(self, command: AgentCommand, plan: ApplicationPlan) -> Any:
        if not self._child:
            ours, theirs = socket.socketpair()
            channel = self._lifetime.enter_context(closing(Channel(ours)))
            with theirs:
                self._child = _Child(self._launch, channel, theirs.fileno(), command.warm_parts(plan))
            self._lifetime.callback(self._child.stop)
        return self._child.call(command, plan)


class _Child:
    def __init__(self, launch: Launch, channel: Channel, far_end: int, warm_parts: Sequence[str]) -> None:
        self._launch = launch
        self._channel = channel
        # To read from a terminal it must stay in our job, where Ctrl-C reaches it by itself. Otherwise
        # it gets a session of its own, so that a signal to our whole group does not reach it twice.
        self._shares_job = sys.platform == "win32" or os.isatty(0)
        forked = None
        if warm_parts and launch.warm_seconds and can_fork():
            from harnest.adapters.agent_process.warm.client import fork

            forked = fork(launch, warm_parts, far_end, shares_job=self._shares_job)
        self._process = forked or spawn(
            launch.python,
            "harnest.entrypoints.agent.child",
            (far_end, *launch.inherited),
            cwd=launch.root,
            env=launch.variables,
            start_new_session=not self._shares_job,
        )

    def call(self, command: AgentCommand, plan: ApplicationPlan) -> Any:
        request = {
            "command": command.name,
            "fields": command.model_dump(),
            "plan": plan.model_dump(mode="json"),
        }
        with self._forwarding_signals() as forwarded:
            with suppress(ConnectionError):  # it has died, and the missing reply will say so
                self._channel.send(request)
            reply = self._channel.receive()
        if forwarded and (reply is None or "result" not in reply):
            signal.raise_signal(forwarded[0])  # it was stopped on our account, and now so are we
        if reply is not None:
            return result_of(reply)
        code = self._process.wait()
        if code == UNSUITABLE:
            raise HarnestError(
                f"{self._launch.python} does not have Harnest {VERSION}\n"
                "  Install it there, with the agent's dependencies, or leave out --python and HARNEST_PYTHON."
            )
        raise RunFailed(f"the agent process {ending(code)}")

    def stop(self) -> None:
        try:
            self._channel.close()  # which tells it to end
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(STOP_SECONDS)
        finally:
            self._process.kill()
            if not self._shares_job:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    @contextmanager
    def _forwarding_signals(self) -> Iterator[list[int]]:
        forwarded: list[int] = []

        def forward(number: int, frame: object) -> None:
            forwarded.append(number)
            if number != signal.SIGINT or not self._shares_job:
                self._process.send_signal(number)

        in_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
        previous = {number: signal.signal(number, forward) for number in numbers}
        try:
            yield forwarded
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
