"""An agent's environments: one per use, each holding exactly its lock and a copy of Harnest."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from harnest.domain.common.files import Files
from harnest.domain.formats.layout import GENERATED_FOLDER
from harnest.domain.progress import Notice, Progress, step
from harnest.domain.project.reading.project import Project
from harnest.domain.project.reading.service import Projects
from harnest.domain.toolchain.environments.locking import Locking
from harnest.domain.toolchain.environments.locks import Lock, lock_name
from harnest.domain.toolchain.environments.ports import (
    Installation,
    Interpreters,
    Resolver,
    VirtualEnvironments,
)
from harnest.domain.toolchain.environments.requirements import Profile, RequirementSet, requirement_set

ENVIRONMENTS = ".harnest/environments"
FOLDERS: dict[Profile, str] = {
    "runtime": "agent",
    "compile": "compile",
    "development": "eval",
    "eval": "eval",
}
STATE_FILE = "harnest-environment.json"


@dataclass(frozen=True)
class EnvironmentContents:
    """What an environment was built from. If any of it changes, it is built again."""

    python: str
    folder: str
    pins: str
    harnest: str


@dataclass(frozen=True, kw_only=True)
class Environment:
    """An environment that is ready to use."""

    python: Path
    folder: Path
    contents: EnvironmentContents
    changed: bool


class Environments:
    """Keeps a project's environments in step with its locks."""

    def __init__(
        self,
        *,
        files: Files,
        projects: Projects,
        resolver: Resolver,
        interpreters: Interpreters,
        virtual_environments: VirtualEnvironments,
        installation: Installation,
        progress: Progress,
    ) -> None:
        self._files = files
        self._projects = projects
        self._resolver = resolver
        self._interpreters = interpreters
        self._virtual = virtual_environments
        self._installation = installation
        self._progress = progress
        self._locking = Locking(files, resolver, interpreters)

    def requirements(self, project: Project, profile: Profile) -> RequirementSet:
        return requirement_set(
            project,
            python=project.python or self._interpreters.default_version,
            extras=self._projects.extras(project) if profile == "compile" else (),
            testing=profile in ("development", "eval"),
            more_features=self._eval_features(project) if profile == "eval" else (),
        )

    def current_pins(self, project: Project, profile: Profile) -> str | None:
        """Return the profile's pins, or None if it has no lock. A stale lock is an error."""
        if self._locking.read(project.root, profile) is None:
            return None
        wanted = self.requirements(self._locking.with_current_pins(project), profile)
        return self._locking.require(project.root, profile, wanted).pins

    def sync(
        self, project: Project, profile: Profile = "runtime", *, frozen: bool = False, upgrade: bool = False
    ) -> Environment:
        """Bring a profile's lock and environment up to date.

        With nothing to do, this starts no program and writes no file.
        """
        wanted = self.requirements(project, profile)
        folder = project.root / ENVIRONMENTS / FOLDERS[profile]
        if frozen:
            self._locking.require(project.root, profile, wanted)
        lock = None if upgrade else self._current_lock(project, profile, wanted)
        if lock and (environment := self._ready(folder, lock, wanted)):
            return environment

        waiting = Notice("Waiting for another command that is preparing this project's environment")
        with self._files.lock(folder.with_name(".lock"), waiting=lambda: self._progress(waiting)):
            # The folder will hold conversations, and a copied project may have no .gitignore of its own.
            self._files.write(project.root / GENERATED_FOLDER / ".gitignore", b"*\n")
            project = self._locking.with_current_pins(project)
            wanted = self.requirements(project, profile)
            if frozen:
                lock = self._locking.require(project.root, profile, wanted)
            elif upgrade or not (lock := self._current_lock(project, profile, wanted)):
                with step(self._progress, f"Resolving {lock_name(profile)}"):
                    lock = self._locking.resolve(project.root, profile, wanted, upgrade=upgrade)
                self._locking.write(project, profile, lock, wanted)
            return self._ready(folder, lock, wanted) or self._build(project.root, folder, lock, wanted)

    def _eval_features(self, project: Project) -> frozenset[str]:
        from harnest.domain.formats.evals.folder import read_evals

        return read_evals(self._files, project.root).features

    def _current_lock(self, project: Project, profile: Profile, wanted: RequirementSet) -> Lock | None:
        lock = self._locking.read(project.root, profile)
        return None if self._locking.staleness(lock, wanted) else lock

    def _wanted_contents(self, folder: Path, lock: Lock, wanted: RequirementSet) -> EnvironmentContents:
        pins = hashlib.sha256(lock.pins.encode()).hexdigest()
        return EnvironmentContents(wanted.python, str(folder), pins, self._installation.revision())

    def _contents(self, folder: Path, version: str) -> EnvironmentContents | None:
        """None unless the folder holds a whole environment of that Python, whose interpreter still exists."""
        try:
            contents = EnvironmentContents(**json.loads(self._files.read(folder / STATE_FILE)))
        except (OSError, TypeError, ValueError):
            return None
        interpreter = self._files.resolve(self._virtual.at(folder, version).python)
        return contents if contents.python == version and self._files.entry(interpreter) else None

    def _ready(self, folder: Path, lock: Lock, wanted: RequirementSet) -> Environment | None:
        contents = self._wanted_contents(folder, lock, wanted)
        if self._contents(folder, wanted.python) != contents:
            return None
        python = self._virtual.at(folder, wanted.python).python
        return Environment(python=python, folder=folder, contents=contents, changed=False)

    def _build(self, root: Path, folder: Path, lock: Lock, wanted: RequirementSet) -> Environment:
        """Starts from a copy of an earlier environment, so only the difference is installed."""
        contents = self._wanted_contents(folder, lock, wanted)
        for entry in self._files.entries(folder.parent):
            if entry.kind == "folder" and entry.name.startswith("."):  # left by a sync that was killed
                self._files.remove(folder.parent / entry.name)
        earlier = {
            candidate: found
            for candidate in (folder, *(folder.with_name(name) for name in FOLDERS.values()))
            if (found := self._contents(candidate, wanted.python))
        }
        if earlier:
            source, had = next(iter(earlier.items()))
            staging = self._virtual.copied(folder, wanted.python, source=source, built_in=Path(had.folder))
            packages_change = had.pins != contents.pins
        else:
            staging = self._virtual.created(
                folder, wanted.python, python=self._interpreters.find(wanted.python)
            )
            packages_change = True

        with staging as staged:
            self._installation.remove_from(staged.packages)
            if packages_change:
                self._files.remove(staged.packages / "__pycache__")  # uv leaves the bytecode of lone modules
                with step(self._progress, "Installing packages"):
                    self._resolver.install(lock.pins, python=staged.python, folder=root)
            with step(
                self._progress, "Compiling bytecode" if packages_change else "Refreshing Harnest's code"
            ):
                copied = self._installation.copy_to(staged.packages)
                self._virtual.compile_bytecode(
                    staged.python, [staged.packages] if packages_change else copied
                )
            self._files.write(staged.folder / STATE_FILE, json.dumps(asdict(contents)).encode())
        python = self._virtual.at(folder, wanted.python).python
        return Environment(python=python, folder=folder, contents=contents, changed=True)
