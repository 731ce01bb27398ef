"""Running the server in this process, from start-up to a drained stop."""

import asyncio
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import uvicorn
from litestar.types import ControllerRouterHandler

from harnest.adapters.models.prices import PriceList
from harnest.domain.authoring.stores import MemoryStore
from harnest.domain.common.errors import HarnestError
from harnest.domain.conversation.limits import Limits
from harnest.domain.formats.server import ServerSettings
from harnest.domain.models.scripted import is_stand_in
from harnest.domain.runtime.current import built_stand_ins
from harnest.entrypoints.containers.agent import AgentContainer, running
from harnest.entrypoints.server.app import create_app
from harnest.entrypoints.server.draining import DrainingServer
from harnest.entrypoints.server.listener import BACKLOG, address_of, listen
from harnest.entrypoints.server.pacing import PacedProtocol

IDLE_SECONDS = 75
"""Longer than common proxies keep an idle connection, so that they close first and lose no request."""
FLUSH_SECONDS = 3
OPEN_FILES = 65536


def serve(
    container: AgentContainer,
    settings: ServerSettings,
    *,
    listener: socket.socket | None = None,
    ready: Callable[[], object] | None = None,
    routes: Callable[[AgentContainer], Sequence[ControllerRouterHandler]] | None = None,
    announce: bool = True,
    replicated: bool = False,
) -> bool:
    """Serve until a signal arrives and running turns have drained. Return True if it was SIGINT."""
    bound = listener or listen(settings)
    container.limits.override(Limits.of(settings))
    container.prices.override(PriceList(settings.prices, required=settings.limits.has_cap_in_dollars))
    if replicated and isinstance(container.database(), MemoryStore):
        raise HarnestError("Workers cannot share a MemoryStore. Remove the storage factory to use SQLite.")
    if replicated and container.plan().has_tasks and isinstance(container.task_database(), MemoryStore):
        raise HarnestError(
            "Workers cannot share a MemoryTaskStore. Remove the storage factory to use SQLite."
        )
    if settings.http.remote:
        _refuse_stand_in(container)
    _allow_many_connections()

    def on_ready() -> None:
        if announce:
            banner = _banner(container, settings, address_of(bound), has_page=routes is not None)
            print(banner, file=sys.stderr, flush=True)
        if ready:
            ready()

    async def main() -> bool:
        async with running(container, schedules=True) as conversations:
            await container.runtime().remote_tools.connect()
            config.app = create_app(container, settings, routes(container) if routes else ())
            tasks = [container.tasks().drain] if container.plan().has_tasks else []
            # Tasks come first, since they may start turns.
            server = DrainingServer(
                config, [*tasks, conversations.drain], settings.http.drain_seconds, on_ready
            )
            await server.serve([bound])
            return server.interrupts > 0

    config = uvicorn.Config(
        app="",
        access_log=False,  # Paths hold private ids.
        backlog=BACKLOG,
        http=PacedProtocol,
        interface="asgi3",
        lifespan="off",
        log_config=None,
        server_header=False,
        timeout_graceful_shutdown=FLUSH_SECONDS,
        timeout_keep_alive=IDLE_SECONDS,
        workers=1,
        ws=_socket_protocol(settings),
        ws_max_size=settings.limits.max_bytes_with_files,
        ws_per_message_deflate=False,
    )
    # Windows' usual loop cannot accept on a socket that another process has used.
    is_shared = sys.platform == "win32" and ready is not None
    loop_factory = asyncio.SelectorEventLoop if is_shared else config.get_loop_factory()
    with bound, asyncio.Runner(loop_factory=loop_factory) as runner:
        return runner.run(main())


def _socket_protocol(settings: ServerSettings) -> Any:
    if find_spec("websockets") is None:
        if settings.live:
            raise HarnestError(
                "server.live needs the websockets package: turn it on in config.yaml and compile again."
            )
        return "none"

    def on_first_use(**arguments: Any) -> asyncio.Protocol:
        from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

        return WebSocketsSansIOProtocol(**arguments)

    return on_first_use


def _refuse_stand_in(container: AgentContainer) -> None:
    """A deployment that lacks its model would look healthy, and call any tool that a message names."""
    declared = [agent.declared.model for agent in container.application().agents.values()]
    is_allowed = container.environment().get("HARNEST_ALLOW_STAND_IN") == "true"
    if any(map(is_stand_in, [*declared, *built_stand_ins])) and not is_allowed:
        raise HarnestError(
            "The agent has no model, so its offline stand-in would answer other machines.\n"
            "  Set OPENAI_MODEL or, to try the stand-in, HARNEST_ALLOW_STAND_IN=true."
        )


def _allow_many_connections() -> None:
    """Raise the limit on open files: a stream needs two, and the usual limit is 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _banner(container: AgentContainer, settings: ServerSettings, address: str, *, has_page: bool) -> str:
    lines = [f"Serving {container.plan().name} at {address}"]
    if settings.openapi:
        lines += [f"  API docs  {address}/docs", f"  OpenAPI   {address}/openapi.json"]
    lines.append(f"  Sessions  {container.store().location}")
    if container.plan().has_tasks:
        lines.append(f"  Tasks     {container.queue().location}")
    if has_page:
        lines.append(f"Open {address}/ for the Playground.")
    return "\n".join(lines)
