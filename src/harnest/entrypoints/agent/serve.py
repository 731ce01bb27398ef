import logging
import os
import signal
import socket
import time
from collections.abc import Mapping
from typing import Any

from harnest.domain.agents.replies import ending
from harnest.domain.conversation.settings import ServerSettings, resolve_settings
from harnest.domain.errors import HarnestError
from harnest.entrypoints.agent.workers import START_SECONDS, Worker
from harnest.entrypoints.containers.agent import AgentContainer
from harnest.entrypoints.server.listener import listen
from harnest.entrypoints.server.serve import serve

CHECK_SECONDS = 0.1
RETRY_SECONDS = 2

log = logging.getLogger("harnest.server")


def main(
    container: AgentContainer, settings: Mapping[str, Any], http: Mapping[str, Any], workers: int
) -> int:
    resolved = resolve_settings(settings, os.environ, **http)
    with listen(resolved) as listener:
        if workers == 1:
            interrupted = serve(container, resolved, listener=listener)
        else:
            interrupted = _serve_from_workers(container, resolved, listener, workers)
    return 130 if interrupted else 0


def log_loss(code: int) -> None:
    log.warning("worker.lost", extra={"attributes": {"cause": f"it {ending(code)}"}})


def _serve_from_workers(
    container: AgentContainer, settings: ServerSettings, listener: socket.socket, count: int
) -> bool:
    """Returns whether it was Ctrl-C that stopped them."""

    def fork(*, announce: bool = False) -> Worker:
        return Worker(
            lambda ready: serve(
                container, settings, listener=listener, ready=ready, announce=announce, replicated=True
            )
        )

    signals: list[int] = []
    workers = [fork(announce=True)]
    try:
        workers[0].wait_until_ready()  # alone, so that a fault is told once and the schema is set up once
        workers += [fork() for _ in range(count - 1)]
        for worker in workers[1:]:
            worker.wait_until_ready()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: signals.append(number))
        while not signals:
            for index, worker in enumerate(workers):
                if (code := worker.poll()) is not None:
                    log_loss(code)
                    workers[index] = fork()
                    _await_replacement(workers[index])
            time.sleep(CHECK_SECONDS)
    finally:
        for worker in workers:
            worker.stop()
        listener.close()
        for worker in workers:
            worker.wait()
    return signal.SIGINT in signals


def _await_replacement(worker: Worker) -> None:
    """One that cannot start, with the database away for instance, must not take the others down."""
    try:
        worker.wait_until_ready(START_SECONDS)
    except HarnestError as error:
        log.error("worker.not_started", extra={"attributes": {"cause": str(error)}})
        time.sleep(RETRY_SECONDS)
