"""The wiring of the tool process."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dependency_injector import providers

from harnest.domain.common.errors import HarnestError
from harnest.entrypoints.containers.base import THIS, BaseContainer, factory, singleton

if TYPE_CHECKING:
    from harnest.adapters.python.interpreters import LocalInterpreters
    from harnest.adapters.resolvers.indexes import Indexes
    from harnest.domain.common.bundled import Assets
    from harnest.domain.evals.optimizing.ports import Search
    from harnest.domain.project.editing.apis import Apis
    from harnest.domain.project.editing.guides import Guides
    from harnest.domain.project.editing.scaffolds import Scaffolds
    from harnest.domain.project.edits import Edits
    from harnest.domain.project.reading.service import Projects
    from harnest.domain.toolchain.agent_process.ports import AgentProcesses, Watcher
    from harnest.domain.toolchain.agent_process.reloading import Reloader
    from harnest.domain.toolchain.agent_process.service import Agents
    from harnest.domain.toolchain.agent_process.testing import Lanes
    from harnest.domain.toolchain.artifacts.service import Compiler
    from harnest.domain.toolchain.environments.doctor import Doctor
    from harnest.domain.toolchain.environments.ports import (
        Installation,
        Interpreters,
        Resolver,
        VirtualEnvironments,
    )
    from harnest.domain.toolchain.environments.service import Environments
    from harnest.domain.toolchain.knowledge.indexer import Indexer
    from harnest.entrypoints.containers.agent import AgentContainer


class ToolContainer(BaseContainer):
    """The tool process: the command line and Studio. It never imports an agent's code or a framework."""

    __self__ = THIS

    variables: providers.Object[Mapping[str, str]] = providers.Object(os.environ)
    python: providers.Object[str | None] = providers.Object(None)
    """An interpreter to use in place of managed environments."""

    @factory
    def given_python(self) -> Path | None:
        if not (name := self.python()):
            return None
        if found := shutil.which(name):
            return Path(found).absolute()  # Not resolved: a virtual environment's link is what selects it.
        raise HarnestError(f"the interpreter {name} was not found, or cannot be run")

    @singleton
    def projects(self) -> Projects:
        from harnest.domain.project.reading.service import Projects

        return Projects(self.files(), self.progress())

    @singleton
    def edits(self) -> Edits:
        from harnest.domain.project.edits import Edits

        return Edits(self.files())

    @singleton
    def api_descriptions(self) -> Callable[[str], bytes]:
        """Reads an OpenAPI description from a file or a URL."""
        import asyncio

        from harnest.adapters.mcp.api import read_description

        return lambda source: asyncio.run(read_description(source, Path(), self.variables()))

    @singleton
    def apis(self) -> Apis:
        from harnest.domain.project.editing.apis import Apis

        return Apis(self.api_descriptions(), self.scaffolds())

    @singleton
    def guides(self) -> Guides:
        from harnest.adapters.bundled.built import manual_folder
        from harnest.domain.project.editing.guides import Guides

        return Guides(self.files(), manual_folder(), self.variables())

    @singleton
    def scaffolds(self) -> Scaffolds:
        from harnest.domain.project.editing.scaffolds import Scaffolds

        return Scaffolds(self.files(), self.projects(), self.edits())

    @singleton
    def assets(self) -> Assets:
        from harnest.adapters.bundled.built import BuiltAssets

        return BuiltAssets(self.files(), self.progress())

    @singleton
    def local_interpreters(self) -> LocalInterpreters:
        from harnest.adapters.python.interpreters import LocalInterpreters

        return LocalInterpreters(self.processes(), self.progress())

    @singleton
    def interpreters(self) -> Interpreters:
        return self.local_interpreters()

    @singleton
    def virtual_environments(self) -> VirtualEnvironments:
        from harnest.adapters.python.virtual import LocalVirtualEnvironments

        return LocalVirtualEnvironments(self.files(), self.processes())

    @singleton
    def installation(self) -> Installation:
        from harnest.adapters.python.installation import RunningInstallation

        return RunningInstallation()

    @singleton
    def indexes(self) -> Indexes:
        from harnest.adapters.resolvers.indexes import Indexes

        return Indexes(self.processes())

    @singleton
    def resolver(self) -> Resolver:
        name = self.variables().get("HARNEST_RESOLVER") or "uv"
        if name == "uv":
            from harnest.adapters.resolvers.uv import UvResolver

            return UvResolver(self.files(), self.processes(), self.indexes())
        if name == "pip-tools":
            from harnest.adapters.resolvers.pip_tools import PipToolsResolver

            return PipToolsResolver(self.files(), self.processes(), self.indexes(), self.interpreters())
        raise HarnestError(f"HARNEST_RESOLVER is {name!r}; it must be uv or pip-tools")

    @singleton
    def environments(self) -> Environments:
        from harnest.domain.toolchain.environments.service import Environments

        return Environments(
            files=self.files(),
            projects=self.projects(),
            resolver=self.resolver(),
            interpreters=self.interpreters(),
            virtual_environments=self.virtual_environments(),
            installation=self.installation(),
            progress=self.progress(),
        )

    @singleton
    def agent_processes(self) -> AgentProcesses:
        from harnest.adapters.agent_process.child import ChildProcesses

        return ChildProcesses()

    @factory
    def agent_container(self, **overrides: Any) -> AgentContainer:
        """Build the agent's side for `in_process`. `add_kwargs` on it overrides that side's providers."""
        from harnest.entrypoints.containers.agent import AgentContainer

        return AgentContainer(**overrides)

    @singleton
    def in_process(self) -> AgentProcesses:
        """Run agents inside the tool's own process. Override `agent_processes` with this."""
        from harnest.adapters.agent_process.in_process import InProcess
        from harnest.entrypoints.agent.commands import perform

        return InProcess(partial(perform, make_container=self.agent_container))

    @singleton
    def agents(self) -> Agents:
        from harnest.domain.toolchain.agent_process.service import Agents

        return Agents(
            projects=self.projects(),
            environments=self.environments(),
            processes=self.agent_processes(),
            variables=self.variables(),
            python=self.given_python(),
            indexer=self.indexer,
            progress=self.progress(),
        )

    @singleton
    def indexer(self) -> Indexer:
        from harnest.adapters.documents.reading import read_document
        from harnest.adapters.indexes.writing import SqliteIndexes
        from harnest.domain.toolchain.knowledge.indexer import Indexer

        return Indexer(self.files(), SqliteIndexes(), read_document, self.progress())

    @singleton
    def compiler(self) -> Compiler:
        from harnest.domain.toolchain.artifacts.service import Compiler

        return Compiler(
            files=self.files(),
            projects=self.projects(),
            agents=self.agents(),
            processes=self.agent_processes(),
            progress=self.progress(),
            assets=self.assets,
        )

    @singleton
    def watcher(self) -> Watcher:
        from harnest.adapters.agent_process.watcher import FileEvents

        return FileEvents()

    @singleton
    def instruction_search(self) -> Search:
        from harnest.adapters.optimizer.gepa_search import search

        return search

    @singleton
    def reloader(self) -> Reloader:
        from harnest.domain.toolchain.agent_process.reloading import Reloader

        return Reloader(
            files=self.files(),
            projects=self.projects(),
            agents=self.agents(),
            processes=self.agent_processes(),
            watcher=self.watcher(),
            progress=self.progress(),
        )

    @singleton
    def lanes(self) -> Lanes:
        from harnest.domain.toolchain.agent_process.testing import Lanes

        return Lanes(self.files(), self.agents())

    @singleton
    def doctor(self) -> Doctor:
        from harnest.domain.toolchain.environments.doctor import Doctor

        return Doctor(
            files=self.files(),
            processes=self.processes(),
            interpreters=self.interpreters(),
            virtual_environments=self.virtual_environments(),
            resolver=self.resolver,
            python=self.given_python,
        )
