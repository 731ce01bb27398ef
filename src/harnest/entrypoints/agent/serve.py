import logging
import os
import signal
import socket
import time
from collections.abc import Mapping
from typing import Any

from harnest.domain.agents.replies import ending
from harnest.domain.conversation.settings import ServerSettings, resolve_settings
from harnest.entrypoints.agent.workers import Work, Worker
from harnest.entrypoints.containers.agent import AgentContainer
from harnest.entrypoints.server.listener import listen
from harnest.entrypoints.server.serve import serve

CHECK_SECONDS = 0.1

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


def serving(
    container: AgentContainer, settings: ServerSettings, listener: socket.socket, **options: bool
) -> Work:
    return lambda ready: serve(container, settings, listener=listener, ready=ready, **options)


def _serve_from_workers(
    container: AgentContainer, settings: ServerSettings, listener: socket.socket, count: int
) -> bool:
    """Returns whether it was Ctrl-C that stopped them."""

    def fork(*, announce: bool = False) -> Worker:
        return Worker(serving(container, settings, listener, announce=announce, replicated=True))

    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    workers = [fork(announce=True)]
    try:
        workers[0].wait_until_ready()  # alone, so that a fault is told once and the schema is set up once
        workers += [fork() for _ in range(count - 1)]
        for worker in workers[1:]:
            worker.wait_until_ready()
        while not signals:
            time.sleep(CHECK_SECONDS)
            for index, worker in enumerate(workers):
                if (code := worker.poll()) is not None:
                    log.warning("worker.replaced", extra={"attributes": {"cause": f"it {ending(code)}"}})
                    workers[index] = fork()
                    workers[index].wait_until_ready()
    finally:
        for worker in workers:
            worker.stop()
        listener.close()
        for worker in workers:
            worker.wait()
    return signal.SIGINT in signals
