"""The build reports of runtimes, executables and images: what is in them, why, and its size."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import Field

from harnest.domain.toolchain.artifacts.manifest import AgentReport
from harnest.domain.toolchain.environments.locks import name_of
from harnest.domain.toolchain.runtime_packs.distributions import Distribution, source_of
from harnest.domain.toolchain.runtime_packs.formats import WrittenFormat
from harnest.domain.toolchain.runtime_packs.inventory import Inventory

TRANSITIVE = "resolved transitive closure"
REPORT_SUFFIX = ".build-report.json"


class DependencyRoot(WrittenFormat):
    """A requirement, and who asked for it."""

    requirement: str
    owner: str


class ReportedPackage(WrittenFormat):
    """A package in a runtime, and why it is there."""

    name: str
    version: str
    size: int = Field(description="With its bytecode. A file that two packages own counts for both.")
    license: str = Field(default="", description="As its metadata names it, if it does.")
    reasons: tuple[str, ...]
    declared_requires: tuple[str, ...] = Field(
        default=(), description="As its metadata gives them, inactive markers included."
    )


class RuntimeFile(WrittenFormat):
    """A file in a runtime."""

    path: str
    sha256: str
    size: int
    executable: bool


class RuntimeReport(WrittenFormat):
    """The build report of a runtime pack."""

    version: Literal[1] = 1
    kind: Literal["runtime"] = "runtime"
    digest: str
    platform: str
    python: str
    roots: tuple[DependencyRoot, ...]
    packages: tuple[ReportedPackage, ...]
    logical_bytes: int
    unique_object_bytes: int = Field(description="Each stored object once.")
    files: tuple[RuntimeFile, ...]


class ExecutableReport(WrittenFormat):
    """The build report of an executable."""

    version: Literal[1] = 1
    kind: Literal["executable"] = "executable"
    executable_bytes: int
    embedded_runtime: bool
    runtime_digest: str
    agent: AgentReport
    runtime: RuntimeReport


class ReportedLayer(WrittenFormat):
    """A layer of an image."""

    name: str
    digest: str
    size: int = Field(description="Compressed, as a registry stores it.")


class ImageReport(WrittenFormat):
    """The build report of an image."""

    version: Literal[1] = 1
    kind: Literal["image"] = "image"
    reference: str = Field(description="The name and tag that loading the image gives it.")
    digest: str = Field(description="Of the image's manifest.")
    image_bytes: int
    layers: tuple[ReportedLayer, ...]
    agent: AgentReport
    runtime: RuntimeReport


def runtime_report(
    inventory: Inventory,
    distributions: Iterable[Distribution],
    roots: Sequence[DependencyRoot],
    *,
    platform: str,
    python: str,
) -> RuntimeReport:
    """Make a runtime's build report from its files and packages."""
    sizes: Counter[str] = Counter()
    for file in inventory.files:
        sizes[source_of(file.path)] += file.size
    owners: dict[str, set[str]] = {}
    for root in roots:
        owners.setdefault(name_of(root.requirement), set()).add(f"required by {root.owner}")
    packages = (
        ReportedPackage(
            name=each.name,
            version=each.version,
            size=sum(sizes[path] for path in each.paths),
            license=each.license,
            reasons=tuple(sorted(owners.get(each.name, [TRANSITIVE]))),
            declared_requires=each.requires,
        )
        for each in distributions
    )
    return RuntimeReport(
        digest=inventory.digest,
        platform=platform,
        python=python,
        roots=tuple(roots),
        packages=tuple(sorted(packages, key=lambda package: package.name)),
        logical_bytes=sum(file.size for file in inventory.files),
        unique_object_bytes=sum(file.size for file in inventory.objects),
        files=tuple(RuntimeFile(**file._asdict()) for file in inventory.files),
    )
