"""A started application: its models, connections and resources are live, and it runs turns."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from harnest.domain.assets.carriers import files_in
from harnest.domain.assets.records import AssetScope
from harnest.domain.assets.service import Assets
from harnest.domain.assets.showing import FileViews
from harnest.domain.authoring import lifecycle
from harnest.domain.authoring.auth import CredentialProvider
from harnest.domain.authoring.client_input import checked_input
from harnest.domain.authoring.invocation import InvocationView, inside
from harnest.domain.authoring.mcp.client import MCPClient
from harnest.domain.authoring.mcp.ports import MCPServers
from harnest.domain.authoring.output import OutputPolicy
from harnest.domain.authoring.sandboxes.pool import SandboxPool
from harnest.domain.authoring.tool import ClientToolError
from harnest.domain.common.authored_errors import report_as_project_error
from harnest.domain.common.errors import RunFailed
from harnest.domain.common.values import json_value
from harnest.domain.models.declarations import ModelConnector
from harnest.domain.models.decorator import check_at_start
from harnest.domain.models.deferred import OpenedModels
from harnest.domain.models.messages import Attachment, ModelRequest
from harnest.domain.models.ports import Model, Models, Prices
from harnest.domain.runtime import resources
from harnest.domain.runtime.application.application import Application
from harnest.domain.runtime.application.components import BoundAgent, BoundClient, BoundGraph, Component, walk
from harnest.domain.runtime.application.remote_tools import RemoteTools
from harnest.domain.runtime.application.tools import Tool
from harnest.domain.runtime.context import MCPHandle, named
from harnest.domain.runtime.continuations.ports import ContinuationStore
from harnest.domain.runtime.continuations.provider import StoredContinuations
from harnest.domain.runtime.journal.record import SessionState, Wait
from harnest.domain.runtime.journal.turn import Turn
from harnest.domain.runtime.knowledge.bases import KnowledgeBases
from harnest.domain.runtime.memory.service import Memories
from harnest.domain.runtime.turn.attempt import Attempt
from harnest.domain.runtime.turn.files import InvocationFiles
from harnest.domain.runtime.turn.frameworks import Framework
from harnest.domain.runtime.turn.invocation import Invocation, Scope
from harnest.domain.runtime.turn.meter import Meter
from harnest.domain.runtime.turn.pipeline import TurnPipeline
from harnest.domain.runtime.turn.ports import InvalidInput, Tracer, TurnHost

AROUND_A_TURN = (
    lifecycle.agent.before,
    lifecycle.agent.after,
    lifecycle.agent.on_event,
    lifecycle.agent.on_error,
)
"""The hooks that guard what a caller sends and sees. A `SubAgent` talks only to code."""


class RunningApplication:
    """Holds an application's live models, connections and resources, and runs its turns.

    It starts custom stores, extensions, the credential provider and resources, and stops them in reverse.
    """

    def __init__(
        self,
        application: Application,
        framework: Framework,
        models: Models,
        servers: MCPServers,
        tracer: Tracer,
        knowledge: KnowledgeBases,
        memories: Memories,
        prices: Prices,
        continuations: Callable[[], ContinuationStore],
        assets: Assets,
    ) -> None:
        self.application = application
        self.root = application.root
        self.folder = application.folder
        self.framework_name = application.plan.framework
        self.hooks = application.hooks
        self.output_policy = application.output_policy
        self.tracer = tracer
        self.knowledge = knowledge
        self.memories = memories
        self.prices = prices
        self.stores: dict[str, Any] = {}
        self.credential_provider: CredentialProvider | None = None
        self.remote_tools = RemoteTools({})
        self._continuations = continuations
        self.framework = framework
        self.assets = assets
        self.model_for_all: object | None = None
        """A declared model to use in place of every managed agent's own, as evals do to compare models."""
        self.depth = 0
        """How many `SubAgent`s lead from the application itself to this runner."""
        self._files_session: str | None = None
        self._views = FileViews(assets)
        self._models = OpenedModels(models)
        self._servers = servers
        self._sandboxes: dict[Component, SandboxPool] = {}
        self._resources: dict[object, Any] = {}
        self._started = AsyncExitStack()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self._models.running())
            stack.push_async_callback(self.knowledge.aclose)
            await stack.enter_async_context(self.memories.running())
            self._open_models()
            await self._start_authored(stack)
            self._open_connections(stack)
            self._started = stack.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._started.aclose()

    def keeping_files_in(self, assets: Assets) -> Self:
        """Return this started application as the runner of turns whose sessions are in another store."""
        other = copy(self)
        other.assets, other._views = assets, FileViews(assets)
        return other

    def for_sub_agent(self, agent: BoundAgent, session_id: str, stack: AsyncExitStack) -> Self:
        """Return a runner of this agent's turns. Its files go with the session; `stack` closes it."""
        other = copy(self)
        other.root, other.depth, other._files_session = (
            agent,
            self.depth + 1,
            self._files_session or session_id,
        )
        other.hooks, other.output_policy = self.hooks.without(AROUND_A_TURN), OutputPolicy()
        other.application = replace(self.application, root=agent, hooks=other.hooks)
        other._models = self._models.branch()
        stack.push_async_callback(other._models.close)
        other._open_connections(stack)
        return other

    async def run(self, turn: Turn, session: SessionState, host: TurnHost) -> None:
        attempt = Attempt(self, turn, session, host)
        scope = Scope(
            invocation_id=turn.id,
            session_id=turn.session_id,
            principal=host.principal,
            metadata=turn.metadata,
            session=session,
            approve=attempt.approve,
            attachments=turn.given.attachments,
            attempt=attempt,
            meter=Meter(host, turn.append, attempt.streamed_text),
        )
        with self.tracer.span("turn", self.application.name, record=turn):
            try:
                async with self.invocation(scope) as invocation:
                    await TurnPipeline(attempt, invocation).run()
            except Exception as error:
                attempt.note_error("", error)
                raise

    @asynccontextmanager
    async def invocation(self, scope: Scope) -> AsyncIterator[Invocation]:
        """Make `harnest.context` work for the length of the block."""
        invocation = Invocation(self, self, scope, self.root)
        try:
            with inside(invocation), self._models.in_use():
                async with scope.cleanup as stack:
                    for hook in self.application.hooks[lifecycle.PROVIDER]:
                        if hook.function in self._resources:
                            value = self._resources[hook.function]
                        else:
                            value = await resources.enter(hook.function, stack, enters_returned=False)
                        scope.resources[hook.mark.name or ""] = value
                    yield invocation
        finally:
            scope.active = False

    def check_input(self, value: Any, *, may_be_blank: bool = False) -> Any:
        if schema := self.application.input_schema:
            return _validated(schema, value, "input")
        if not (isinstance(value, str) and (may_be_blank or value.strip())):
            raise InvalidInput([{"loc": ["input"], "msg": "Input should be text that is not blank"}])
        return value

    def check_client_output(self, wait: Wait, output: Any) -> Any:
        tools = self._client_tools(wait.action)
        schemas = {tool.input_schema if wait.is_private else tool.output_schema for tool in tools}
        # Tools of different agents may share a name; then the call itself checks the output.
        if len(schemas) != 1 or (schema := schemas.pop()) is None:
            return output
        if not wait.is_private:
            return _validated(schema, output, "output")
        try:
            checked_input(schema, output)
        except ClientToolError as error:
            raise InvalidInput([{"loc": ["output"], "msg": str(error)}]) from None
        return output

    def continuations(self) -> ContinuationStore:
        return self._continuations()

    def model_of(self, agent: BoundAgent) -> Model:
        return self._models.model(self.model_for_all or agent.declared.model, self._native_model)

    def model_name(self, declared_name: str) -> str:
        return self._models.name_of(declared_name)

    def allow_foreign_model(self, name: str) -> None:
        self._models.allow_foreign(name)

    def files_of(self, user_id: str, session_id: str, attached: tuple[Attachment, ...]) -> InvocationFiles:
        return InvocationFiles(
            self.assets, self._views, AssetScope(user_id, self._files_session or session_id), attached
        )

    @asynccontextmanager
    async def connected(self, declared: MCPClient, invocation: Invocation) -> AsyncIterator[MCPHandle]:
        """Give the agent's own client if it is declared so, with its approvals, and else a passing one."""
        clients, tools = invocation.component.resources.clients.values(), self.remote_tools
        async with AsyncExitStack() as stack:
            if (client := next((each for each in clients if each.declared == declared), None)) is None:
                client = BoundClient(declared.prefix or "mcp", declared, "MCPClient.connect()")
                connection = self._servers.open(client.name, declared)
                stack.push_async_callback(connection.close)
                tools = RemoteTools({client: connection})
            await tools.of(client)
            handle = MCPHandle(invocation, client, tools)
            stack.callback(handle.end)
            yield handle

    def sandboxes_of(self, component: Component) -> SandboxPool:
        return self._sandboxes[component]

    def extension_context(self, name: str, invocation: InvocationView) -> Any:
        return self.application.extensions.context(name, invocation)

    async def tools_of(self, agent: BoundAgent) -> dict[str, Tool]:
        clients = agent.resources.clients.values()
        if not clients:
            return agent.tools
        tools = dict(agent.tools)
        for listed in await asyncio.gather(*map(self.remote_tools.of, clients)):
            for tool in listed:
                if (first := tools.setdefault(tool.name, tool)) is not tool:
                    raise RunFailed(
                        f"{first.action} and {tool.action} both give {agent.name} the tool {tool.name!r}. "
                        "Give the MCP client a prefix=."
                    )
        return tools

    def _client_tools(self, name: str) -> list[Tool]:
        parts = list(walk(self.application.root))
        tools = [tool for part in parts if isinstance(part, BoundAgent) for tool in part.tools.values()]
        tools += [
            n
            for part in parts
            if isinstance(part, BoundGraph)
            for n in part.nodes.values()
            if isinstance(n, Tool)
        ]
        return [tool for tool in tools if tool.name == name and tool.client_timeout_seconds]

    def _open_models(self) -> None:
        for agent in walk(self.application.root):
            if isinstance(agent, BoundAgent):
                request = ModelRequest(
                    messages=(),
                    tools=[tool.spec for tool in agent.tools.values()],
                    output_schema=agent.output_json_schema,
                    settings=agent.settings,
                )
                check_at_start(self.model_of(agent), request, agent.name)

    def _native_model(self, declared: object) -> Model:
        with report_as_project_error(self.application.plan.root.path, self.application.folder):
            native = declared.build() if isinstance(declared, ModelConnector) else declared
            model = self.framework.model(native)
        return self.prices.priced(model)

    async def _start_authored(self, stack: AsyncExitStack) -> None:
        application, hooks = self.application, self.application.hooks
        started: list[object] = []
        for hook in [*hooks[lifecycle.CUSTOM_STORAGE], *hooks[lifecycle.ASSET_STORAGE]]:
            store = application.product(hook)
            if not any(store is other for other in started):
                started.append(store)
                with report_as_project_error(hook.path, application.folder, hook.line):
                    await resources.start(store, stack)
        self.stores.update(application.named(lifecycle.CUSTOM_STORAGE))
        extensions = application.extensions.running(
            framework=application.plan.framework,
            root_agent_name=application.name,
            root=application.folder,
            storage=partial(named, "custom store", self.stores),
            continuations=lambda name: StoredContinuations(self.continuations(), name),
        )
        await stack.enter_async_context(extensions)
        for hook in hooks[lifecycle.credential_provider]:
            self.credential_provider = application.product(hook)
            with report_as_project_error(hook.path, application.folder, hook.line):
                if not isinstance(self.credential_provider, CredentialProvider):
                    raise TypeError("a credential_provider factory must return a CredentialProvider")
                await resources.start(self.credential_provider, stack)
        for hook in hooks[lifecycle.resource]:
            with report_as_project_error(hook.path, application.folder, hook.line):
                self._resources[hook.function] = await resources.enter(
                    hook.function, stack, enters_returned=True
                )

    def _open_connections(self, stack: AsyncExitStack) -> None:
        """Nothing connects yet: a server or sandbox starts at its first use."""
        connections = {
            client: self._servers.open(client.name, client.declared) for client in self.application.clients
        }
        self.remote_tools = RemoteTools(connections)
        self._sandboxes = {
            part: SandboxPool(part.resources.sandboxes) for part in walk(self.application.root)
        }
        for connection in connections.values():
            stack.push_async_callback(connection.close)
        for pool in self._sandboxes.values():
            stack.push_async_callback(pool.close)


def _validated(schema: type[BaseModel], value: Any, field: str) -> Any:
    try:
        checked = schema.model_validate(value)
        return checked if files_in(checked) else json_value(checked)
    except ValidationError as error:
        raise InvalidInput([{"loc": [field, *e["loc"]], "msg": e["msg"]} for e in error.errors()]) from None
