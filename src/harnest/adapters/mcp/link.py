"""One session with one run of a server."""

import asyncio
import contextvars
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from math import inf
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp.client.client import Client
from mcp.shared import exceptions as sdk

from harnest.adapters.mcp.results import as_json, error_text, tool_spec, tool_value
from harnest.adapters.mcp.transports import HttpTransport, StdioTransport, Transport
from harnest.domain.authoring.mcp.ports import UNCERTAIN, MCPError, MCPToolError, NotDelivered
from harnest.domain.authoring.mcp.variables import Target
from harnest.domain.common.logs import get_logger
from harnest.domain.common.release import VERSION
from harnest.domain.common.secrets import redact
from harnest.domain.models.messages import ToolSpec

logger = get_logger("mcp")
# These log a traceback, with the full URL, for each failure that is reported here anyway.
for _transport in ("sse", "streamable_http"):
    logging.getLogger(f"mcp.client.{_transport}").setLevel(logging.CRITICAL)


class SdkSession:
    """One session with an MCP server.

    The SDK's session must be entered and left by one task, so a task of its own holds it.
    """

    def __init__(self, name: str, target: Target, timeout: float, tools_changed: Callable[[], None]) -> None:
        self._name = name
        self._target = target
        self._timeout = timeout
        self._tools_changed = tools_changed
        self._transport: Transport = (
            StdioTransport(target) if target.settings.transport == "stdio" else HttpTransport(target, timeout)
        )
        self._sdk: Client | None = None
        self._failure = "the connection was closed"
        self._settled = asyncio.Event()
        self._finish = asyncio.Event()
        self._connecting = anyio.CancelScope(deadline=anyio.current_time() + timeout)
        self._requests = 0
        self._retired = False
        self._holder = asyncio.create_task(self._hold(), context=contextvars.Context())

    @property
    def closed(self) -> bool:
        return self._holder.done()

    @property
    def usable(self) -> bool:
        # A link that is failing to connect stays usable, so that everyone waiting for it hears why.
        return not (self.closed or (self._retired and self._sdk is not None))

    async def ready(self) -> None:
        await self._settled.wait()
        if self._sdk is None:
            raise MCPError(self._told(f"could not be reached: {self._failure}", self._transport.last_words()))

    async def close(self) -> None:
        if not self.closed:
            if self._sdk is None:
                self._connecting.cancel()
            self._finish.set()
            await asyncio.wait([self._holder])

    async def tools(self) -> list[ToolSpec]:
        async with self._request() as client:
            return [tool_spec(tool) for tool in await _all(client, "tools", client.list_tools, "tools")]

    async def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        async with self._request() as client:
            result = await client.call_tool(name, dict(arguments))
        if result.is_error:
            raise MCPToolError(redact(error_text(result), self._target.secrets) or f"{name} failed")
        return tool_value(result)

    async def describe(self) -> dict[str, Any]:
        async with self._request() as client:
            server = as_json(client.server_info) if client.server_info else {}
            listed = {
                "tools": await _all(client, "tools", client.list_tools, "tools"),
                "resources": await _all(client, "resources", client.list_resources, "resources"),
                "resourceTemplates": await _all(
                    client, "resources", client.list_resource_templates, "resource_templates"
                ),
                "prompts": await _all(client, "prompts", client.list_prompts, "prompts"),
            }
            return {
                "server": {**server, "protocolVersion": client.protocol_version},
                **{kind: [as_json(item) for item in items] for kind, items in listed.items()},
            }

    async def read_resource(self, uri: str) -> dict[str, Any]:
        async with self._request() as client:
            return {"contents": [as_json(each) for each in (await client.read_resource(uri)).contents]}

    async def get_prompt(self, name: str, arguments: Mapping[str, str]) -> dict[str, Any]:
        async with self._request() as client:
            prompt = as_json(await client.get_prompt(name, dict(arguments)))
        return {key: prompt[key] for key in ("description", "messages") if key in prompt}

    @asynccontextmanager
    async def _request(self) -> AsyncIterator[Client]:
        if self._sdk is None or self._retired:
            raise NotDelivered(self._told("closed the connection"))
        self._requests += 1
        try:
            with anyio.fail_after(self._timeout):
                yield self._sdk
        except Exception as error:
            raise self._explained(error) from None
        finally:
            self._requests -= 1
            if self._retired:
                self._retire()

    def _explained(self, error: Exception) -> MCPError:
        if isinstance(error, sdk.SessionNotFoundError) or _never_connected(error):
            self._retired = True
            return NotDelivered(self._told(f"did not take the request: {_reason(error)}"))
        if isinstance(error, TimeoutError):
            # The writer of an SSE connection does not survive a failure.
            self._retired |= self._target.settings.transport == "sse"
            return MCPError(self._told(f"did not answer within {self._timeout:g} seconds. {UNCERTAIN}"))
        if isinstance(error, sdk.ConnectionClosedError):
            return MCPError(self._told(f"went away before it answered. {UNCERTAIN}"))
        said = self._transport.last_words() if isinstance(self._transport, HttpTransport) else ""
        return MCPToolError(self._told(f"failed: {_reason(error)}", said))

    def _told(self, what: str, more: str = "") -> str:
        told = redact(f"{what}\n  {more}" if more else what, self._target.secrets)
        return f"The MCP server {self._name!r} ({self._transport.place}) {told}"

    def _retire(self) -> None:
        """Take no more requests, and end once those under way have."""
        self._retired = True
        if not self._requests:
            self._finish.set()

    async def _hold(self) -> None:
        client = Client(
            self._streams(),
            client_info=types.Implementation(name="harnest", version=VERSION),
            mode="legacy" if self._target.settings.transport == "sse" else "auto",
            message_handler=self._heard,
            cache=None,
            validate_tool_results=False,  # It would turn a call that took effect into a failure.
        )
        try:
            with self._connecting:
                async with client:
                    self._connecting.deadline = inf
                    self._sdk = client
                    self._settled.set()
                    await self._finish.wait()
            if self._connecting.cancelled_caught:
                self._failure = f"it was not ready within {self._timeout:g} seconds"
        except Exception as error:
            self._failure = _reason(error)
        finally:
            self._retired = True
            self._settled.set()

    @asynccontextmanager
    async def _streams(self) -> AsyncIterator[tuple[Any, Any]]:
        """The transport's streams, watched so that a server's death is known before a call is sent to it."""
        passed_on, incoming = anyio.create_memory_object_stream[Any](0)

        async def watch(messages: Any) -> None:
            with passed_on, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in messages:
                    await passed_on.send(message)
                if self._sdk is not None and not self._finish.is_set():
                    logger.warning(
                        "mcp.disconnected", detail=self._told("went away", self._transport.last_words())
                    )
                self._retire()

        with passed_on, incoming:
            async with self._transport.open() as (messages, outgoing), anyio.create_task_group() as watching:
                watching.start_soon(watch, messages)
                yield incoming, outgoing
                watching.cancel_scope.cancel()

    async def _heard(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._tools_changed()


async def _all(client: Client, capability: str, page: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
    """Every page of a list. A server that never stops paging meets the request's deadline."""
    if getattr(client.server_capabilities, capability) is None:
        return []
    items: list[Any] = []
    cursor = None
    while True:
        try:
            result = await page(cursor=cursor)
        except sdk.MCPError as error:
            if error.code == types.METHOD_NOT_FOUND and field == "resource_templates":  # They are optional.
                return []
            raise
        items += getattr(result, field)
        if not (cursor := result.next_cursor):
            return items


def _never_connected(error: Exception) -> bool:
    """A failed GET does not count: that is the SDK trying to resume the answer to a request it did send."""
    cause = error.__cause__
    return isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout) and cause.request.method == "POST"


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, sdk.ConnectionClosedError):
        return _reason(error.__cause__) if error.__cause__ else "it closed the connection"
    if isinstance(error, httpx2.HTTPStatusError):  # Its own message has the whole URL.
        return f"HTTP {error.response.status_code}"
    return str(error) or type(error).__name__
