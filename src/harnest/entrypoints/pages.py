"""Serving a page built from web/, under the one policy that Studio and the Playground share."""

from pathlib import Path

from litestar import Response, Router, get
from litestar.exceptions import NotFoundException
from litestar.params import FromPath

CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
SECURITY_HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
    ".woff2": "font/woff2",
}


def page_routes(name: str, folder: Path, *, at: str | list[str] = "/") -> Router:
    """The page's index.html at `at`, and its other files under /_harnest/NAME/. They need no credentials."""

    def respond(file: str) -> Response[bytes]:
        # Chosen from the listing, so that no name in a request becomes a path.
        path = next((path for path in folder.iterdir() if path.name == file), None)
        if path is None or path.suffix not in MEDIA_TYPES:
            raise NotFoundException
        return Response(path.read_bytes(), media_type=MEDIA_TYPES[path.suffix], headers=SECURITY_HEADERS)

    @get(at, sync_to_thread=True, public=True)
    def index() -> Response[bytes]:
        return respond("index.html")

    @get(f"/_harnest/{name}/{{file:str}}", sync_to_thread=True, public=True)
    def asset(file: FromPath[str]) -> Response[bytes]:
        return respond(file)

    return Router("/", route_handlers=[index, asset], include_in_schema=False)
