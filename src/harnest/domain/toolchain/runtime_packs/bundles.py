"""An agent compiled against the runtime that it will run on. Executables and images are written from one."""

import hashlib
import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from harnest.domain.common.errors import HarnestError
from harnest.domain.common.files import Files
from harnest.domain.progress import Notice, Progress, step
from harnest.domain.project.reading.project import Project
from harnest.domain.toolchain.artifacts.service import Artifact, Compiler
from harnest.domain.toolchain.environments.ports import Installation
from harnest.domain.toolchain.environments.service import ENVIRONMENTS, Environments
from harnest.domain.toolchain.runtime_packs.formats import Platform
from harnest.domain.toolchain.runtime_packs.inventory import Inventory
from harnest.domain.toolchain.runtime_packs.needs import RuntimeNeeds, gaps, needs_of
from harnest.domain.toolchain.runtime_packs.pack import TREE, RuntimePack, open_pack, report_as_damaged_pack
from harnest.domain.toolchain.runtime_packs.ports import DamagedObject, ObjectStore
from harnest.domain.toolchain.runtime_packs.runtimes import Runtimes

WORKSHOP = f"{ENVIRONMENTS}/executable"
"""What makes the next build quick: the agent's runtime, unpacked and compressed."""

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Bundle(Generic[T]):
    """A compiled agent in a temporary folder, and its runtime."""

    artifact: Artifact
    inventory: Inventory
    """The artifact's files."""
    pack: RuntimePack
    compressed: T


class Bundler:
    """Provides a project's runtime, and compiles the agent with it."""

    def __init__(
        self,
        *,
        files: Files,
        environments: Environments,
        installation: Installation,
        compiler: Compiler,
        runtimes: Runtimes,
        objects: ObjectStore,
        host: Platform,
        chosen_python: str | None,
        progress: Progress,
    ) -> None:
        self._files = files
        self._environments = environments
        self._installation = installation
        self._compiler = compiler
        self._runtimes = runtimes
        self._objects = objects
        self._host = host
        self._chosen_python = chosen_python
        self._progress = progress

    @contextmanager
    def bundle(
        self, project: Project, runtime: Path | None, compress: Callable[[RuntimePack, Path], T]
    ) -> Iterator[Bundle[T]]:
        """Compile a project against the pack in `runtime`, or else against one of its own.

        Meanwhile `compress` gets the pack and its unpacked tree. What it writes beside the tree is kept.
        """
        needs = needs_of(project, self._environments, self._files)
        workshop = project.root / WORKSHOP
        waiting = Notice("Waiting for another build of this agent")
        with (
            self._files.lock(workshop / ".lock", waiting=lambda: self._progress(waiting)),
            self._files.temporary_folder() as scratch,
        ):
            if runtime:
                pack, tree = self._shared_pack(runtime, workshop / "shared", needs)
            else:
                pack, tree = self._own_pack(workshop / "own", needs)
            with ThreadPoolExecutor() as background:
                compressing = background.submit(compress, pack, tree)
                python = tree / pack.manifest.python.executable
                artifact = self._compiler.compile(project, scratch / "agent", python=python)
                if not compressing.done():
                    with step(self._progress, "Compressing the runtime"):
                        wait([compressing])
            try:
                compressed = compressing.result()
            except DamagedObject as error:
                self._files.remove(tree.parent)
                raise HarnestError(
                    f"the runtime changed during the build: {error}\n  Compile again."
                ) from None
            if left_out := len(artifact.report.left_out):
                self._progress(Notice(f"Project files left out: {left_out} (see `harnest inspect`)."))
            inventory = Inventory(self._objects.scan(artifact.folder), windows=self._host.windows)
            yield Bundle(artifact=artifact, inventory=inventory, pack=pack, compressed=compressed)

    def _shared_pack(self, folder: Path, workshop: Path, needs: RuntimeNeeds) -> tuple[RuntimePack, Path]:
        pack = open_pack(self._files, folder, self._host)
        if missing := list(gaps(pack.manifest, needs)):
            raise HarnestError(
                f"the runtime pack {folder} does not cover {needs.agent.name}\n"
                + "".join(f"  {gap}\n" for gap in missing)
                + f"  Build a new one with `harnest runtime build --agent {needs.root} -o NEW_PACK`."
            )
        tree = self._only(workshop, pack.manifest.digest.removeprefix("sha256:")[:16]) / TREE
        with step(self._progress, f"Verifying {folder}"), report_as_damaged_pack(folder):
            self._objects.verify(pack.objects, pack.inventory)
            if self._files.entry(tree) is None:
                with self._files.staged_folder(tree) as staged:
                    self._objects.unpack(pack.objects, pack.inventory, staged)
        return pack, tree

    def _own_pack(self, workshop: Path, needs: RuntimeNeeds) -> tuple[RuntimePack, Path]:
        inputs: list[object] = [needs.wanted.fingerprint, needs.agent.model_dump(), needs.preferred]
        inputs += [self._installation.revision(), self._chosen_python, self._host.platform]
        folder = self._only(workshop, hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:16])
        try:
            pack = open_pack(self._files, folder, self._host)
        except HarnestError:  # not built yet, or damaged since
            with self._files.staged_folder(folder) as staged:
                pack = replace(self._runtimes.assemble([needs], staged, self._installation), folder=folder)
        return pack, pack.tree

    def _only(self, parent: Path, name: str) -> Path:
        """A runtime is large, so a project keeps just the latest."""
        for entry in self._files.entries(parent):
            if entry.name != name:
                self._files.remove(parent / entry.name)
        return parent / name
