"""Servers that are started, watched and stopped by a process that has imported nothing of the agent's."""

import os
import signal
import socket
import subprocess
import sys
import traceback
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from pydantic import BaseModel

from harnest.adapters.agent_process.channel import Channel
from harnest.adapters.agent_process.spawning import can_fork, interrupts_held, spawn
from harnest.domain.common.errors import RunFailed
from harnest.domain.formats.plan import ApplicationPlan
from harnest.domain.formats.server import resolve_settings
from harnest.domain.toolchain.agent_process.commands import AgentCommand, PlaygroundPages
from harnest.domain.toolchain.agent_process.replies import ending, reply_of, result_of
from harnest.entrypoints.agent.lifetime import in_background, run_process, stop_as_orphan
from harnest.entrypoints.agent.pages import serve_agent
from harnest.entrypoints.containers.agent import AgentContainer, start_logging
from harnest.entrypoints.interrupts import signal_self
from harnest.entrypoints.startup import exit_now, freeze_gc

START_SECONDS = 60


class Work(BaseModel):
    """What a worker serves."""

    model_config = AgentCommand.model_config

    listener: int
    settings: Mapping[str, Any]
    http: Mapping[str, Any]
    pages: PlaygroundPages | None
    announce: bool = False
    replicated: bool = False
    reloaded: bool = False


class WorkerProcess:
    """One server: a fork of this process or, on macOS and Windows, a new interpreter."""

    def __init__(self, container: AgentContainer, work: Work) -> None:
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        with theirs:
            start = _Fork if can_fork() else _spawn
            self._process: _Fork | subprocess.Popen[bytes] = start(container, work, ours, theirs)

    def wait_until_ready(self, seconds: float | None = None) -> None:
        """Raises what stopped it from starting."""
        answered = False
        try:
            answered = self._channel.has_news(seconds)
        finally:
            if not answered:
                self._process.kill()
                self.wait()
        if not answered:
            raise RunFailed(f"the server had not started after {seconds:g} s")
        reply = self._channel.receive()
        if reply is None or "result" not in reply:
            code = self.wait()
            result_of(reply or {"error": f"the server {ending(code)} while starting", "ran": True})

    def show_fault(self, fault: str) -> None:
        """Tell its Playground why the latest edit is not being served."""
        with suppress(OSError):  # It has ended.
            self._channel.send({"fault": fault})

    def stop(self) -> None:
        """It finishes the turns it is running first."""
        with suppress(OSError):
            self._channel.send({"stop": True})

    def poll(self) -> int | None:
        if (code := self._process.poll()) is not None:
            self._channel.close()
        return code

    def wait(self) -> int:
        code = self._process.wait()
        self._channel.close()
        return code


class _Fork:
    """A forked worker, with the methods of `Popen` that are used here."""

    def __init__(
        self, container: AgentContainer, work: Work, ours: socket.socket, theirs: socket.socket
    ) -> None:
        # Each worker must be the only one to hold its end, and this process the only one to hold ours.
        os.register_at_fork(after_in_child=ours.close)
        sys.stdout.flush()
        self._code: int | None = None
        with interrupts_held():
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self._pid = os.fork()  # our one other thread only waits on a socket, and holds no lock
            if self._pid == 0:
                os.setsid()  # Ctrl-C is the parent's to pass on, so that a worker is told to stop only once
                signal.signal(signal.SIGINT, signal.SIG_IGN)  # which drops one that came before that
                signal.signal(signal.SIGINT, signal.SIG_DFL)
        if self._pid == 0:
            _be_worker(container, work, Channel(theirs))

    def kill(self) -> None:
        os.kill(self._pid, signal.SIGKILL)

    def poll(self) -> int | None:
        return self._reap(os.WNOHANG)

    def wait(self) -> int:
        code = self._reap(0)
        assert code is not None
        return code

    def _reap(self, flags: int) -> int | None:
        if self._code is None:
            pid, status = os.waitpid(self._pid, flags)
            if pid:
                self._code = os.waitstatus_to_exitcode(status)
        return self._code


def _spawn(
    container: AgentContainer, work: Work, ours: socket.socket, theirs: socket.socket
) -> subprocess.Popen[bytes]:
    apart: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    process = spawn(Path(sys.executable), __name__, (theirs.fileno(), work.listener), path=sys.path, **apart)
    theirs.close()
    order = {"plan": container.plan().model_dump(mode="json"), "work": work.model_dump()}
    with suppress(ConnectionError):  # It has died, and `wait_until_ready` will say so.
        Channel(ours).send(order | {"root": container.root(), "state": container.state_folder()})
    return process


def main(descriptor: int) -> NoReturn:
    """Be a worker in a new interpreter, for the process at the other end of this socket."""

    def work() -> None:
        (connection := socket.socket(fileno=descriptor)).set_inheritable(False)
        channel = Channel(connection)
        if not (order := channel.receive()):
            return
        plan, state = ApplicationPlan.model_validate(order["plan"]), order["state"] and Path(order["state"])
        container = AgentContainer(plan=plan, root=Path(order["root"]), state_folder=state)
        start_logging(container)
        freeze_gc()
        _be_worker(container, Work.model_validate(order["work"]), channel)

    run_process(work)


def _be_worker(container: AgentContainer, work: Work, channel: Channel) -> NoReturn:
    started, fault = False, ""

    def obey_parent() -> None:
        nonlocal fault
        while message := channel.receive():
            fault = message.get("fault", fault)
            if "stop" in message:
                signal_self(signal.SIGTERM)
        stop_as_orphan()

    def ready() -> None:
        nonlocal started
        started = True
        channel.send({"result": None})

    def serve() -> None:
        (listener := socket.socket(fileno=work.listener)).set_inheritable(False)
        serve_agent(
            container,
            resolve_settings(work.settings, container.environment(), **work.http),
            work.pages,
            (lambda: fault) if work.reloaded else None,
            listener=listener,
            ready=ready,
            announce=work.announce,
            replicated=work.replicated,
        )

    code = 1
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        in_background(obey_parent)
        reply = reply_of(serve)
        if started:
            result_of(reply)
            code = 0
        with suppress(ConnectionError):
            channel.send(reply)
    except BaseException:
        traceback.print_exc()
    finally:
        exit_now(code)
