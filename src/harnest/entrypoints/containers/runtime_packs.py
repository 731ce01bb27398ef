"""The wiring of runtime packs, executables and images."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from dependency_injector import providers

from harnest.entrypoints.containers.base import THIS, singleton
from harnest.entrypoints.containers.tool import ToolContainer

if TYPE_CHECKING:
    from harnest.domain.toolchain.runtime_packs.bundles import Bundler
    from harnest.domain.toolchain.runtime_packs.caches import Caches
    from harnest.domain.toolchain.runtime_packs.executables import Executables
    from harnest.domain.toolchain.runtime_packs.formats import Platform
    from harnest.domain.toolchain.runtime_packs.images import Images
    from harnest.domain.toolchain.runtime_packs.inspection import BuildReports
    from harnest.domain.toolchain.runtime_packs.ports import (
        HostSystem,
        ImageWriter,
        LaunchCache,
        Linker,
        ObjectStore,
        PortablePythons,
    )
    from harnest.domain.toolchain.runtime_packs.runtimes import Runtimes


class PacksContainer(ToolContainer):
    """Builds runtime packs, executables and images, and looks after the launch cache."""

    __self__ = THIS

    cache_folder: providers.Object[Path | None] = providers.Object(None)

    @singleton
    def host(self) -> Platform:
        from harnest.adapters.runtime_packs.host import host_platform

        return host_platform()

    @singleton
    def objects(self) -> ObjectStore:
        from harnest.adapters.runtime_packs.objects import LocalObjects

        return LocalObjects()

    @singleton
    def linker(self) -> Linker:
        from harnest.adapters.runtime_packs.linker import LocalLinker

        return LocalLinker()

    @singleton
    def launch_cache(self) -> LaunchCache:
        from harnest.adapters.runtime_packs.cache import LocalLaunchCache

        return LocalLaunchCache(self.files(), self.cache_folder())

    @singleton
    def relocated_pythons(self) -> PortablePythons:
        from harnest.adapters.runtime_packs.pythons.sources import RelocatedPythons

        return RelocatedPythons(self.processes(), self.progress(), self.interpreters(), self.python())

    @singleton
    def standalone_pythons(self) -> PortablePythons:
        from harnest.adapters.runtime_packs.pythons.sources import StandalonePythons

        return StandalonePythons(
            self.processes(), self.progress(), self.local_interpreters().uv_python, self.relocated_pythons()
        )

    @singleton
    def pythons(self) -> PortablePythons:
        return self.relocated_pythons() if self.python() else self.standalone_pythons()

    @singleton
    def runtimes(self) -> Runtimes:
        from harnest.adapters.python.installation import RunningInstallation
        from harnest.domain.toolchain.runtime_packs.runtimes import Runtimes

        return Runtimes(
            files=self.files(),
            projects=self.projects(),
            environments=self.environments(),
            resolver=self.resolver(),
            installation=self.installation(),
            installation_in=RunningInstallation,
            pythons=self.pythons(),
            objects=self.objects(),
            host=self.host(),
            progress=self.progress(),
        )

    @singleton
    def bundler(self) -> Bundler:
        from harnest.domain.toolchain.runtime_packs.bundles import Bundler

        return Bundler(
            files=self.files(),
            environments=self.environments(),
            installation=self.installation(),
            compiler=self.compiler(),
            runtimes=self.runtimes(),
            objects=self.objects(),
            host=self.host(),
            chosen_python=self.python(),
            progress=self.progress(),
        )

    @singleton
    def executables(self) -> Executables:
        from harnest.domain.toolchain.runtime_packs.executables import Executables

        return Executables(
            files=self.files(),
            projects=self.projects(),
            bundler=self.bundler(),
            linker=self.linker(),
            assets=self.assets(),
            host=self.host(),
            progress=self.progress(),
        )

    @singleton
    def host_system(self) -> HostSystem:
        from harnest.adapters.runtime_packs.system import LocalSystem

        return LocalSystem(self.processes())

    @singleton
    def image_writer(self) -> ImageWriter:
        from harnest.adapters.runtime_packs.images import LocalImageWriter

        return LocalImageWriter()

    @singleton
    def images(self) -> Images:
        from harnest.domain.toolchain.runtime_packs.images import Images

        return Images(
            files=self.files(),
            projects=self.projects(),
            bundler=self.bundler(),
            objects=self.objects(),
            system=self.host_system(),
            writer=self.image_writer(),
            host=self.host(),
            progress=self.progress(),
        )

    @singleton
    def build_reports(self) -> BuildReports:
        from harnest.domain.toolchain.runtime_packs.inspection import BuildReports

        return BuildReports(self.files(), self.linker(), self.image_writer())

    @singleton
    def caches(self) -> Caches:
        from harnest.domain.toolchain.runtime_packs.caches import Caches

        return Caches(self.files(), self.launch_cache())
