"""Rules for the URLs that users give. Each raises `ValueError`, as a pydantic validator does."""

from ipaddress import ip_address
from urllib.parse import urlsplit


def http_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or not url.isprintable() or " " in url:
        raise ValueError("must be an http or https URL")
    if "@" in parts.netloc:
        raise ValueError("must not hold credentials")
    return url


def secure_url(url: str) -> str:
    parts = urlsplit(http_url(url))
    if parts.scheme != "https" and not _is_loopback(parts.hostname or ""):
        raise ValueError("must be an https URL, or an http one on this machine")
    return url


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
