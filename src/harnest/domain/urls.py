"""Addresses that come from settings, and so may hold secrets."""

from contextlib import suppress
from urllib.parse import urlsplit

from harnest.domain.errors import HarnestError


def require_url(url: str, setting: str, example: str) -> None:
    """The value stays out of the message: a key is sometimes pasted into the wrong variable."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return
    raise HarnestError(f"{setting} must be a URL such as {example}")


def origin(url: str) -> str:
    """The part that is safe to show: no credentials, path or query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
