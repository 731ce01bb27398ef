"""`harnest compile`: turning a project into a directory artifact."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harnest.domain.common.bundled import Assets
from harnest.domain.common.errors import Diagnostic, InvalidProject
from harnest.domain.common.files import Files
from harnest.domain.formats.layout import LOCK_FILE
from harnest.domain.formats.plan import ApplicationPlan
from harnest.domain.progress import Progress, step
from harnest.domain.project.reading.project import Project
from harnest.domain.project.reading.service import Projects
from harnest.domain.toolchain.agent_process.commands import ValidateCommand
from harnest.domain.toolchain.agent_process.ports import AgentProcesses, Launch
from harnest.domain.toolchain.agent_process.service import Agents
from harnest.domain.toolchain.artifacts import layout
from harnest.domain.toolchain.artifacts.artifact import ArtifactInputs, write_artifact
from harnest.domain.toolchain.artifacts.literal_paths import missing_files
from harnest.domain.toolchain.artifacts.manifest import AgentReport, Manifest
from harnest.domain.toolchain.artifacts.output import check_output, check_replaceable
from harnest.domain.toolchain.artifacts.selection import SECRETS, FileSelection, select
from harnest.domain.toolchain.environments.requirements import FRAMEWORKS, framework_pin


@dataclass(frozen=True)
class Artifact:
    """A compiled agent in a folder."""

    folder: Path
    manifest: Manifest
    report: AgentReport


class Compiler:
    """Validates a project and writes its artifact."""

    def __init__(
        self,
        *,
        files: Files,
        projects: Projects,
        agents: Agents,
        processes: AgentProcesses,
        progress: Progress,
        assets: Callable[[], Assets],
    ) -> None:
        self._files = files
        self._projects = projects
        self._agents = agents
        self._processes = processes
        self._progress = progress
        self._assets = assets

    def compile(self, project: Project, output: Path, *, python: Path | None = None) -> Artifact:
        """Compile a project. Given `python`, it validates with that interpreter and syncs no environment."""
        output = self._files.resolve(output)
        check_output(self._files, project.root, output)
        check_replaceable(self._files, output)
        plan = project.plan
        extras = {name: tuple(project.dependencies.extras[name]) for name in self._projects.extras(project)}
        launch = self._agents.launch(project, "compile" if extras else "runtime", dotenv=False, python=python)
        secrets = self._agents.prepare_search(project, launch, strict=True)
        # After the sync, which writes the locks.
        selection = select(self._files, project, has_extras=bool(extras), secrets=secrets)
        if missing := list(missing_files(project.modules, selection)):
            raise InvalidProject(missing)

        with step(self._progress, f"Compiling {plan.name}"), self._files.temporary_folder() as scratch:
            # The selected files are imported on their own, so what the artifact would lack shows now.
            source = self._files.resolve(scratch) / layout.SOURCE
            for path in selection.included:
                self._files.copy(project.root / path, source / path)
            described = self._validate(plan, selection, replace(launch, root=source))
            _check_pin(project, described["frameworkVersion"])
            self._agents.export_search(project, search := scratch / layout.SEARCH)
            build = ArtifactInputs(
                plan=plan.model_copy(update={"search_folder": f"../{layout.SEARCH}"}),
                search=search,
                source=source,
                selection=selection,
                extras=extras,
                described=described,
                pages=self._assets().pages("playground") if plan.server.get("operatorPages") else None,
            )
            with ExitStack() as turn:
                with suppress(OSError):  # A read-only project can hold no lock, and compiles all the same.
                    turn.enter_context(self._files.lock(project.root / ".harnest" / ".compile.lock"))
                self._remove_unfinished(output)
                with self._files.staged_folder(output) as staged:
                    manifest, report = write_artifact(self._files, build, staged)
        return Artifact(output, manifest, report)

    def _validate(self, plan: ApplicationPlan, selection: FileSelection, launch: Launch) -> Any:
        try:
            with self._processes.start(launch) as process:
                return process.call(
                    ValidateCommand(distribution=FRAMEWORKS[plan.framework].distribution), plan
                )
        except InvalidProject as error:
            raise InvalidProject(
                _in_project_terms(fault, launch.root, selection) for fault in error.diagnostics
            ) from None

    def _remove_unfinished(self, output: Path) -> None:
        """What a compile that was killed left beside the output."""
        for entry in self._files.entries(output.parent):
            if re.fullmatch(rf"\.{re.escape(output.name)}\.[0-9a-f]+\.partial", entry.name):
                self._files.remove(output.parent / entry.name)


def _check_pin(project: Project, installed: str) -> None:
    if (pin := framework_pin(project)) not in (None, installed):
        distribution = FRAMEWORKS[project.plan.framework].distribution
        fault = Diagnostic(
            path=LOCK_FILE,
            key="framework.version",
            cause=f"pins {distribution} {pin}, but the interpreter has {installed}",
            repair="Compile in the project's own environment, or delete `framework` to release the pin.",
        )
        raise InvalidProject([fault])


def _in_project_terms(fault: Diagnostic, source: Path, selection: FileSelection) -> Diagnostic:
    """The user never sees the copy that was imported, nor what it lacked."""
    fault = replace(fault, cause=fault.cause.replace(f"{source}{os.sep}", ""))
    if "FileNotFoundError" in fault.cause:
        for path, reason in selection.left_out.items():
            if f"{path}'" in fault.cause:
                remedy = "Read it from outside the project." if reason in SECRETS else "Data belongs in lib/."
                return replace(fault, repair=f"{path} does not enter an artifact: {reason}. {remedy}")
    return fault
