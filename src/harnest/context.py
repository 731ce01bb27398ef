"""The current invocation, for tools, hooks and graph nodes: `context.user_id`, `context.session`, ..."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from harnest.domain.application.context import (
    AgentContext,
    Credentials,
    SessionData,
    Skills,
    current,
    extensions,
    mcp,
    resource,
    storage,
)
from harnest.domain.authoring.invocation import (
    ContextResourceError,
    ContextUnavailableError,
    current_invocation,
)
from harnest.domain.authoring.lifecycle import provider
from harnest.domain.unbuilt import unbuilt_names

if TYPE_CHECKING:
    from harnest.domain.tasks.agent import TaskAgent

__all__ = [
    "AgentContext",
    "ContextResourceError",
    "ContextUnavailableError",
    "current",
    "extensions",
    "mcp",
    "provider",
    "resource",
    "storage",
]

# Declared for type checkers and editors, and resolved at each use by `__getattr__`.
framework: str
agent_name: str
invocation_id: str
user_id: str
session_id: str
metadata: Mapping[str, Any]
parent_agent_name: str | None
depth: int
is_root: bool
session: SessionData
credentials: Credentials
skills: Skills
sandboxes: Mapping[str, Any]
agent: "TaskAgent"


def __getattr__(name: str) -> Any:
    match name:
        case "session":
            return SessionData(current_invocation())
        case "credentials":
            return Credentials(current_invocation())
        case "skills":
            return Skills(current_invocation())
        case "sandboxes":
            invocation = current_invocation()
            return invocation.runtime.sandboxes_of(invocation.part).handles(invocation)
        case "agent":
            if (task_agent := current_invocation().scope.agent) is None:
                raise ContextUnavailableError(
                    "context.agent is available only in a deferred or scheduled task"
                )
            return task_agent
        case _ if name in AgentContext.__dataclass_fields__:
            return getattr(current(), name)
    return unbuilt_names(__name__, "assets", "memory")(name)
