import os
from typing import Any

from harnest.domain.errors import HarnestError
from harnest.entrypoints.containers import lazy, providers
from harnest.entrypoints.containers.base import BaseContainer

RESOLVERS = ("uv", "pip-tools")


def _chosen_resolver() -> str:
    name = os.environ.get("HARNEST_RESOLVER") or "uv"
    if name not in RESOLVERS:
        raise HarnestError(f"HARNEST_RESOLVER is {name!r}; it must be {' or '.join(RESOLVERS)}")
    return name


def _one(target: str, *args: Any, **kwargs: Any) -> "providers.Singleton[Any]":
    return providers.Singleton(lazy(f"harnest.{target}"), *args, **kwargs)


class ToolContainer(BaseContainer):
    """The tool process: the command line and Studio. It never imports an agent's code or a framework."""

    files, processes, progress = BaseContainer.files, BaseContainer.processes, BaseContainer.progress

    python: providers.Object[str | None] = providers.Object(None)
    """An interpreter to use in place of managed environments."""

    projects = _one("domain.project.service:Projects", files)
    edits = _one("domain.project.edits:Edits", files)
    scaffolds = _one("domain.project.scaffolds:Scaffolds", files, projects, edits)
    assets = _one("adapters.assets.built:BuiltAssets", files, progress)

    interpreters = _one("adapters.python.interpreters:LocalInterpreters", processes, progress)
    virtual_environments = _one("adapters.python.virtual:LocalVirtualEnvironments", files, processes)
    installation = _one("adapters.python.installation:RunningInstallation")
    indexes = _one("adapters.resolvers.indexes:Indexes", processes)
    resolver = providers.Selector(
        _chosen_resolver,
        **{
            "uv": _one("adapters.resolvers.uv:UvResolver", files, processes, indexes),
            "pip-tools": _one(
                "adapters.resolvers.pip_tools:PipToolsResolver", files, processes, indexes, interpreters
            ),
        },
    )
    environments = _one(
        "domain.environments.service:Environments",
        files=files,
        projects=projects,
        resolver=resolver,
        interpreters=interpreters,
        virtual_environments=virtual_environments,
        installation=installation,
        progress=progress,
    )
