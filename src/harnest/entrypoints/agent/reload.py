"""The agent process under `serve --reload`: it holds the framework, and starts a server for each build."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from harnest.adapters.agent_process.spawning import can_fork
from harnest.adapters.models.through_litellm import import_litellm
from harnest.domain.toolchain.agent_process.commands import ReloadCommand, SuperviseCommand
from harnest.entrypoints.agent.lifetime import nothing_to_clean_up, until_exit
from harnest.entrypoints.agent.preloading import preload
from harnest.entrypoints.agent.serve import log_loss
from harnest.entrypoints.agent.workers import START_SECONDS, Work, WorkerProcess
from harnest.entrypoints.containers.agent import AgentContainer


class _Builds:
    def __init__(self) -> None:
        self._start: Callable[[], WorkerProcess] | None = None
        self._workers: list[WorkerProcess] = []
        """The last one serves; any before it are finishing their turns."""

    def replace(self, start: Callable[[], WorkerProcess]) -> None:
        worker = start()
        worker.wait_until_ready(START_SECONDS)
        for previous in self._workers[-1:]:
            previous.stop()
        self._start = start
        self._workers.append(worker)

    def supervise(self, fault: str) -> None:
        code = self._workers[-1].poll() if self._workers else None
        self._workers = [worker for worker in self._workers if worker.poll() is None]
        if code is not None and self._start:
            log_loss(code)
            self.replace(self._start)
        for worker in self._workers[-1:]:
            worker.show_fault(fault)

    def stop(self) -> None:
        for worker in self._workers[-1:]:
            worker.stop()
        for worker in self._workers:
            worker.wait()


_builds = _Builds()
until_exit.callback(_builds.stop)


def replace(command: ReloadCommand, container: AgentContainer) -> None:
    """Start a new build, and return once it accepts connections. If it cannot, the one before goes on."""
    if can_fork():
        _import_ahead(container.plan().framework, command.features)
    work = Work(
        listener=command.listener,
        settings=container.plan().server,
        http=command.http,
        pages=command.pages,
        announce=command.announce,
        reloaded=True,
    )
    _builds.replace(partial(WorkerProcess, container, work))


def supervise(command: SuperviseCommand, container: AgentContainer) -> None:
    """Pass on how the latest edit fared, and start the last build again if its server has died."""
    _builds.supervise(command.fault)


def _import_ahead(framework: str, features: tuple[str, ...]) -> None:
    with nothing_to_clean_up(), suppress(ModuleNotFoundError):  # the build that needs it will say so
        preload([framework, "turns", "server", *features])
        if "litellm" in features:
            import_litellm()
