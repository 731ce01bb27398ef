"""An agent as a container image, in layers: the system's files, the runtime, and the compiled agent."""

from dataclasses import dataclass
from pathlib import Path

from harnest.domain.common.errors import HarnestError
from harnest.domain.common.files import Files
from harnest.domain.formats.plan import ApplicationPlan
from harnest.domain.progress import Progress, step
from harnest.domain.project.reading.service import Projects
from harnest.domain.toolchain.artifacts.output import check_output
from harnest.domain.toolchain.runtime_packs import bills, image_layout
from harnest.domain.toolchain.runtime_packs.bundles import Bundle, Bundler
from harnest.domain.toolchain.runtime_packs.formats import Platform
from harnest.domain.toolchain.runtime_packs.inventory import Inventory
from harnest.domain.toolchain.runtime_packs.pack import RuntimePack
from harnest.domain.toolchain.runtime_packs.ports import (
    HostSystem,
    ImageWriter,
    Layer,
    LayerContent,
    ObjectStore,
)
from harnest.domain.toolchain.runtime_packs.reports import ImageReport, ReportedLayer
from harnest.domain.toolchain.runtime_packs.sizes import readable


@dataclass(frozen=True)
class Image:
    """An image that was built, with its report."""

    path: Path
    report: ImageReport

    def __str__(self) -> str:
        return f"{self.path} ({readable(self.report.image_bytes)}, {self.report.reference})"


@dataclass(frozen=True)
class _Base:
    """The layers below the agent's, what they hold besides the runtime, and the folder that keeps layers."""

    layers: dict[str, Layer]
    components: list[bills.Component]
    folder: Path


class Images:
    """Builds container images."""

    def __init__(
        self,
        *,
        files: Files,
        projects: Projects,
        bundler: Bundler,
        objects: ObjectStore,
        system: HostSystem,
        writer: ImageWriter,
        host: Platform,
        progress: Progress,
    ) -> None:
        self._files = files
        self._projects = projects
        self._bundler = bundler
        self._objects = objects
        self._system = system
        self._writer = writer
        self._host = host
        self._progress = progress

    def compile(
        self, root: Path, output: Path, *, runtime: Path | None = None, entrypoint: str | None = None
    ) -> Image:
        """Build a project's image. With no `runtime`, the agent gets a pack of its own."""
        if self._host.os != "linux":
            raise HarnestError(
                f"an image holds a Linux runtime, which cannot be built on {self._host.os}\n"
                "  Run this command on Linux: in CI, in WSL, or in a container."
            )
        project = self._projects.load(root, thorough=True, entrypoint=entrypoint)
        output = self._files.resolve(output)
        check_output(self._files, project.root, output)
        if self._files.entry(output) and not self._writer.is_image(output):
            raise HarnestError(
                f"{output} exists and is not a Harnest image\n"
                "  Name another file with -o, or remove this one."
            )
        with (
            self._bundler.bundle(project, runtime, self._base) as bundle,
            step(self._progress, f"Writing {output.name}"),
        ):
            return self._write(output, project.plan, bundle)

    def _base(self, pack: RuntimePack, tree: Path) -> _Base:
        binaries = [file.path for file in pack.inventory.files if file.path.endswith(".so")]
        borrowed = self._system.files_for(tree, [pack.manifest.python.executable, *binaries])
        with self._files.temporary_folder() as root:
            for path, source in borrowed.items():
                self._files.copy(source, root / path)
            for mode, texts in (
                (0o644, image_layout.SETTINGS),
                (0o755, image_layout.programs(pack.manifest)),
            ):
                for path, text in texts.items():
                    self._files.write(root / path, text.encode(), mode=mode)
            inventory = Inventory(self._objects.scan(root), windows=False)
            links = image_layout.links(pack.manifest)
            content = LayerContent(root, inventory, folders=image_layout.FOLDERS, links=links)
            system = self._writer.layer(content, tree.with_name("system-layer"))
        content = LayerContent(tree, pack.inventory, place=image_layout.RUNTIME)
        runtime = self._writer.layer(content, tree.with_name("runtime-layer"))
        components = [bills.file_component(inventory.by_path[path]) for path in sorted(borrowed)]
        components.append(bills.c_library_component(*self._system.c_library()))
        return _Base({"system": system, "runtime": runtime}, components, tree.parent)

    def _write(self, output: Path, plan: ApplicationPlan, bundle: Bundle[_Base]) -> Image:
        base = bundle.compressed
        layers = dict(base.layers)
        for name, inventory in image_layout.split(bundle.inventory).items():
            content = LayerContent(bundle.artifact.folder, inventory, place=image_layout.AGENT)
            layers[name] = self._writer.layer(content, base.folder / f"{name}-layer")
        digest, members = image_layout.members(plan, bundle.pack.manifest, layers)
        report = ImageReport(
            reference=image_layout.reference(plan),
            digest=digest,
            image_bytes=self._writer.write(output, members),
            layers=tuple(
                ReportedLayer(name=name, digest=layer.digest, size=layer.size)
                for name, layer in layers.items()
            ),
            agent=bundle.artifact.report,
            runtime=bundle.pack.report,
        )
        bills.write_descriptions(self._files, output, report, bundle, base.components)
        return Image(output, report)
