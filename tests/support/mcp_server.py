"""An MCP server on the official SDK: `python mcp_server.py [stdio | streamable-http | sse] [PORT]`.

`HttpServer` runs it as a process that a test can kill and start again on the same port.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

SCRIPT = __file__


def build():
    import anyio
    from mcp.server.mcpserver import Context, Image, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError

    server = MCPServer("workshop", version="1.2.3", log_level="ERROR")

    @server.tool(structured_output=False)
    def greet(name: str) -> str:
        """Greet someone."""
        return f"Hello, {name}!"

    @server.tool()
    def add(a: int, b: int) -> dict[str, int]:
        """Add two numbers."""
        return {"sum": a + b}

    @server.tool()
    def whereabouts(context: Context) -> dict[str, object]:
        """The server's process, and the headers of this request."""
        headers = dict(getattr(context.request_context.request, "headers", {}))
        return {"pid": os.getpid(), "cwd": str(Path.cwd()), "env": dict(os.environ), "headers": headers}

    @server.tool()
    def refuse() -> str:
        """Always fails."""
        raise ToolError("The stock is empty")

    @server.tool()
    def picture() -> Image:
        """An image."""
        return Image(data=b"\x89PNG" * 100, format="png")

    @server.tool(structured_output=False)
    async def charge(ledger: str, seconds: float = 0) -> str:
        """Add a line to a file, then take a while to answer."""
        with Path(ledger).open("a") as file:
            file.write("charged\n")
        await anyio.sleep(seconds)
        return "charged"

    @server.resource("notes://welcome")
    def welcome() -> str:
        return "Welcome"

    @server.prompt()
    def review(topic: str) -> str:
        """Ask for a review."""
        return f"Review {topic}"

    return server


class HttpServer:
    """With `sessions`, it speaks only the protocol's older, session-based versions, as most servers do."""

    def __init__(self, transport="streamable-http", *, sessions=False):
        self._reserved = socket.socket()  # Bound but not listening: the port stays ours, and refuses.
        self._reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reserved.bind(("127.0.0.1", 0))
        self._address = self._reserved.getsockname()
        self._command = [
            sys.executable,
            "-P",
            SCRIPT,
            transport,
            str(self._address[1]),
            *["sessions"] * sessions,
        ]
        self.url = f"http://127.0.0.1:{self._address[1]}/{'sse' if transport == 'sse' else 'mcp'}"

    def start(self):
        from support.waiting import eventually  # Not above: run as a script, this file has no package.

        self._process = subprocess.Popen(self._command)
        eventually(self._is_listening)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._reserved.close()

    def _is_listening(self):
        assert self._process.poll() is None, "The MCP server exited"
        with socket.socket() as probe:
            return probe.connect_ex(self._address) == 0


def _with_sessions_only(app):
    from starlette.responses import PlainTextResponse

    async def older(scope, receive, send):
        is_discovery = (b"mcp-method", b"server/discover") in scope.get("headers", ())
        await (PlainTextResponse("Missing session ID", 400) if is_discovery else app)(scope, receive, send)

    return older


def main(transport="stdio", port=None, sessions=None):
    if transport == "stdio":
        build().run()
        return
    import uvicorn

    app = build().sse_app() if transport == "sse" else build().streamable_http_app()
    uvicorn.run(_with_sessions_only(app) if sessions else app, port=int(port), log_level="critical")


if __name__ == "__main__":
    main(*sys.argv[1:])
