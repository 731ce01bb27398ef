"""Every provider that Harnest does not call itself."""

import asyncio
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from harnest.adapters.models.dialects.base import ReportedError
from harnest.adapters.models.dialects.chat import Chat
from harnest.domain.common.secrets import redact, secret_values
from harnest.domain.models.failures import TransientModelError, failure
from harnest.domain.models.messages import ModelReply, ModelRequest
from harnest.domain.models.ports import ModelError, TextSink
from harnest.domain.models.privacy import LITELLM_OFFLINE_ENV
from harnest.domain.models.settings import Settings

STAY_HOME = LITELLM_OFFLINE_ENV | {"AWS_EC2_METADATA_DISABLED": "true"}
OLLAMA = ("ollama", "ollama_chat")
CACHE_POINTS = ({"location": "message", "role": "system"}, {"location": "message", "index": -1})


@cache
def import_litellm() -> Any:
    for name, value in STAY_HOME.items():
        os.environ.setdefault(name, value)
    import litellm

    litellm.suppress_debug_info = True  # It prints to stdout.
    litellm.disable_token_counter = True  # It guesses usage, downloading tokenizers and images to do so.
    return litellm


class ModelThroughLiteLLM:
    """LiteLLM reads each provider's own variables, such as MISTRAL_API_KEY, from the process."""

    def __init__(self, name: str, keywords: Mapping[str, Any], *, prompt_cache: bool) -> None:
        self.name = name
        self.is_ollama = keywords.get("custom_llm_provider", name.partition("/")[0]) in OLLAMA
        self._keywords = keywords
        self._format = Chat(name)
        self._marks_cache = prompt_cache and "claude" in name  # Other models cache without being asked.
        self._litellm: Any = None

    async def complete(self, request: ModelRequest, on_text: TextSink | None = None) -> ModelReply:
        if self._litellm is None:  # It takes seconds, during which a server must go on answering.
            self._litellm = await asyncio.to_thread(import_litellm)
        arguments = self._format.arguments(request, self._settings(request), stream=on_text is not None)
        if self._marks_cache:
            arguments.setdefault("cache_control_injection_points", [dict(point) for point in CACHE_POINTS])
        try:
            response = await self._litellm.acompletion(model=self.name, max_retries=0, **arguments)
        except Exception as error:
            raise self._failure(error) from None
        if on_text is not None:
            response = await self._read_stream(response, on_text)
        try:
            reply = self._format.reply(response.model_dump(warnings=False), request)
        except ReportedError as reported:
            raise TransientModelError(f"{self.name} failed: {reported.error}") from None
        return replace(
            reply,
            cost_usd=response._hidden_params.get("response_cost") or reply.cost_usd,
            model=reply.model or self.name,
            provider=self.name.partition("/")[0] if "/" in self.name else None,
        )

    async def close(self) -> None:
        """LiteLLM keeps one pool for the whole process, and closes it at exit."""

    def _settings(self, request: ModelRequest) -> dict[str, Any]:
        """LiteLLM knows what each of its providers takes, so it does the refusing and the dropping."""
        settings = Settings(self.name, self._keywords, request.settings)
        settings.translate_thinking_config()
        own = {
            "drop_params": settings.drops,
            "allowed_openai_params": settings.allowed,
            # Otherwise Ollama cuts a prompt that is too long, and does not say so.
            "extra_body": ({"truncate": False} if self.is_ollama else {}) | dict(settings.extra_body),
        }
        return settings | {name: value for name, value in own.items() if value}

    async def _read_stream(self, stream: Any, on_text: TextSink) -> Any:
        chunks = []
        try:
            while chunk := await self._next(stream):
                chunks.append(chunk)
                if chunk.choices and (text := chunk.choices[0].delta.content):
                    on_text(text)
        finally:
            await stream.aclose()
        if not chunks:
            raise TransientModelError(f"{self.name} sent an empty reply")
        return self._litellm.stream_chunk_builder(chunks)

    async def _next(self, stream: Any) -> Any:
        try:
            return await anext(stream, None)
        except Exception as error:
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> ModelError:
        secrets = secret_values(
            {**os.environ, **{name: str(value) for name, value in self._keywords.items()}}
        )
        said = redact(str(error), secrets).partition("\nTraceback")[0].strip()
        headers = getattr(error, "litellm_response_headers", None) or {}
        status = getattr(error, "status_code", 400)
        return failure(f"{self.name} failed: {said}", status, {k.lower(): v for k, v in headers.items()})
