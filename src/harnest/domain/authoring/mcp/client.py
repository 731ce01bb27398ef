"""MCP servers as authors declare them. A declaration reads no variable and connects to nothing."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypedDict, Unpack

from harnest.domain.authoring.invocation import current_invocation
from harnest.domain.authoring.mcp.lifecycle import MCPClientLifecycle
from harnest.domain.authoring.permissions import permission_set, require_permission_name
from harnest.domain.common.unbuilt import NOT_BUILT, not_built
from harnest.domain.formats.plan import PluginServer

Pairs = tuple[tuple[str, str], ...]
LONGEST_TOOL_NAME = 64
NOT_IN_A_TOOL_NAME = re.compile(r"[^A-Za-z0-9_-]")


@dataclass(frozen=True)
class PluginOrigin:
    """The Agent Plugin that declared a server."""

    name: str
    path: str


@dataclass(frozen=True, kw_only=True)
class ConnectionSettings:
    """How to reach a server. Two clients with equal settings are the same connection."""

    transport: Literal["stdio", "streamable-http", "sse", "openapi"]
    command: str = ""
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Pairs = field(default=(), repr=False)
    cwd: str | None = None
    url: str = field(default="", repr=False)
    source: str = field(default="", repr=False)
    """The URL or path of an API's description."""
    headers: Pairs = field(default=(), repr=False)
    sse_read_timeout_seconds: float = field(default=300, compare=False)
    plugin: PluginOrigin | None = None
    """A plugin's server is given its own two variables, and none of the agent's."""


class Options(TypedDict, total=False):
    """The keyword arguments that every `MCPClient` constructor takes."""

    tools: Sequence[str] | None
    prefix: str | None
    timeout_seconds: float
    permission: str | None
    tool_permissions: Mapping[str, str] | None
    resources: Sequence[str] | None
    prompts: Sequence[str] | None
    max_content_bytes: int
    lifecycle: MCPClientLifecycle | None


@dataclass(frozen=True)
class MCPClient:
    """The declaration of an MCP server whose tools an agent may use.

    Make one with `stdio`, `streamable_http`, `sse` or `from_openapi`.
    Any `${NAME}` is filled in at start-up.
    """

    connection: ConnectionSettings
    tools: Sequence[str] | None = None
    """The remote tools that the agent may use; None means all."""
    prefix: str | None = None
    timeout_seconds: float = 30
    """For connecting, and for each call."""
    literal: bool = False
    """Take `${NAME}` as plain text."""
    permission: str | None = None
    """What a caller needs for any of its tools."""
    tool_permissions: Mapping[str, str] | None = field(default=None, hash=False)
    """By remote name, what a caller needs for that tool besides."""
    resources: Sequence[str] | None = None
    """The exact URIs that may be read; None means all."""
    prompts: Sequence[str] | None = None
    max_content_bytes: int = 2**20
    """For one resource, prompt or page of a list."""
    lifecycle: MCPClientLifecycle | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        for option, what in (("tools", "tool names"), ("resources", "URIs"), ("prompts", "prompt names")):
            if (names := getattr(self, option)) is not None:
                if isinstance(names, str | bool) or not all(isinstance(name, str) for name in names):
                    raise TypeError(f"{option} must be a list of the server's {what}")
                object.__setattr__(self, option, tuple(names))
        if not (type(self.max_content_bytes) is int and 2**10 <= self.max_content_bytes <= 2**24):
            raise ValueError("max_content_bytes must be from 1 KiB to 16 MiB")
        if not isinstance(self.lifecycle, MCPClientLifecycle | None):
            raise TypeError("lifecycle must be an MCPClientLifecycle")
        if self.lifecycle and self.connection.transport == "openapi":
            raise ValueError("from_openapi takes no lifecycle. Give the API's credentials in headers=")
        if self.prefix is not None and (not self.prefix or NOT_IN_A_TOOL_NAME.search(self.prefix)):
            raise ValueError(f"prefix must be letters, digits, underscores and hyphens, not {self.prefix!r}")
        if not (self.timeout_seconds > 0 and self.connection.sse_read_timeout_seconds > 0):
            raise ValueError("An MCP timeout must be above 0 seconds")
        require_permission_name(self.permission)
        if not isinstance(self.tool_permissions, Mapping | None):
            raise TypeError('tool_permissions must map tool names to permissions, as in {"delete": "admin"}')
        permission_set((self.tool_permissions or {}).values())

    @classmethod
    def stdio(
        cls,
        command: str | os.PathLike[str],
        *args: str | os.PathLike[str],
        env: Mapping[str, str] | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Declare a server that the agent starts. It inherits only basic variables, such as PATH."""
        if not os.fspath(command).strip():
            raise ValueError("MCPClient.stdio needs a command")
        words = tuple(os.fspath(arg) for arg in args)
        settings = ConnectionSettings(
            transport="stdio", command=os.fspath(command), args=words, env=_pairs("env", env)
        )
        return cls(settings, **_supported(options))

    @classmethod
    def streamable_http(
        cls,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        sse_read_timeout_seconds: float = 300,
        **options: Unpack[Options],
    ) -> Self:
        return cls(_remote("streamable-http", url, headers, sse_read_timeout_seconds), **_supported(options))

    @classmethod
    def sse(
        cls,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        sse_read_timeout_seconds: float = 300,
        **options: Unpack[Options],
    ) -> Self:
        """Declare a remote server that uses MCP's older HTTP transport."""
        return cls(_remote("sse", url, headers, sse_read_timeout_seconds), **_supported(options))

    @classmethod
    def from_openapi(
        cls,
        source: str | os.PathLike[str],
        *,
        base_url: str | None = None,
        headers: Mapping[str, str] | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Declare an HTTP API, each of whose operations is a tool. `source` is its OpenAPI description."""
        if not os.fspath(source).strip():
            raise ValueError("MCPClient.from_openapi needs the URL or path of an OpenAPI description")
        settings = ConnectionSettings(
            transport="openapi",
            source=os.fspath(source),
            url=base_url or "",
            headers=_pairs("headers", headers),
        )
        return cls(settings, **_supported(options))

    def connect(self) -> AbstractAsyncContextManager[Any]:
        """Use this server for an `async with` block in a turn or task. It gives what `context.mcp` does."""
        return current_invocation().mcp_client(self)

    def allows(self, remote_name: str) -> bool:
        return self.tools is None or remote_name in self.tools

    def permissions_for(self, remote_name: str) -> frozenset[str]:
        return frozenset(filter(None, (self.permission, (self.tool_permissions or {}).get(remote_name))))

    def shown_name(self, remote_name: str) -> str:
        """Return a tool's name for the model, since MCP allows names that model providers refuse."""
        name = f"{self.prefix}_{remote_name}" if self.prefix else remote_name
        plain = NOT_IN_A_TOOL_NAME.sub("_", name)
        if len(plain) <= LONGEST_TOOL_NAME:
            return plain
        return f"{plain[: LONGEST_TOOL_NAME - 9]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def plugin_client(server: PluginServer) -> MCPClient:
    """Return the client for a server that an Agent Plugin declares."""
    settings = ConnectionSettings(
        transport=server.transport,
        command=server.command or "",
        args=server.args,
        env=_pairs("env", server.env),
        cwd=server.cwd,
        url=server.url or "",
        headers=_pairs("headers", server.headers),
        plugin=PluginOrigin(server.plugin, server.path) if server.transport == "stdio" else None,
    )
    return MCPClient(settings, literal=True)


def _remote(
    transport: Literal["streamable-http", "sse"], url: str, headers: Mapping[str, str] | None, silence: float
) -> ConnectionSettings:
    if not (isinstance(url, str) and url.startswith(("http://", "https://", "${"))):
        raise ValueError(
            "An MCP server's URL must start with http:// or https://, or come from a ${VARIABLE}"
        )
    return ConnectionSettings(
        transport=transport, url=url, headers=_pairs("headers", headers), sse_read_timeout_seconds=silence
    )


def _pairs(what: str, values: Mapping[str, str] | None) -> Pairs:
    for name, value in (values or {}).items():
        if not isinstance(value, str):
            raise TypeError(
                f'{what}[{name!r}] must be text, not {type(value).__name__}. Write a variable as "${{NAME}}"'
            )
    return tuple(sorted((values or {}).items()))


def _supported(options: Options) -> dict[str, Any]:
    for name in options:
        if (option := f"MCPClient({name}=...)") in NOT_BUILT:
            raise ValueError(not_built(option))
    return dict(options)
