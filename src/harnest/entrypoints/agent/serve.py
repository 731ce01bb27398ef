import logging
import signal
import socket
import time

from harnest.domain.common.errors import HarnestError
from harnest.domain.formats.server import resolve_settings
from harnest.domain.toolchain.agent_process.commands import ServeCommand
from harnest.domain.toolchain.agent_process.replies import ending
from harnest.entrypoints.agent.pages import serve_agent
from harnest.entrypoints.agent.workers import START_SECONDS, Work, WorkerProcess
from harnest.entrypoints.containers.agent import AgentContainer
from harnest.entrypoints.server.listener import listen

CHECK_SECONDS = 0.1
RETRY_SECONDS = 2

log = logging.getLogger("harnest.server")


def main(command: ServeCommand, container: AgentContainer) -> int:
    """Serve until stopped, and return the exit code."""
    workers, pages = command.workers, command.pages
    resolved = resolve_settings(command.settings, container.environment(), **command.http)
    with listen(resolved) as listener:
        if workers == 1:
            interrupted = serve_agent(container, resolved, pages, listener=listener)
        else:
            work = Work(
                listener=listener.fileno(),
                settings=command.settings,
                http=command.http,
                pages=pages,
                replicated=True,
            )
            interrupted = _serve_from_workers(container, work, listener, workers)
    return 130 if interrupted else 0


def log_loss(code: int) -> None:
    """Log that a worker ended with this exit code."""
    log.warning("worker.lost", extra={"attributes": {"cause": f"it {ending(code)}"}})


def _serve_from_workers(container: AgentContainer, work: Work, listener: socket.socket, count: int) -> bool:
    """Returns whether it was Ctrl-C that stopped them."""
    signals: list[int] = []
    workers = [WorkerProcess(container, work.model_copy(update={"announce": True}))]
    try:
        workers[0].wait_until_ready()  # alone, so that a fault is told once and the schema is set up once
        workers += [WorkerProcess(container, work) for _ in range(count - 1)]
        for worker in workers[1:]:
            worker.wait_until_ready()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: signals.append(number))
        while not signals:
            for index, worker in enumerate(workers):
                if (code := worker.poll()) is not None:
                    log_loss(code)
                    workers[index] = WorkerProcess(container, work)
                    _await_replacement(workers[index])
            time.sleep(CHECK_SECONDS)
    finally:
        for worker in workers:
            worker.stop()
        listener.close()
        for worker in workers:
            worker.wait()
    return signal.SIGINT in signals


def _await_replacement(worker: WorkerProcess) -> None:
    """One that cannot start, with the database away for instance, must not take the others down."""
    try:
        worker.wait_until_ready(START_SECONDS)
    except HarnestError as error:
        log.error("worker.not_started", extra={"attributes": {"cause": str(error)}})
        time.sleep(RETRY_SECONDS)
