"""Finds the build report of an artifact, a runtime pack, an executable or an image."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from harnest.domain.common.errors import HarnestError, faults_text
from harnest.domain.common.files import Files
from harnest.domain.toolchain.artifacts.layout import REPORT
from harnest.domain.toolchain.artifacts.manifest import AgentReport
from harnest.domain.toolchain.environments.locks import name_of
from harnest.domain.toolchain.runtime_packs.pack import LISTING_LIMIT
from harnest.domain.toolchain.runtime_packs.ports import ImageWriter, Linker
from harnest.domain.toolchain.runtime_packs.reports import (
    REPORT_SUFFIX,
    ExecutableReport,
    ImageReport,
    RuntimeReport,
)

Report = AgentReport | RuntimeReport | ExecutableReport | ImageReport


class BuildReports:
    """Finds and reads build reports."""

    def __init__(self, files: Files, linker: Linker, images: ImageWriter) -> None:
        self._files = files
        self._linker = linker
        self._images = images

    def read(self, build: Path) -> Report:
        """Read the report of a build. `build` may also be the report itself."""
        path = self._locate(build)
        reports = TypeAdapter[Report](Annotated[Report, Field(discriminator="kind")])
        try:
            content = self._files.read(path, limit=LISTING_LIMIT).decode("utf-8-sig", errors="replace")
            return reports.validate_json(content)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = faults_text([{"loc": fault["loc"][1:], "msg": fault["msg"]}])
            raise HarnestError(f"{path} is not a build report that this Harnest can read ({cause})") from None

    def _locate(self, build: Path) -> Path:
        entry = self._files.entry(self._files.resolve(build))
        if entry is None:
            raise HarnestError(f"{build} does not exist")
        if entry.kind == "folder":
            path = build / REPORT
            repair = "Name the output of `harnest compile` or `harnest runtime build`."
        elif self._linker.is_executable(build) or self._images.is_image(build):
            path = build.with_name(build.name + REPORT_SUFFIX)
            repair = f"It is written beside {build.name}: copy it here too, or compile again."
        else:
            return build
        if self._files.entry(path) is None:
            raise HarnestError(f"there is no build report at {path}\n  {repair}")
        return path


def needed_by(report: RuntimeReport) -> dict[str, list[str]]:
    """Map each package to the installed packages that need it. Extras count only if nothing else does."""
    firm: dict[str, set[str]] = {package.name: set() for package in report.packages}
    optional: dict[str, set[str]] = {package.name: set() for package in report.packages}
    for package in report.packages:
        for requirement in package.declared_requires:
            dependents = optional if "extra" in requirement.partition(";")[2] else firm
            dependents.get(name_of(requirement), set()).add(package.name)
    return {name: sorted(firm[name] or optional[name]) for name in firm}
