from typing import Any

from litestar import route
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from harnest.entrypoints.protocols.common import Agent
from harnest.entrypoints.protocols.json_rpc import let_streams_drain, refuse_call
from harnest.entrypoints.protocols.mcp.server import mcp_server


def mcp_routes(agent: Agent, max_request_bytes: int) -> list[HTTPRouteHandler]:
    let_streams_drain()
    server = mcp_server(agent)

    async def serve(scope: Any, receive: Any, send: Any) -> None:
        """Stateless, so that any replica can answer. Nothing outlives a request, its manager included."""
        manager = StreamableHTTPSessionManager(
            server, stateless=True, max_request_body_size=max_request_bytes
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    @route("/mcp", http_method=["GET", "POST", "DELETE"], endpoint="mcp", refuse=refuse_call)
    async def mcp() -> ASGIApp:
        return serve

    return [mcp]
