from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harnest.domain.common.errors import HarnestError
from harnest.domain.progress import Progress, step
from harnest.domain.project.reading.project import Project
from harnest.domain.project.reading.service import Projects
from harnest.domain.toolchain.agent_process.commands import AgentCommand, EmbedCommand, parse_command
from harnest.domain.toolchain.agent_process.ports import AgentProcess, AgentProcesses, Launch
from harnest.domain.toolchain.environments.requirements import Profile
from harnest.domain.toolchain.environments.service import Environments

if TYPE_CHECKING:
    from harnest.domain.toolchain.knowledge.indexer import Indexer

# They would let packages from outside the lock into a managed environment.
_OTHER_PYTHONS = ("PYTHONHOME", "PYTHONPATH")
WARM_SECONDS = 600


class Agents:
    """Runs commands of the agent process for a project, in the environment that suits them."""

    def __init__(
        self,
        *,
        projects: Projects,
        environments: Environments,
        processes: AgentProcesses,
        variables: Mapping[str, str],
        python: Path | None,
        indexer: Callable[[], "Indexer"],
        progress: Progress,
    ) -> None:
        self._indexer = indexer
        self._progress = progress
        self._projects = projects
        self._environments = environments
        self._processes = processes
        self._variables = variables
        self._python = python

    def variables(self, project: Project, *, dotenv: bool) -> dict[str, str]:
        return self._projects.variables(project, self._variables, dotenv=dotenv)

    def launch(
        self, project: Project, profile: Profile, *, dotenv: bool, python: Path | None = None
    ) -> Launch:
        """Syncs the profile's environment, unless a locked interpreter is given, or the user named one."""
        variables = self.variables(project, dotenv=dotenv)
        seconds = _warm_seconds(variables)
        if self._python and not python:
            return Launch(python=self._python, root=project.root, variables=variables, warm_seconds=seconds)
        isolated = {name: value for name, value in variables.items() if name not in _OTHER_PYTHONS}
        return Launch(
            python=python or self._environments.sync(project, profile).python,
            root=project.root,
            variables=isolated | {"PYTHONNOUSERSITE": "1"},
            warm_seconds=seconds,
        )

    def send(
        self, project: Project, command: AgentCommand, *, profile: Profile = "runtime", dotenv: bool = True
    ) -> Any:
        """Start an agent process for one command, and return that command's result."""
        launch = self.launch(project, profile, dotenv=dotenv)
        if command.searches:
            self.prepare_search(project, launch)
        with self._processes.start(launch) as process:
            return process.call(command, project.plan)

    def started(self, project: Project, profile: Profile) -> AbstractContextManager[AgentProcess]:
        """Start an agent process for as many commands as the block sends it."""
        launch = self.launch(project, profile, dotenv=True)
        self.prepare_search(project, launch)
        return self._processes.start(launch)

    def prepare_search(self, project: Project, launch: Launch, *, strict: bool = False) -> set[str]:
        """Index and embed what has changed. Returns the documents that were kept out for holding a key."""
        if not (project.plan.knowledge or project.plan.embedding_models):
            return set()
        indexing = self._indexer().update(project, strict=strict)
        if indexing.needs_embedding:
            # It runs none of the author's code, and a provider's key may be in .env.
            variables = {**launch.variables, **self.variables(project, dotenv=True)}
            for name in set(_OTHER_PYTHONS).difference(launch.variables):
                variables.pop(name, None)
            with (
                step(self._progress, f"Embedding with {', '.join(sorted(project.plan.embedding_models))}"),
                self._processes.start(replace(launch, variables=variables)) as process,
            ):
                process.call(EmbedCommand(), project.plan)
        return indexing.secrets

    def export_search(self, project: Project, target: Path) -> None:
        """Copy what `prepare_search` made into a build."""
        if project.plan.knowledge or project.plan.embedding_models:
            self._indexer().export(project, target)

    def call(self, project: Project, name: str, options: Mapping[str, Any]) -> Any:
        """Send the command of that name, with `options` as its fields."""
        return self.send(project, parse_command(name, options))


def _warm_seconds(variables: Mapping[str, str]) -> int:
    text = variables.get("HARNEST_WARM_SECONDS") or str(WARM_SECONDS)
    if not (text.isdecimal() and len(text) < 10):
        raise HarnestError(f"HARNEST_WARM_SECONDS is {text!r}; it must be a number of seconds, or 0 for off")
    return int(text)
