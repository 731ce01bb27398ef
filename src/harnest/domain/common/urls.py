"""Rules for the URLs that users give. One may hold a secret, so no message repeats it."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from harnest.domain.common.errors import HarnestError


def require_url(url: str, setting: str, example: str) -> None:
    """Refuse a setting that is not a URL. The message leaves out the value, which may be a pasted key."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return
    raise HarnestError(f"{setting} must be a URL such as {example}")


def http_url(url: str) -> str:
    """Validate an HTTP URL with no credentials. It raises `ValueError`, as a pydantic validator does."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or not url.isprintable() or " " in url:
        raise ValueError("must be an http or https URL")
    if "@" in parts.netloc:
        raise ValueError("must not hold credentials")
    return url


def secure_url(url: str) -> str:
    """Validate a URL as `http_url` does, and also that it is HTTPS or on loopback."""
    parts = urlsplit(http_url(url))
    if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
        raise ValueError("must be an https URL, or an http one on this machine")
    return url


@lru_cache
def is_loopback(host: str) -> bool:
    """Say whether the host is this machine."""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def proxy_for(url: str, environment: Mapping[str, str]) -> str | None:
    """Give the proxy that HTTPS_PROXY, NO_PROXY and their kin choose for a URL. Loopback never has one."""
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    def variable(name: str) -> str:
        return environment.get(name) or environment.get(name.upper(), "")

    target = urlsplit(url)
    proxy = variable(f"{target.scheme}_proxy") or variable("all_proxy")
    direct = {"no": variable("no_proxy")}
    if not proxy or is_loopback(target.hostname or ""):
        return None
    if proxy_bypass_environment(target.netloc.rpartition("@")[2], direct):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def origin(url: str) -> str:
    """Give the part of a URL that is safe to show: no credentials, path or query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
