from harnest.domain.progress import silent
from harnest.entrypoints.containers import containers, lazy, providers


class BaseContainer(containers.DeclarativeContainer):
    """What the tool and the agent process both need."""

    files = providers.Singleton(lazy("harnest.adapters.filesystem.local:LocalFiles"))
    processes = providers.Singleton(lazy("harnest.adapters.processes.local:LocalProcesses"))
    progress = providers.Object(silent)
