"""One request's view of the application: who is asking, and what their agent's code may reach."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from harnest.domain.authoring.approval import ApprovalPolicy
from harnest.domain.authoring.auth import AuthPrincipal
from harnest.domain.authoring.hooks import Flow, HookContext
from harnest.domain.authoring.invocation import ContextUnavailableError
from harnest.domain.authoring.lease import usable
from harnest.domain.authoring.lifecycle import Role
from harnest.domain.turn.record import SessionState

if TYPE_CHECKING:
    from harnest.domain.application.parts import Part
    from harnest.domain.application.runtime import Runtime
    from harnest.domain.tasks.agent import TaskAgent

Approve = Callable[[str, ApprovalPolicy, Mapping[str, Any]], Awaitable[None]]


@dataclass(kw_only=True)
class Scope:
    """What every agent of one invocation shares."""

    invocation_id: str
    session_id: str
    principal: AuthPrincipal
    metadata: Mapping[str, Any]
    session: SessionState
    approve: Approve
    agent: "TaskAgent | None" = None
    """Only a task has one."""
    active: bool = True
    attributes: dict[str, Any] = field(default_factory=dict)
    resources: dict[str, Any] = field(default_factory=dict)
    extension_contexts: dict[str, Any] = field(default_factory=dict)


class Invocation:
    def __init__(self, runtime: "Runtime", scope: Scope, part: "Part") -> None:
        self.runtime = runtime
        self.scope = scope
        self.part = part
        self.hooks = runtime.application.hooks
        self.framework = runtime.application.plan.framework
        self.invocation_id = scope.invocation_id
        self.session_id = scope.session_id
        self.user_id = scope.principal.user_id
        self.metadata = MappingProxyType(scope.metadata)
        self.approve = scope.approve
        self.agent_name = part.name
        self.is_root = len(part.path) == 1

    @property
    def active(self) -> bool:
        return self.scope.active

    def require_active(self) -> None:
        if not usable(self):
            raise ContextUnavailableError(
                "This handle belongs to another invocation, or to one that has ended"
            )

    def entering(self, part: "Part") -> "Invocation":
        return Invocation(self.runtime, self.scope, part)

    def extension(self, name: str) -> Any:
        contexts = self.scope.extension_contexts
        if name not in contexts:
            contexts[name] = self.runtime.application.extensions.context(name, self)
        return contexts[name]

    async def chain(self, role: Role, value: Any, expected: type) -> Flow:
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
