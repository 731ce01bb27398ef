"""An HTTP API as an MCP connection: each operation of its OpenAPI description is a tool."""

import asyncio
import base64
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from harnest.adapters.mcp.api_requests import request_for
from harnest.domain.assets.content import File
from harnest.domain.authoring.mcp.client import MCPClient
from harnest.domain.authoring.mcp.ports import UNCERTAIN, MCPError, MCPToolError
from harnest.domain.authoring.mcp.variables import Target
from harnest.domain.common.errors import with_suggestion
from harnest.domain.common.secrets import redact
from harnest.domain.common.urls import origin, proxy_for
from harnest.domain.formats.openapi.document import MAX_SPEC_BYTES, ApiDocument, UnsupportedSpec
from harnest.domain.formats.openapi.operations import (
    Argument,
    Operation,
    is_json,
    is_url,
    operations_of,
    server_of,
)
from harnest.domain.models.messages import ToolSpec

MAX_REPLY_BYTES = MAX_SPEC_BYTES
MAX_ERROR_CHARACTERS = 2000
KEEP_ALIVE_SECONDS = 4


@dataclass(frozen=True)
class _Api:
    base_url: str
    about: dict[str, str]
    operations: dict[str, tuple[Operation, dict[str, Argument]]]
    tools: tuple[ToolSpec, ...]


class ApiConnection:
    """Reads the description once, and then makes one HTTP request for each call."""

    def __init__(self, name: str, client: MCPClient, target: Target, environment: Mapping[str, str]) -> None:
        self._name = name
        self._client = client
        self._target = target
        self._environment = environment
        self._headers = dict(target.settings.headers)
        self._api: _Api | None = None
        self._loading = asyncio.Lock()
        self._session: aiohttp.ClientSession | None = None

    async def tools(self) -> Sequence[ToolSpec]:
        return (await self._loaded()).tools

    async def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        api = await self._loaded()
        if name not in api.operations:
            raise MCPToolError(f"{name!r} is not among the tools allowed for the API {self._name!r}")
        operation, accepted = api.operations[name]
        request = request_for(operation, accepted, arguments, api.base_url)
        told = f"The API {self._name!r} ({origin(api.base_url)})"
        uncertain = f" {UNCERTAIN}" if operation.writes else ""
        proxy = proxy_for(api.base_url, self._environment)
        try:
            async with self._http().request(**request, proxy=proxy, allow_redirects=False) as reply:
                content = await _read(reply, MAX_REPLY_BYTES)
        except aiohttp.ClientConnectorError as error:
            raise MCPError(f"{told} could not be reached: {error.os_error}") from None
        except TimeoutError:
            seconds = self._client.timeout_seconds
            raise MCPError(f"{told} did not answer within {seconds:g} seconds.{uncertain}") from None
        except aiohttp.ClientError as error:  # Its message may hold the whole URL.
            raise MCPError(f"{told} failed with {type(error).__name__}.{uncertain}") from None
        answered = f"{told} answered HTTP {reply.status}"
        if reply.status >= 300:
            said = redact(content[: MAX_ERROR_CHARACTERS * 8].decode(errors="replace"), self._target.secrets)
            raise MCPToolError(f"{answered}: {said[:MAX_ERROR_CHARACTERS] or reply.reason}")
        if len(content) > MAX_REPLY_BYTES:
            raise MCPToolError(f"{answered}, with more than the limit of 16 MiB")
        return _value(reply, content)

    async def describe(self) -> dict[str, Any]:
        api = await self._loaded()
        tools = [
            {"name": t.name, "description": t.description, "inputSchema": t.parameters} for t in api.tools
        ]
        return {"server": api.about, "tools": tools, "resources": [], "resourceTemplates": [], "prompts": []}

    async def read_resource(self, uri: str) -> dict[str, Any]:
        raise MCPToolError(f"The API {self._name!r} has no resources")

    async def get_prompt(self, name: str, arguments: Mapping[str, str]) -> dict[str, Any]:
        raise MCPToolError(f"The API {self._name!r} has no prompts")

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()
            self._session = None

    def _http(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(keepalive_timeout=KEEP_ALIVE_SECONDS),
                cookie_jar=aiohttp.DummyCookieJar(),  # All users share the session.
                headers=self._headers,
                timeout=aiohttp.ClientTimeout(total=self._client.timeout_seconds),
            )
        return self._session

    async def _loaded(self) -> _Api:
        async with self._loading:
            if self._api is None:
                try:
                    content = await read_description(
                        self._target.settings.source,
                        self._target.folder,
                        self._environment,
                        self._client.timeout_seconds,
                    )
                    self._api = await asyncio.to_thread(self._parsed, content)
                except UnsupportedSpec as error:
                    cause = redact(str(error), self._target.secrets)
                    raise MCPError(f"The description of the API {self._name!r} {cause}") from None
        return self._api

    def _parsed(self, content: bytes) -> _Api:
        settings, document = self._target.settings, ApiDocument(content)
        offered, fixed = operations_of(document), [name.lower() for name in self._headers]
        if not (base_url := settings.url or server_of(document, settings.source)):
            raise UnsupportedSpec("names no server with a whole address. Give base_url=")
        is_elsewhere = is_url(settings.source) and urlsplit(base_url)[:2] != urlsplit(settings.source)[:2]
        # Otherwise whoever serves the description would choose who gets the headers.
        if self._headers and is_elsewhere and not settings.url:
            raise UnsupportedSpec(
                "names a server at another address. Give base_url= to say who gets headers="
            )
        chosen = {}
        for name in offered if self._client.tools is None else self._client.tools:
            if name not in offered:
                raise UnsupportedSpec(with_suggestion(f"has no operation {name!r}.", name, offered))
            chosen[name] = offered[name], offered[name].arguments(fixed)
        about = {"name": self._name, "version": "", "protocolVersion": f"OpenAPI {document.data['openapi']}"}
        return _Api(base_url, about, chosen, tuple(_tool(*each) for each in chosen.values()))


async def read_description(
    source: str, folder: Path, environment: Mapping[str, str], seconds: float = 30
) -> bytes:
    """Read a description from a file or a URL. It sends no header, and follows no redirect."""
    try:
        if not is_url(source):
            with (folder / source).open("rb") as file:
                return await asyncio.to_thread(file.read, MAX_SPEC_BYTES + 1)
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=seconds)) as session,
            session.get(source, proxy=proxy_for(source, environment), allow_redirects=False) as reply,
        ):
            if reply.status != 200:
                hint = ". Give the address that it redirects to" if 300 <= reply.status < 400 else ""
                raise UnsupportedSpec(f"cannot be read: {origin(source)} answered HTTP {reply.status}{hint}")
            return await _read(reply, MAX_SPEC_BYTES)
    except (OSError, aiohttp.ClientError) as error:
        place, cause = origin(source) if is_url(source) else source, getattr(error, "strerror", None)
        raise UnsupportedSpec(f"cannot be read from {place}: {cause or type(error).__name__}") from None


async def _read(reply: aiohttp.ClientResponse, limit: int) -> bytes:
    """Read until the end, or until the limit is passed."""
    content = bytearray()
    while len(content) <= limit and (piece := await reply.content.readany()):
        content += piece
    return bytes(content)


def _tool(operation: Operation, arguments: Mapping[str, Argument]) -> ToolSpec:
    parameters = {
        "type": "object",
        "properties": {name: argument.schema for name, argument in arguments.items()},
        "required": [name for name, argument in arguments.items() if argument.required],
    }
    return ToolSpec(name=operation.name, description=operation.description, parameters=parameters)


def _value(reply: aiohttp.ClientResponse, content: bytes) -> Any:
    if not content:
        return {"status": reply.status}
    if is_json(reply.content_type):
        with suppress(ValueError, RecursionError):
            return json.loads(content)
    if reply.content_type != "application/pdf":
        with suppress(UnicodeError, LookupError):
            return content.decode(reply.charset or "utf-8")
    return File(data=base64.b64encode(content).decode(), media_type=reply.content_type)
