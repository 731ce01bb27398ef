"""A thin client for a model's server, in any of the wire formats."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec
from pydantic_core import from_json, to_json, to_jsonable_python

from harnest.adapters.models.dialects.base import Dialect, Json, ReportedError
from harnest.adapters.models.events import EventData
from harnest.domain.common.release import VERSION
from harnest.domain.common.secrets import redact
from harnest.domain.common.text import well_formed
from harnest.domain.common.urls import origin, proxy_for
from harnest.domain.models.decorator import UnsupportedRequest
from harnest.domain.models.failures import TransientModelError, failure, status_of
from harnest.domain.models.messages import ModelReply, ModelRequest
from harnest.domain.models.ports import ModelError, TextSink
from harnest.domain.models.providers import PROVIDERS, Endpoint
from harnest.domain.models.settings import Settings

if TYPE_CHECKING:
    from aiohttp import ClientResponse, ClientSession

CONNECT_SECONDS = 10
MAX_REPLY_BYTES = 128 * 1024 * 1024
QUOTED_CHARACTERS = 600

OnStart = Callable[[bytes], Awaitable[None]]
"""Gets a reply's first bytes, before any of it is shown."""


class HttpModel:
    """Sends a request that is already shaped. It may leave text unstreamed, if the server does."""

    def __init__(
        self, name: str, dialect: Dialect, endpoint: Endpoint, environment: Mapping[str, str]
    ) -> None:
        self.name = name
        self._provider = name.partition("/")[0]
        self._dialect = dialect
        self._endpoint = endpoint
        self._environment = environment
        self._urls = {stream: self._url(stream=stream) for stream in (False, True)}
        self._place = f"{name} at {origin(endpoint.base_url)}{urlsplit(endpoint.base_url).path.rstrip('/')}"
        self._pools: dict[asyncio.AbstractEventLoop, tuple[ClientSession, AsyncGenerator[object]]] = {}

    async def complete(self, request: ModelRequest, on_text: TextSink | None = None) -> ModelReply:
        return await self._exchange(request, on_text)

    async def _exchange(
        self, request: ModelRequest, on_text: TextSink | None, on_start: OnStart | None = None
    ) -> ModelReply:
        import aiohttp  # Slow to import, as it loads every certificate authority.

        stream = on_text is not None
        body = self._body(request, stream=stream)
        session = await self._session()
        try:
            async with session.post(self._urls[stream], data=body, allow_redirects=False) as response:
                if response.status != 200:
                    said = await self._read(response) or response.headers.get("location", "").encode()
                    return self._refused(
                        said, f"answered {response.status}", response.status, response.headers
                    )
                if on_text is not None and response.content_type != "application/json":
                    return await self._read_stream(response, request, on_text, on_start)
                content = await self._read(response)
            if on_start:
                await on_start(content)
            with self._understanding(content):
                return self._reply(_event(content), request)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self._connection_failure(error) from None
        except ReportedError as reported:
            said = encoded({"error": reported.error})
        return self._refused(said, "failed", status_of(_error_in(said)), {})

    def check_request(self, request: ModelRequest) -> None:
        self._body(request, stream=False)

    async def close(self) -> None:
        if pool := self._pools.get(asyncio.get_running_loop()):
            await pool[1].aclose()

    def _url(self, *, stream: bool) -> str:
        base = urlsplit(self._endpoint.base_url)
        path, _, query = self._dialect.path(base.path.rstrip("/"), stream=stream).partition("?")
        return base._replace(path=path, query="&".join(filter(None, (base.query, query)))).geturl()

    def _body(self, request: ModelRequest, *, stream: bool) -> bytes:
        try:
            settings = Settings(self.name, self._endpoint.settings, request.settings)
            body = self._dialect.body(request, settings, stream=stream)
            for name, extra in settings.extra_body.items():
                both_objects = isinstance(extra, dict) and isinstance(body.get(name), dict)
                body[name] = body[name] | extra if both_objects else extra
            return encoded(body)
        except (ValueError, TypeError, AttributeError) as error:
            raise UnsupportedRequest(f"The request to {self.name} cannot be encoded: {error}") from None

    async def _read_stream(
        self, response: "ClientResponse", request: ModelRequest, show: TextSink, on_start: OnStart | None
    ) -> ModelReply:
        events, stream = EventData(), self._dialect.stream()
        data = b""
        async for data in self._pieces(response):
            if on_start:
                await on_start(data)
                on_start = None
            texts = []
            try:
                with self._understanding(data):
                    for payload in events.feed(data):
                        if payload == b"[DONE]":
                            stream.finished = True
                        elif text := stream.add(_event(payload)):
                            texts.append(text)
            finally:  # Outside `_understanding`, so that a fault in the reader is not blamed on the model.
                for text in texts:
                    show(text)
        if not stream.finished and response.content_type == "text/event-stream":
            raise TransientModelError(f"{self._place} ended its reply before it was complete")
        with self._understanding(data):
            if not stream.finished:
                raise ValueError("not an event stream")
            return self._reply(stream.whole(), request)

    def _reply(self, whole: Json, request: ModelRequest) -> ModelReply:
        """Check the reply against its types: a server can put anything in any field."""
        reply = self._named(self._dialect.reply(whole, request))
        return msgspec.convert(msgspec.to_builtins(reply), ModelReply, strict=False)

    def _named(self, reply: ModelReply) -> ModelReply:
        return replace(reply, model=reply.model or self.name, provider=self._provider)

    async def _read(self, response: "ClientResponse") -> bytes:
        return b"".join([data async for data in self._pieces(response)])

    async def _pieces(self, response: "ClientResponse") -> AsyncIterator[bytes]:
        size = 0
        while data := await response.content.readany():
            size += len(data)
            if size > MAX_REPLY_BYTES:
                raise ModelError(f"{self._place} sent more than the limit of {MAX_REPLY_BYTES:,} bytes")
            yield data

    @contextmanager
    def _understanding(self, content: bytes) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            raise ModelError(
                f"{self._place} did not send {self._dialect.noun}: {self._quote(content)}"
            ) from None

    def _refused(self, said: bytes, how: str, status: int, headers: Mapping[str, str]) -> ModelReply:
        """Raise the error that a server's words stand for, unless a reply can be recovered from them."""
        if reply := self._dialect.recovered(_error_in(said)):
            return self._named(reply)
        message = f"{self._place} {how}: {self._quote(said) or 'no reason given'}"
        if status == 401:
            message += f"\n  Check {PROVIDERS[self._provider].key_variables[0]} (or api_key)."
        elif status == 404:
            ending = "/v1beta" if self._provider == "gemini" else "/v1"
            message += f"\n  Check the model's name, and the base URL, which usually ends in {ending}."
        raise failure(message, status, headers, f"{message}\n{said.decode(errors='replace')}")

    def _quote(self, content: bytes) -> str:
        """Return what a server said, in short and without our secrets."""
        match _error_in(content):
            case {"message": said, "metadata": {"raw": upstream}}:  # OpenRouter's own message says little.
                text = f"{said}: {upstream}"
            case {"message": said} | str(said):
                text = str(said)
            case _:
                text = content.decode(errors="replace")
        tokens = (value.removeprefix("Bearer ") for value in self._endpoint.headers.values())
        text = redact(
            well_formed(text[: 10 * QUOTED_CHARACTERS]), filter(None, (self._endpoint.key, *tokens))
        )
        return " ".join(text[:QUOTED_CHARACTERS].split())

    def _connection_failure(self, error: Exception) -> ModelError:
        import aiohttp

        match error:
            case aiohttp.ClientSSLError():
                hint = "For a private certificate authority, set SSL_CERT_FILE."
                return ModelError(
                    f"Cannot reach {self._place}: {error}\n  {hint}", reason="model_unavailable"
                )
            case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
                return TransientModelError(f"Cannot reach {self._place}: the proxy did not connect")
            case aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError():
                cause = error.strerror or f"no connection within {CONNECT_SECONDS} seconds"
                variable = PROVIDERS[self._provider].url_variables[0]
                hint = f"Check that the server is running, and {variable} (or api_base)."
                return TransientModelError(f"Cannot reach {self._place}: {cause}\n  {hint}")
            case TimeoutError():
                return TransientModelError(f"{self._place} was silent for {self._endpoint.timeout:g} seconds")
        return TransientModelError(f"The connection to {self._place} broke ({type(error).__name__})")

    def _headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json", "User-Agent": f"harnest/{VERSION}"}
        headers |= self._dialect.headers(self._endpoint.key)
        if urlsplit(self._endpoint.base_url).username is not None:  # aiohttp sends those credentials.
            headers.pop("Authorization", None)
        return {name.lower(): value for name, value in {**headers, **self._endpoint.headers}.items()}

    async def _session(self) -> "ClientSession":
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            lifetime = self._pool(loop)
            self._pools[loop] = (await anext(lifetime), lifetime)
        return self._pools[loop][0]

    async def _pool(self, loop: asyncio.AbstractEventLoop) -> AsyncGenerator["ClientSession"]:
        """A generator, because a loop closes those as it ends: no pool outlives the loop it belongs to."""
        import aiohttp

        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=self._headers(),
            # Chosen once: `trust_env` would do it in a thread for every request.
            proxy=proxy_for(self._endpoint.base_url, self._environment),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=self._endpoint.timeout),
        )
        try:
            yield session
        finally:
            del self._pools[loop]
            await session.close()


def _event(content: bytes) -> Json:
    """Decode a whole reply, or one event of a stream."""
    try:
        event: Json = from_json(content, cache_strings="keys")
    except ValueError:  # It refuses half an emoji, whose other half may be in the next event.
        event = json.loads(content.decode(errors="replace"))
    if error := event.get("error"):
        raise ReportedError(error)
    return event


def encoded(body: Json) -> bytes:
    try:
        return to_json(body)
    except ValueError:  # It refuses half an emoji, and so would the provider.
        return well_formed(json.dumps(body, ensure_ascii=False, default=to_jsonable_python)).encode()


def _error_in(content: bytes) -> Any:
    with suppress(ValueError, LookupError, AttributeError):
        said = from_json(content)
        said = said[0] if isinstance(said, list) else said  # As Gemini's compatible endpoint sends it.
        return said.get("error", said)
    return None
