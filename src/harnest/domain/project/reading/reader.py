"""Reading a whole project in one pass, which goes on past every fault."""

from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any, TypeVar

from packaging.utils import canonicalize_name

from harnest.domain.common.documents.reading import Document, Faults
from harnest.domain.common.errors import did_you_mean
from harnest.domain.formats import layout
from harnest.domain.formats.card import AgentCard, derived_card
from harnest.domain.formats.config import CompileSelection, Config, ProjectLock, entrypoint_symbol
from harnest.domain.formats.plan import AgentPlan, ApplicationPlan, Source
from harnest.domain.project.reading import declarations as declared
from harnest.domain.project.reading.agents import check_sandboxes, folder_agent, own_resources
from harnest.domain.project.reading.dependencies import Dependencies, read_dependencies
from harnest.domain.project.reading.extensions import discover_extensions
from harnest.domain.project.reading.plugins import discover_plugins
from harnest.domain.project.reading.project import Inspection, Project
from harnest.domain.project.reading.python import bindings, text_argument
from harnest.domain.project.reading.tree import NOT_A_PROJECT, SourceTree

Value = TypeVar("Value")


class ProjectReader:
    """Reads one project's folder into an `Inspection`."""

    def __init__(self, tree: SourceTree) -> None:
        self._tree = tree
        self._authored_config: Any = None

    def read(self, *, thorough: bool, symbol: str | None = None) -> Inspection:
        tree = self._tree
        config = self._config()
        lock = self._optional(layout.LOCK_FILE, lambda file: file.validate(ProjectLock)) or ProjectLock()
        tree.python = (config and config.spec.runtime.version) or lock.python
        dependencies = self._optional(
            layout.DEPENDENCY_FILE, lambda file: read_dependencies(file, tree.python)
        )
        plan = self._plan(config, dependencies or Dependencies(), symbol)
        if thorough:
            self._check_the_rest(plan, dependencies)

        diagnostics = tuple(
            sorted(dict.fromkeys(tree.faults), key=lambda fault: (fault.path, fault.line or 0))
        )
        project = None
        if config and all(fault.severity == "warning" for fault in diagnostics):
            project = Project(
                root=tree.root,
                config=config,
                plan=plan,
                dependencies=dependencies or Dependencies(),
                lock=lock,
                modules=tree.modules,
                warnings=diagnostics,
            )
        return Inspection(
            root=tree.root,
            diagnostics=diagnostics,
            project=project,
            python=tree.python,
            config=config,
            plan=plan,
            modules=tree.modules,
        )

    def _optional(self, path: str, read: Callable[[Document], Value]) -> Value | None:
        if self._tree.is_file(path):
            with self._tree.faults.collecting():
                return read(self._tree.document(path))
        elif self._tree.entry(path) is None and (repair := self._tree.rename_to(path)):
            self._tree.warn(path, "is ignored, but its name looks like a misspelling", repair)
        return None

    def _config(self) -> Config | None:
        tree = self._tree
        if tree.entry("server.yaml"):
            repair = "Move its settings under `server:` in config.yaml, and delete it."
            tree.faults.add("server.yaml", "is no longer read in a project", repair)
        if tree.require(layout.CONFIG_FILE, NOT_A_PROJECT):
            with tree.faults.collecting():
                document = tree.document(layout.CONFIG_FILE)
                self._authored_config = document.data
                self._check_server(document)
                return document.validate(Config)
        return None

    def _check_server(self, document: Document) -> None:
        if isinstance(self._authored("server"), dict):
            from harnest.domain.formats.server import ServerSettings

            with self._tree.faults.collecting():
                document.validate(ServerSettings, at=("server",))

    def _authored(self, *key: str) -> Any:
        """A value of config.yaml that steers discovery, even if the file has faults elsewhere."""
        with suppress(KeyError, TypeError):
            return reduce(getitem, key, self._authored_config)
        return None

    def _plan(self, config: Config | None, dependencies: Dependencies, symbol: str | None) -> ApplicationPlan:
        tree = self._tree
        is_advanced = self._authored("spec", "framework", "mode") == "advanced"
        resources = own_resources(tree, "")
        extensions = discover_extensions(tree, resources, is_advanced=is_advanced)
        plugins = discover_plugins(tree)
        resources.skills += (skill for plugin in plugins for skill in plugin.skills)
        symbol = symbol or entrypoint_symbol(str(self._authored("spec", "entrypoint")))
        root = folder_agent(tree, "", symbol or "root_agent", resources)
        check_sandboxes(tree, root, inherited={})
        if is_advanced:
            self._refuse_managed_folders()
        for folder in ("lib", "models"):
            for path in declared.python_files(tree, folder, importable=True):
                tree.module(path)
        for path, _ in tree.walk(layout.SOURCE_FOLDER) if is_advanced else ():
            if path.endswith(".py"):
                tree.module(path)

        name = config.metadata.name if config else tree.root.name
        lifecycle: list[Source] = [source for extension in extensions for source in extension.lifecycle]
        return ApplicationPlan(
            name=name,
            id=config.metadata.id if config else None,
            framework="langgraph" if self._authored("spec", "framework", "name") == "langgraph" else "adk",
            mode="advanced" if is_advanced else "managed",
            cli=config.spec.interfaces.cli if config else False,
            root=root,
            environment=config.spec.environment if config else {},
            server=config.server if config else {},
            card=self._card(name, (config and config.metadata.display_name) or name, root, dependencies),
            lifecycle=(*lifecycle, *declared.lifecycle_files(tree, "lifecycle")),
            extensions=tuple(extension.plan for extension in extensions),
            plugin_servers=tuple(server for plugin in plugins for server in plugin.servers),
            tasks=tuple(declared.declarations(tree, "tasks", declared.TASK)),
            crons=tuple(declared.declarations(tree, "cron", declared.CRON)),
            memory_embedding=config.spec.memory.embedding if config else None,
        )

    def _refuse_managed_folders(self) -> None:
        for folder in (*layout.AGENT_FOLDERS, "plugins"):
            if self._tree.discoverable(folder):
                repair = "Wire its content into the native agent from lib/, or use managed mode."
                self._tree.faults.add(folder, "is not discovered in advanced mode", repair)

    def _card(self, name: str, title: str, root: AgentPlan, dependencies: Dependencies) -> dict[str, Any]:
        if card := self._optional(layout.CARD_FILE, lambda file: file.validate(AgentCard)):
            return card.model_dump(mode="json", exclude_none=True)
        module = self._tree.modules.get(root.path)
        description = text_argument(bindings(module).get(root.name), "description") if module else None
        return derived_card(name, title, description, dependencies.version)

    def _check_the_rest(self, plan: ApplicationPlan, dependencies: Dependencies | None) -> None:
        """What only a build or an eval run reads, and what loading would otherwise be first to report."""
        tree = self._tree
        list(tree.walk(""))  # reports links
        if dependencies or not tree.is_file(layout.DEPENDENCY_FILE):
            self._optional(
                layout.COMPILE_FILE, lambda file: selected_extras(file, dependencies or Dependencies())
            )
        root_module = tree.modules.get(plan.root.path)
        root_name = text_argument(bindings(root_module).get(plan.root.name), "name") if root_module else None
        for agent in plan.root.walk():
            if agent is not plan.root and agent.name in ("user", root_name):
                owner = "the caller's messages" if agent.name == "user" else "the root agent"
                tree.faults.add(agent.path, f"the name {agent.name!r} is taken by {owner}", "Choose another.")
            if (module := tree.modules.get(agent.path)) and "Graph" in bindings(module):
                from harnest.domain.project.reading.graphs import graph_faults

                tree.faults.extend(graph_faults(module, agent, tree.modules))
            folder = layout.join(agent.path.rpartition("/")[0], "evals")
            if agent.instructions and tree.discoverable(folder):
                from harnest.domain.formats.evals.folder import read_evals

                tree.faults.extend(read_evals(tree.files, tree.root, folder).diagnostics)
        for entry in tree.discoverable("tests"):
            if entry.name.startswith("test_"):
                tree.warn(f"tests/{entry.name}", "is never run", "Move it to tests/unit/ or tests/smoke/.")


def selected_extras(document: Document, dependencies: Dependencies) -> tuple[str, ...]:
    """Return the keys of `dependencies.extras` that harnest-compile.yaml selects."""
    known = {canonicalize_name(name): name for name in dependencies.extras}
    extras = document.validate(CompileSelection).extras
    faults = Faults(
        document.fault(
            ("extras", position),
            f"{name!r} is not in [project.optional-dependencies] of pyproject.toml",
            did_you_mean(name, dependencies.extras) or "Declare it there, or remove it here.",
        )
        for position, name in enumerate(extras)
        if canonicalize_name(name) not in known
    )
    faults.raise_errors()
    return tuple(sorted({known[canonicalize_name(name)] for name in extras}))
