"""What a provider's error means: whether to try again, and which reason the caller gets."""

import re
import time
from collections.abc import Callable, Mapping
from typing import Any

from harnest.domain.models.ports import ModelError, ModelErrorReason


def _any_of(*wordings: str) -> re.Pattern[str]:
    return re.compile("|".join(wordings), re.IGNORECASE)


# Few providers have a code for these, so their wording is all there is to go by.
OVERFLOW = _any_of(
    r"context_length_exceeded|context ?window ?exceeded|exceeds? the context window",  # OpenAI, LiteLLM
    r"input tokens exceed the configured limit",  # OpenAI
    r"prompt is too long|exceed context limit|request_too_large",  # Anthropic
    r"exceeds the maximum number of tokens allowed",  # Gemini
    r"max(imum)? (context|prompt|model) (length|limit)",  # vLLM, Mistral, DeepSeek, OpenRouter, xAI
    r"exceed_context_size|exceeds the available context size",  # llama.cpp
    r"input length exceeds the context length|prompt is longer than the context length",  # Ollama
    r"reduce the length of the messages",  # Groq
    r"input is too long",  # Bedrock
    r"longer than the model's context length",  # SGLang
    r"`inputs` tokens \+ `max_new_tokens` must be",  # Together, Hugging Face
    r"exceeded model token limit|too many tokens: size limit",  # Moonshot, Cohere
)
WINDOW = _any_of(
    r"(?:context|prompt|model) length (?:is|of) ([\d,]+)",
    r"(?:configured limit of|token limit:|must be <=) ([\d,]+)",
    r"(?:tokens allowed|context size|context length) \(?([\d,]+)",
    r"\d(?: tokens)? > ([\d,]+)",
    r"([\d,]+) maximum context length",
    r"n_ctx\W+(\d+)",
)
NO_CREDIT = _any_of(r"insufficient_quota|billing_hard_limit|billing_error|credit balance is too low")
BAD_KEY = _any_of(r"API_KEY_INVALID|API key not valid")
BAD_GENERATION = _any_of(r"tool_use_failed|json_validate_failed")
STALE_REASONING = _any_of(
    r"invalid_encrypted_content|items are not persisted|without its required",  # OpenAI
    r"signature`? in `?thinking|bound to a different conversation",  # Anthropic
    r"thinking`? blocks .{0,60}cannot be modified",
    r"thought.?signature",  # Gemini
)
RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")

# For an error inside a 200, which has no status of its own.
STATUSES = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}


class TransientModelError(ModelError):
    """The same call may succeed later."""

    def __init__(
        self, message: str, retry_after: float | None = None, reason: ModelErrorReason = "model_unavailable"
    ) -> None:
        super().__init__(message, reason=reason)
        self.retry_after = retry_after


class StaleReasoning(ModelError):
    """The provider no longer accepts reasoning that it signed, as after a change of key or instructions."""


def failure(message: str, status: int, headers: Mapping[str, str], said: str = "") -> ModelError:
    """Return the error for a status and the provider's whole body. `headers` answers to lower-case names."""
    said = said[:20_000] or message
    if status == 402 or NO_CREDIT.search(said):
        return ModelError(message, reason="model_quota")
    if status in (401, 403) or BAD_KEY.search(said):
        return ModelError(message, reason="model_auth")
    if status == 429:
        return TransientModelError(message, _retry_after(headers, said), "model_rate_limit")
    if OVERFLOW.search(said):
        stated = WINDOW.search(said)
        digits = stated and stated[stated.lastindex or 0].replace(",", "")[:12]
        return ModelError(message, reason="context_overflow", window=int(digits) if digits else None)
    if BAD_GENERATION.search(said):
        return TransientModelError(message, 0, "model_error")
    if status in (408, 409) or (status >= 500 and status != 501):
        return TransientModelError(message, _retry_after(headers, said))
    return (StaleReasoning if STALE_REASONING.search(said) else ModelError)(message)


def status_of(error: Any) -> int:
    """Return the status that an error object stands for. One that gives no hint is the server's fault."""
    fields = ("status_code", "code", "type") if isinstance(error, Mapping) else ()
    for text in (str(error.get(field)) for field in fields):
        if re.fullmatch(r"[45]\d\d", text):
            return int(text)
        if text in STATUSES:
            return STATUSES[text]
    return 500


def _retry_after(headers: Mapping[str, str], said: str) -> float | None:
    from email.utils import parsedate_to_datetime

    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
        lambda: float(RETRY_DELAY.findall(said)[0]),
    )
    for read in readings:
        try:
            return max(0.0, read())
        except (LookupError, ValueError):
            continue
    return None
