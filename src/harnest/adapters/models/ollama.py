"""Making Ollama refuse a prompt that passes its context, as other providers do.

Left alone it drops the oldest messages, or cuts the text itself, and answers as if it had read everything.
Its own API refuses when it is sent `truncate: false`. Its OpenAI-compatible API ignores that field.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from pydantic_core import from_json

from harnest.adapters.models.dialects.base import Json, base64_of, present
from harnest.adapters.models.dialects.chat import Chat
from harnest.adapters.models.over_http import CONNECT_SECONDS, HttpModel, encoded
from harnest.domain.common.errors import HarnestError
from harnest.domain.common.urls import proxy_for
from harnest.domain.common.values import json_object
from harnest.domain.models.decorator import ModelDecorator
from harnest.domain.models.messages import Message, ModelReply, ModelRequest
from harnest.domain.models.ports import Model, ModelError, TextSink
from harnest.domain.models.providers import Endpoint
from harnest.domain.models.sizes import BYTES_PER_TOKEN, messages_tokens, schema_tokens

FINGERPRINT = b'"system_fingerprint":"fp_ollama"'
DEFAULT_URL = "http://localhost:11434"
TEMPLATE_TOKENS = 500
"""Allowed for the words that a model's template adds to a prompt."""


class LoadedContext:
    """The context that Ollama has loaded a model with, usually far less than the model could take."""

    def __init__(
        self, name: str, base_url: str, headers: Mapping[str, str], environment: Mapping[str, str]
    ) -> None:
        self.tokens: int | None = None
        self.model = name.split("/", 1)[-1]
        self._base_url = base_url
        self._headers = headers
        self._environment = environment

    def url(self, path: str) -> str:
        base = urlsplit(self._base_url)
        root = base.path.rstrip("/")
        for ending in ("/chat/completions", "/v1", "/api/chat", "/api/generate"):
            root = root.removesuffix(ending)
        return base._replace(path=root + path).geturl()

    async def read(self) -> None:
        """Keep the last size if the model is not listed, as when it is idle, or a gateway hides the list."""
        import aiohttp

        with suppress(aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError, AttributeError):
            async with aiohttp.request(
                "GET",
                self.url("/api/ps"),
                headers=self._headers,
                allow_redirects=False,
                proxy=proxy_for(self._base_url, self._environment),
                timeout=aiohttp.ClientTimeout(total=CONNECT_SECONDS),
            ) as response:
                for loaded in from_json(await response.read())["models"]:
                    if _short_name(loaded["name"]) == _short_name(self.model):
                        self.tokens = int(loaded["context_length"]) or None


class OllamaThroughLiteLLM(ModelDecorator):
    """Adds the window to a model on Ollama's own API, whose refusal does not state it."""

    def __init__(self, model: Model, keywords: Mapping[str, Any], environment: Mapping[str, str]) -> None:
        super().__init__(model)
        url = keywords.get("base_url") or keywords.get("api_base") or environment.get("OLLAMA_API_BASE")
        key = keywords.get("api_key") or environment.get("OLLAMA_API_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        headers |= {**keywords.get("headers", {}), **keywords.get("extra_headers", {})}
        self._context = LoadedContext(model.name, url or DEFAULT_URL, headers, environment)

    def context_window(self) -> int | None:
        return self._context.tokens

    async def complete(self, request: ModelRequest, on_text: TextSink | None = None) -> ModelReply:
        try:
            reply = await self._model.complete(request, on_text)
        except ModelError as error:
            if error.reason == "context_overflow":
                await self._context.read()
                error.window = error.window or self._context.tokens
            raise
        await self._context.read()
        return reply


class _Unchecked(HarnestError):
    """A stream has begun that may answer a prompt which was cut."""


class CompatibleModel(HttpModel):
    """A model on any server of Chat Completions. If it proves to be Ollama, long prompts are checked."""

    def __init__(self, name: str, endpoint: Endpoint, environment: Mapping[str, str]) -> None:
        super().__init__(name, Chat(name), endpoint, environment)
        self._is_ollama = False
        self._context = LoadedContext(name, endpoint.base_url, self._headers(), environment)

    def context_window(self) -> int | None:
        return self._context.tokens

    async def complete(self, request: ModelRequest, on_text: TextSink | None = None) -> ModelReply:
        async def recognise(start: bytes) -> None:
            if FINGERPRINT not in start:
                return
            may_overflow = await self._may_overflow(request)
            self._is_ollama = True
            if may_overflow and on_text:  # The check would wait behind this reply, so the reply must end.
                raise _Unchecked
            if may_overflow:
                await self._require_fit(request)

        if not self._is_ollama:
            with suppress(_Unchecked):
                return await self._exchange(request, on_text, recognise)
        if await self._may_overflow(request):
            await self._require_fit(request)
        return await self._exchange(request, on_text)

    async def _may_overflow(self, request: ModelRequest) -> bool:
        """No token is shorter than a byte."""
        await self._context.read()
        size = (messages_tokens(request.messages) + schema_tokens(request)) * BYTES_PER_TOKEN
        return self._context.tokens is not None and size + TEMPLATE_TOKENS > self._context.tokens

    async def _require_fit(self, request: ModelRequest) -> None:
        """Ask Ollama's own API for one token. It caches the prompt, so the real call need not reread it."""
        import aiohttp

        body = {
            "model": self._context.model,
            "messages": [*map(_message, request.messages)],
            "tools": Chat(self.name).arguments(request, {}, stream=False).get("tools"),
            "stream": False,
            "truncate": False,
            "options": {"num_predict": 1},
        }
        session, url = await self._session(), self._context.url("/api/chat")
        try:
            async with session.post(url, data=encoded(body), allow_redirects=False) as response:
                said = await self._read(response)
            if response.status != 200:
                self._refused(said, f"answered {response.status}", response.status, response.headers)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self._connection_failure(error) from None
        except ModelError as error:
            if error.reason == "context_overflow":
                error.window = error.window or self._context.tokens
            if error.reason in ("context_overflow", "model_rate_limit", "model_unavailable"):
                raise  # Any other fault is for the real call to report, if it has that fault too.


def _message(message: Message) -> Json:
    images = (base64_of(file) for file in message.attachments if file.media_type.startswith("image/"))
    return present(
        {
            "role": message.role,
            "content": message.text,
            "images": [*filter(None, images)],
            "tool_calls": [
                {
                    "id": call.id,
                    "function": {"name": call.name, "arguments": json_object(call.arguments) or {}},
                }
                for call in message.tool_calls
            ],
            "tool_name": message.answers and message.answers.name,
            "tool_call_id": message.answers and message.answers.id,
        }
    )


def _short_name(name: str) -> str:
    return name.lower().removeprefix("registry.ollama.ai/").removeprefix("library/").removesuffix(":latest")
