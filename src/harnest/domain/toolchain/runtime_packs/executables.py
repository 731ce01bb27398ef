"""An agent as one native executable: the launcher, the compiled agent and, if wanted, its runtime."""

from dataclasses import dataclass
from pathlib import Path

from harnest.domain.common.bundled import Assets
from harnest.domain.common.errors import HarnestError
from harnest.domain.common.files import Files
from harnest.domain.progress import Progress, step
from harnest.domain.project.reading.service import Projects
from harnest.domain.toolchain.artifacts.output import check_output
from harnest.domain.toolchain.runtime_packs.bills import launcher_component, write_descriptions
from harnest.domain.toolchain.runtime_packs.bundles import Bundle, Bundler
from harnest.domain.toolchain.runtime_packs.formats import ExecutableHeader, Platform, Section
from harnest.domain.toolchain.runtime_packs.pack import RuntimePack
from harnest.domain.toolchain.runtime_packs.ports import Linker
from harnest.domain.toolchain.runtime_packs.reports import ExecutableReport
from harnest.domain.toolchain.runtime_packs.sizes import readable


@dataclass(frozen=True)
class Executable:
    """A native executable that was built, with its report."""

    path: Path
    report_path: Path
    report: ExecutableReport

    def __str__(self) -> str:
        runtime = "runtime embedded" if self.report.embedded_runtime else "start it with --runtime PACK"
        return f"{self.path} ({readable(self.report.executable_bytes)}, {runtime})"


class Executables:
    """Builds native executables."""

    def __init__(
        self,
        *,
        files: Files,
        projects: Projects,
        bundler: Bundler,
        linker: Linker,
        assets: Assets,
        host: Platform,
        progress: Progress,
    ) -> None:
        self._files = files
        self._projects = projects
        self._bundler = bundler
        self._linker = linker
        self._assets = assets
        self._host = host
        self._progress = progress

    def compile(
        self,
        root: Path,
        output: Path,
        *,
        runtime: Path | None = None,
        embed: bool = False,
        entrypoint: str | None = None,
    ) -> Executable:
        """Build a project's executable. With no `runtime`, the agent gets a pack of its own, embedded."""
        project = self._projects.load(root, thorough=True, entrypoint=entrypoint)
        output = self._files.resolve(output)
        self._check_output(project.root, output)
        launcher = self._assets.launcher(self._host.os, self._host.arch)

        def compress(pack: RuntimePack, tree: Path) -> Path | None:
            if runtime and not embed:
                return None
            self._linker.archive(tree, pack.inventory, archive := tree.with_name("archive"))
            return archive

        with (
            self._bundler.bundle(project, runtime, compress) as bundle,
            step(self._progress, f"Writing {output.name}"),
        ):
            return self._link(output, launcher, bundle)

    def _check_output(self, root: Path, output: Path) -> None:
        check_output(self._files, root, output)
        if self._host.windows and output.suffix.lower() != ".exe":
            raise HarnestError(f"Windows runs only programs whose name ends in .exe\n  Use -o {output}.exe.")
        if self._files.entry(output) and not self._linker.is_executable(output):
            raise HarnestError(
                f"{output} exists and is not a Harnest executable\n"
                "  Name another file with -o, or remove this one."
            )

    def _link(self, output: Path, launcher: Path, bundle: Bundle[Path | None]) -> Executable:
        artifact, pack, runtime = bundle.artifact, bundle.pack, bundle.compressed
        agent = artifact.folder.with_suffix(".archive")
        self._linker.archive(artifact.folder, bundle.inventory, agent)
        header = ExecutableHeader(
            os=self._host.os,
            arch=self._host.arch,
            python=pack.manifest.python.executable,
            certificates=pack.manifest.certificates,
            agent=Section(digest=bundle.inventory.digest),
            runtime=Section(digest=pack.manifest.digest),
        )
        report = ExecutableReport(
            executable_bytes=self._linker.link(
                output, header, launcher=launcher, agent=agent, runtime=runtime
            ),
            embedded_runtime=runtime is not None,
            runtime_digest=pack.manifest.digest,
            agent=artifact.report,
            runtime=pack.report,
        )
        go = launcher_component(self._files.read(launcher))
        return Executable(output, write_descriptions(self._files, output, report, bundle, [go]), report)
