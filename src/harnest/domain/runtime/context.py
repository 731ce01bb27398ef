"""What `harnest.context` hands to authored code. A handle stops working when its invocation ends."""

import hashlib
import inspect
import threading
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from harnest.domain.authoring.auth import (
    Credential,
    CredentialProviderError,
    CredentialRequest,
    CredentialUnavailableError,
)
from harnest.domain.authoring.invocation import ContextResourceError, ContextUnavailableError
from harnest.domain.authoring.skills.library import SkillLibrary
from harnest.domain.common.errors import with_suggestion
from harnest.domain.common.text import well_formed
from harnest.domain.common.unbuilt import unbuilt_names
from harnest.domain.common.values import json_value
from harnest.domain.runtime.application.components import BoundClient
from harnest.domain.runtime.application.remote_content import RemoteContent
from harnest.domain.runtime.application.remote_tools import RemoteTools
from harnest.domain.runtime.knowledge_access import KnowledgeContext
from harnest.domain.runtime.memory_access import MemoryContext
from harnest.domain.runtime.turn.attempt import running_step
from harnest.domain.runtime.turn.invocation import Invocation
from harnest.domain.runtime.turn.tool_call import ToolUse


@dataclass(frozen=True, kw_only=True)
class AgentContext:
    framework: str
    agent_name: str
    invocation_id: str
    user_id: str
    session_id: str
    metadata: Mapping[str, Any]
    parent_agent_name: str | None
    depth: int
    is_root: bool


def current() -> AgentContext:
    invocation = Invocation.current()
    path = invocation.component.path
    return AgentContext(
        framework=invocation.framework,
        agent_name=invocation.agent_name,
        invocation_id=invocation.invocation_id,
        user_id=invocation.user_id,
        session_id=invocation.session_id,
        metadata=invocation.metadata,
        parent_agent_name=None if invocation.is_root else path[-2],
        depth=len(path) - 1,
        is_root=invocation.is_root,
    )


def current_attribute(name: str) -> Any:
    """Look up `context.<name>` in the current invocation."""
    match name:
        case "session":
            return SessionData(Invocation.current())
        case "assets":
            from harnest.domain.runtime.context_assets import SessionAssets

            return SessionAssets(Invocation.current())
        case "principal":
            return Invocation.current().principal
        case "credentials":
            return Credentials(Invocation.current())
        case "skills":
            return Skills(Invocation.current())
        case "memory":
            return MemoryContext(Invocation.current())
        case "knowledge":
            return KnowledgeContext(Invocation.current())
        case "idempotency_key":
            return _idempotency_key()
        case "sandboxes":
            invocation = Invocation.current()
            return invocation.provided.sandboxes_of(invocation.component).handles(invocation)
        case "agent":
            if (task_agent := Invocation.current().scope.agent) is None:
                raise ContextUnavailableError(
                    "context.agent is available only in a deferred or scheduled task"
                )
            return task_agent
        case _ if name in AgentContext.__dataclass_fields__:
            return getattr(current(), name)
    return unbuilt_names("harnest.context")(name)


def _idempotency_key() -> str:
    """Return a key for the running tool call or graph node, which is the same if a crash repeats it."""
    invocation, step = Invocation.current(), running_step.get()
    if step is None:
        raise ContextUnavailableError("context.idempotency_key is available only in a tool or a graph node")
    return hashlib.sha256(f"{invocation.invocation_id}/{step}".encode()).hexdigest()[:32]


def resource(name: str, type: type | None = None) -> Any:
    """The value of the `@context.provider` of that name."""
    return named("resource", Invocation.current().scope.resources, name, type)


def storage(name: str, type: type | None = None) -> Any:
    """The store of the `@lifecycle.storage.custom` of that name."""
    return named("custom store", Invocation.current().provided.stores, name, type)


def extensions(name: str, type: type | None = None) -> Any:
    """That extension's context for this invocation."""
    return named("extension context", {name: Invocation.current().extension(name)}, name, type)


def mcp(name: str) -> "MCPHandle":
    """The client of the file `mcp/<name>.py`."""
    invocation = Invocation.current()
    client = named("MCP client", invocation.component.resources.clients, name)
    return MCPHandle(invocation, client, invocation.provided.remote_tools)


def named(kind: str, available: Mapping[str, Any], name: str, expected: type | None = None) -> Any:
    if name not in available:
        raise ContextResourceError(with_suggestion(f"There is no {kind} named {name!r}.", name, available))
    value = available[name]
    if expected is not None and not isinstance(value, expected):
        raise ContextResourceError(
            f"The {kind} {name!r} is a {type(value).__name__}, not a {expected.__name__}"
        )
    return value


_modifying = threading.RLock()
"""Plain tools reach the session from threads of their own."""


class SessionData:
    """JSON data saved with the session and hidden from the model."""

    def __init__(self, invocation: Invocation, prefix: str = "") -> None:
        self._invocation = invocation
        self._prefix = prefix

    def namespace(self, name: str) -> "SessionData":
        return SessionData(self._invocation, f"{self._prefix}{name}:")

    async def get(self, key: str, default: Any = None) -> Any:
        return deepcopy(self._data.get(self._key(key), default))

    async def set(self, key: str, value: Any) -> None:
        await self.update({key: value})

    async def update(self, values: Mapping[str, Any]) -> None:
        self._data.update({self._key(key): json_value(value) for key, value in values.items()})

    async def modify(self, key: str, change: Callable[[Any], Any], default: Any = None) -> Any:
        """Replace a value with `change(value)` in one step, and return the new value.

        Parallel calls lose no write this way, as they may with `get` and then `set`.
        """
        if inspect.iscoroutinefunction(change):
            raise TypeError("modify() takes a plain function, so that nothing else runs in the meantime")
        with _modifying:
            value = json_value(change(deepcopy(self._data.get(self._key(key), default))))
            self._data.update({self._key(key): value})
        return deepcopy(value)

    async def delete(self, key: str) -> bool:
        existed = self._key(key) in self._data
        self._data.pop(self._key(key), None)
        return existed

    def _key(self, key: str) -> str:
        return well_formed(self._prefix + key)

    @property
    def _data(self) -> dict[str, Any]:
        self._invocation.require_active()
        return self._invocation.scope.session.application_data


class Credentials:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation

    async def resolve(self, audience: str, scopes: Sequence[str] = ()) -> Credential:
        invocation = self._invocation
        invocation.require_active()
        if (provider := invocation.provided.credential_provider) is None:
            raise CredentialUnavailableError("The application has no @lifecycle.credential_provider")
        request = CredentialRequest(
            audience=audience,
            scopes=tuple(scopes),
            framework=invocation.framework,
            agent_name=invocation.agent_name,
            invocation_id=invocation.invocation_id,
            session_id=invocation.session_id,
            principal=invocation.scope.principal,
        )
        try:
            credential = await provider.resolve(request)
        except Exception as error:
            raise CredentialProviderError(f"The credential provider raised {type(error).__name__}") from None
        if credential is None:
            raise CredentialUnavailableError(f"There is no credential for {audience!r}")
        if not isinstance(credential, Credential):
            raise CredentialProviderError("The credential provider must return a Credential or None")
        return credential


class MCPHandle:
    def __init__(self, invocation: Invocation, client: BoundClient, tools: RemoteTools) -> None:
        self._invocation = invocation
        self._client = client
        self._tools: RemoteTools | None = tools

    def end(self) -> None:
        """Refuse any later call, which would connect again with nothing to close it."""
        self._tools = None

    async def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None) -> Any:
        """Call a tool by its name on the server, through the same hooks and approval as a model's call."""
        tools = await self._open_tools().of(self._client)
        tool = named(f"tool of {self._client.name!r}", {t.remote.tool: t for t in tools if t.remote}, name)
        return await ToolUse(self._invocation, tool).directly(arguments or {})

    async def inspect(self) -> dict[str, Any]:
        """Return `server`, and the allowed `tools`, `resources`, `resourceTemplates` and `prompts`."""
        return await self._content().inspect()

    async def list_tools(self, cursor: str | None = None) -> dict[str, Any]:
        return await self._content().page("tools", cursor)

    async def list_resources(self, cursor: str | None = None) -> Any:
        return await self._read("list_resources", cursor=cursor)

    async def list_resource_templates(self, cursor: str | None = None) -> Any:
        return await self._read("list_resource_templates", cursor=cursor)

    async def list_prompts(self, cursor: str | None = None) -> Any:
        return await self._read("list_prompts", cursor=cursor)

    async def read_resource(self, uri: str) -> Any:
        return await self._read("read_resource", uri=uri)

    async def get_prompt(self, name: str, arguments: Mapping[str, str] | None = None) -> Any:
        return await self._read("get_prompt", name=name, arguments=dict(arguments or {}))

    async def _read(self, reader: str, /, **arguments: Any) -> Any:
        return await ToolUse(self._invocation, self._content().tool(reader)).directly(arguments)

    def _open_tools(self) -> RemoteTools:
        self._invocation.require_active()
        if self._tools is None:
            raise ContextUnavailableError("This MCP client's `async with` block has ended")
        return self._tools

    def _content(self) -> RemoteContent:
        content = self._open_tools().content(self._client)
        ToolUse(self._invocation, content.tool("list_resources")).require_permission()
        return content


class Skills:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation

    async def list(
        self, source: str = "", query: str = "", cursor: str = "", limit: int = 50
    ) -> dict[str, Any]:
        return await self._library.list(source, query, cursor, limit)

    async def load(self, name: str, source: str = "", version: str = "") -> str:
        return await self._library.load(name, source, version)

    async def load_resource(self, name: str, path: str, source: str = "", version: str = "") -> str:
        return await self._library.load_resource(name, path, source, version)

    @property
    def _library(self) -> SkillLibrary:
        self._invocation.require_active()
        if (library := self._invocation.component.resources.skills) is None:
            raise ContextResourceError(f"Agent {self._invocation.agent_name!r} has no skills")
        return library
