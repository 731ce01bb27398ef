"""The wiring of Studio."""

import sys
from collections.abc import Mapping
from pathlib import Path

from dependency_injector import providers

from harnest.domain.authoring.mcp.ports import MCPServers
from harnest.domain.models.ports import Models
from harnest.domain.studio.agent_settings import AgentSettings
from harnest.domain.studio.apis import ApiClients
from harnest.domain.studio.assistant.service import Assistant
from harnest.domain.studio.builder import Builder
from harnest.domain.studio.connections.account import FusedAccount
from harnest.domain.studio.connections.bindings import Bindings
from harnest.domain.studio.connections.catalogue import FusedCatalogue
from harnest.domain.studio.connections.held import HeldConnections
from harnest.domain.studio.connections.ports import CredentialStore, FusedEngine
from harnest.domain.studio.connections.probe import ConnectionTester
from harnest.domain.studio.connections.service import Connections
from harnest.domain.studio.deletion import Deletions
from harnest.domain.studio.graph_editing import GraphEditor
from harnest.domain.studio.jobs import Jobs
from harnest.domain.studio.memory import MemorySwitch
from harnest.domain.studio.ports import Loopback
from harnest.domain.studio.sources import Sources
from harnest.domain.studio.variables import ProjectVariables
from harnest.domain.studio.workspace import Workspace
from harnest.entrypoints.containers.base import THIS, factory, singleton
from harnest.entrypoints.containers.tool import ToolContainer


class StudioContainer(ToolContainer):
    """Studio's services, for the projects in one workspace."""

    __self__ = THIS

    folder = providers.Object(Path())
    """The workspace."""

    @singleton
    def fused(self) -> FusedEngine:
        from harnest.adapters.fused.engine import HttpFusedEngine

        return HttpFusedEngine(self.variables())

    @singleton
    def credentials(self) -> CredentialStore:
        from harnest.adapters.credentials.private_files import PrivateFiles

        return PrivateFiles(self.files(), self.variables())

    @singleton
    def loopback(self) -> Loopback:
        from harnest.adapters.loopback.local import LocalLoopback

        return LocalLoopback()

    @singleton
    def mcp_servers(self) -> MCPServers:
        from harnest.adapters.mcp.servers import SdkServers

        return SdkServers(self.variables())

    @factory
    def models(self, variables: Mapping[str, str]) -> Models:
        from harnest.adapters.models.configured import ConfiguredModels

        return ConfiguredModels(variables)

    @singleton
    def workspace(self) -> Workspace:
        return Workspace(self.files(), self.scaffolds(), self.edits(), self.folder())

    @singleton
    def sources(self) -> Sources:
        return Sources(self.files(), self.edits())

    @singleton
    def builder(self) -> Builder:
        return Builder(self.projects(), self.sources(), self.scaffolds(), self.edits())

    @singleton
    def graph_editor(self) -> GraphEditor:
        return GraphEditor(self.projects(), self.sources())

    @singleton
    def memory_switch(self) -> MemorySwitch:
        return MemorySwitch(self.projects(), self.sources())

    @singleton
    def api_clients(self) -> ApiClients:
        return ApiClients(self.apis(), self.builder(), self.edits())

    @singleton
    def agent_settings(self) -> AgentSettings:
        return AgentSettings(self.projects(), self.edits())

    @singleton
    def account(self) -> FusedAccount:
        return FusedAccount(self.fused(), self.variables())

    @singleton
    def catalogue(self) -> FusedCatalogue:
        return FusedCatalogue(self.fused(), self.account())

    @singleton
    def bindings(self) -> Bindings:
        return Bindings(self.credentials())

    @singleton
    def held(self) -> HeldConnections:
        return HeldConnections(self.bindings(), self.sources(), self.edits())

    @singleton
    def probe(self) -> ConnectionTester:
        return ConnectionTester(self.mcp_servers(), self.held())

    @singleton
    def project_variables(self) -> ProjectVariables:
        return ProjectVariables(self.projects(), self.bindings(), self.account(), self.variables())

    @singleton
    def jobs(self) -> Jobs:
        python = self.python()
        # -P: a command runs in the project's folder, whose modules must not shadow Harnest's.
        harnest = [sys.executable, "-P", "-m", "harnest", *(["--python", python] if python else [])]
        return Jobs(self.processes(), self.loopback(), self.project_variables(), harnest)

    @singleton
    def deletions(self) -> Deletions:
        return Deletions(self.files(), self.edits(), self.sources(), self.builder(), self.jobs())

    @singleton
    def connections(self) -> Connections:
        return Connections(
            engine=self.fused(),
            account=self.account(),
            catalogue=self.catalogue(),
            bindings=self.bindings(),
            held=self.held(),
            builder=self.builder(),
            sources=self.sources(),
            scaffolds=self.scaffolds(),
            edits=self.edits(),
        )

    @singleton
    def assistant(self) -> Assistant:
        return Assistant(
            models_in=self.models,
            variables=self.project_variables(),
            builder=self.builder(),
            sources=self.sources(),
            edits=self.edits(),
            catalogue=self.catalogue(),
            connections=self.connections(),
        )
