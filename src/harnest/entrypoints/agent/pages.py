"""Adds the Playground's pages to a server, where they are wanted."""

from collections.abc import Callable
from functools import partial
from typing import Any

from harnest.domain.formats.server import ServerSettings
from harnest.domain.toolchain.agent_process.commands import PlaygroundPages
from harnest.entrypoints.containers.agent import AgentContainer
from harnest.entrypoints.server.serve import serve


def serve_agent(
    container: AgentContainer,
    settings: ServerSettings,
    pages: PlaygroundPages | None,
    reload_fault: Callable[[], str] | None = None,
    **options: Any,
) -> bool:
    """Serve, with the Playground if it is on."""
    is_wanted = settings.operator_pages or (settings.playground.enabled and not (pages and pages.in_artifact))
    if not (pages and is_wanted):
        return serve(container, settings, **options)
    from harnest.entrypoints.server.playground.mounting import playground_routes

    routes = partial(playground_routes, settings=settings, pages=pages, reload_fault=reload_fault)
    return serve(container, settings, routes=routes, **options)
