from urllib.parse import urlsplit

from pydantic import SecretStr

from harnest.domain.errors import HarnestError
from harnest.domain.project.addresses import http_url, secure_url


def engine_origin(url: str) -> str:
    try:
        parts = urlsplit(secure_url(url.strip()))
        if parts.path.strip("/") or parts.query or parts.fragment or parts.port == 0:
            raise ValueError("must be an origin alone, such as https://fused.example.com")
    except ValueError as error:
        raise HarnestError(f"The Fused Engine URL {error}") from None
    return f"{parts.scheme}://{parts.netloc.lower()}"


def endpoint_url(url: str, *, authenticated: bool) -> str:
    """The message never repeats the URL, as a token may have been pasted into it."""
    try:
        if any(character in "?#${}" for character in url) or urlsplit(url).port == 0:
            raise ValueError("must have no query, fragment or variable")
        return secure_url(url) if authenticated else http_url(url)
    except ValueError as error:
        raise HarnestError(f"The MCP server's URL {error}") from None


def bearer_token(given: SecretStr | None) -> str | None:
    token = given.get_secret_value().strip().removeprefix("Bearer ") if given else ""
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise HarnestError("A bearer token is one word of printable ASCII.")
    return token or None
