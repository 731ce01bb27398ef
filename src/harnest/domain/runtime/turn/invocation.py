"""One request's view of the application: who is asking, and what their agent's code may reach."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, cast

from harnest.domain.authoring.auth import AuthPrincipal
from harnest.domain.authoring.hooks import HookContext, HookDecision
from harnest.domain.authoring.invocation import ContextUnavailableError, current_invocation, usable
from harnest.domain.authoring.lifecycle import Role
from harnest.domain.models.messages import Attachment
from harnest.domain.runtime.application.components import Component
from harnest.domain.runtime.journal.record import SessionState
from harnest.domain.runtime.turn.files import InvocationFiles
from harnest.domain.runtime.turn.meter import Meter
from harnest.domain.runtime.turn.services import ContextServices, TurnServices

Approve = Callable[[str, str, Mapping[str, Any], float, str | None], Awaitable[None]]


@dataclass(kw_only=True)
class Scope:
    """What every agent of one invocation shares."""

    invocation_id: str
    session_id: str
    principal: AuthPrincipal
    metadata: Mapping[str, Any]
    session: SessionState
    approve: Approve
    agent: object = None
    """What `context.agent` gives. Only a task has one."""
    attachments: tuple[Attachment, ...] = ()
    files: InvocationFiles | None = None
    attempt: object = None
    """The `Attempt` of a turn. None in a task."""
    meter: Meter | None = None
    active: bool = True
    attributes: dict[str, Any] = field(default_factory=dict)
    resources: dict[str, Any] = field(default_factory=dict)
    cleanup: AsyncExitStack = field(default_factory=AsyncExitStack)
    """Closed as the invocation ends."""
    ui_event_sizes: list[int] = field(default_factory=list)
    extension_contexts: dict[str, Any] = field(default_factory=dict)


class Invocation:
    """One component's view of the request that is being served, be it a turn or a task."""

    def __init__(
        self, services: TurnServices, provided: ContextServices, scope: Scope, component: Component
    ) -> None:
        self.services = services
        self.provided = provided
        self.scope = scope
        self.component = component
        self.hooks = services.hooks
        self.framework = services.framework_name
        self.invocation_id = scope.invocation_id
        self.session_id = scope.session_id
        self.principal = scope.principal
        self.user_id = scope.principal.user_id
        self.metadata = MappingProxyType(scope.metadata)
        self.agent_name = component.name
        self.is_root = len(component.path) == 1

    @classmethod
    def current(cls) -> "Invocation":
        """Return the invocation that this code runs in."""
        return cast(Invocation, current_invocation())

    @property
    def active(self) -> bool:
        return self.scope.active

    @property
    def files(self) -> InvocationFiles:
        scope = self.scope
        scope.files = scope.files or self.provided.files_of(self.user_id, self.session_id, scope.attachments)
        return scope.files

    def require_active(self) -> None:
        if not usable(self):
            raise ContextUnavailableError(
                "This handle belongs to another invocation, or to one that has ended"
            )

    def entering(self, component: Component) -> "Invocation":
        return Invocation(self.services, self.provided, self.scope, component)

    async def approve(
        self, action: str, message: str, arguments: Mapping[str, Any], seconds: float, permission: str | None
    ) -> None:
        await self.scope.approve(action, message, arguments, seconds, permission)

    def mcp_client(self, declared: Any) -> AbstractAsyncContextManager[Any]:
        return self.provided.connected(declared, self)

    def extension(self, name: str) -> Any:
        contexts = self.scope.extension_contexts
        if name not in contexts:
            contexts[name] = self.provided.extension_context(name, self)
        return contexts[name]

    async def chain(self, role: Role, value: Any, expected: type) -> HookDecision:
        return await self.hooks.chain(role, self.hook_context(), value, expected)

    async def observe(self, role: Role, error: BaseException) -> None:
        await self.hooks.observe(role, self.hook_context(), error)

    def hook_context(self, *, tool_name: str | None = None, client_name: str | None = None) -> HookContext:
        return HookContext(
            framework=self.framework,
            agent_name=self.agent_name,
            invocation_id=self.invocation_id,
            user_id=self.user_id,
            session_id=self.session_id,
            metadata=self.metadata,
            attributes=self.scope.attributes,
            tool_name=tool_name,
            client_name=client_name,
        )
