"""Adding the Playground to a server."""

from collections.abc import Callable
from typing import Literal

from litestar import Response, get
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp, ControllerRouterHandler
from typing_extensions import TypedDict

from harnest.domain.common.secrets import without_secrets
from harnest.domain.conversation.ledger.access import is_operator
from harnest.domain.evals.playground.tools import UNFINISHED_CALLS, waiting_tools
from harnest.domain.formats.server import ServerSettings
from harnest.domain.runtime.journal.outcomes import Status
from harnest.domain.toolchain.agent_process.commands import PlaygroundPages
from harnest.entrypoints.containers.agent import AgentContainer
from harnest.entrypoints.containers.playground import PlaygroundContainer
from harnest.entrypoints.pages import SECURITY_HEADERS, page_routes
from harnest.entrypoints.server.operations import ApiRequest
from harnest.entrypoints.server.playground.evals import eval_routes
from harnest.entrypoints.server.playground.graphs import GraphJson, graphs_json
from harnest.entrypoints.server.playground.tools import tool_routes
from harnest.entrypoints.server.playground.traces import trace_routes
from harnest.entrypoints.server.playground.turns import turns_route
from harnest.entrypoints.server.replies import json_reply
from harnest.entrypoints.server.schemas import Json


class PlaygroundAgentJson(TypedDict):
    """What the page needs to know of the agent, besides what /agent says."""

    local: bool
    """Whether the server has evals."""
    traces: Literal["none", "own", "all"]
    """Whose runs this caller may see."""
    userId: str
    build: str | None
    """The version of the agent, which changes when an edit has been loaded."""
    inputSchema: Json | None
    waitingTools: list[str]
    unfinishedCalls: dict[str, Status]
    """The status of a call that has no result, by the text that the transcript has in its place."""
    graphs: list[GraphJson]
    reloadFault: str | None
    """Why the latest edit is not being served. It is empty if all is well, and null without `--reload`."""


def playground_routes(
    agent: AgentContainer,
    *,
    settings: ServerSettings,
    pages: PlaygroundPages,
    reload_fault: Callable[[], str] | None = None,
) -> list[ControllerRouterHandler]:
    """Make the Playground's routes, for an application that is running."""
    if pages.folder is None:
        return [_missing_page(pages.missing)]
    # Traces hold prompts and exceptions, evals write to the project, and a tool's trial skips agent hooks.
    local = not (settings.http.remote or pages.in_artifact)
    routes: list[ControllerRouterHandler] = [
        page_routes("playground", pages.folder),
        _description(agent, local=local, for_operators=settings.operator_pages, reload_fault=reload_fault),
        turns_route(agent.conversations()),
    ]
    if local or settings.operator_pages:
        routes += trace_routes(agent.conversations().ledger, operators_only=not local)
    if local:
        routes += eval_routes(PlaygroundContainer(agent=agent, source_stamp=pages.source_stamp))
        routes += tool_routes(agent)
    return routes


def _description(
    agent: AgentContainer, *, local: bool, for_operators: bool, reload_fault: Callable[[], str] | None
) -> HTTPRouteHandler:
    @get("/_harnest/agent")
    async def describe(request: ApiRequest) -> ASGIApp:
        application = agent.application()
        schema = application.input_schema
        sees_all = (local or for_operators) and is_operator(request.user)
        return json_reply(
            PlaygroundAgentJson(
                local=local,
                build=agent.build() if local else None,
                userId=request.user.user_id,
                traces="all" if sees_all else "own" if local else "none",
                inputSchema=schema.model_json_schema() if schema else None,
                waitingTools=sorted(waiting_tools(application)) if local else [],
                unfinishedCalls=UNFINISHED_CALLS,
                graphs=list(graphs_json(application.root)) if local or sees_all else [],
                reloadFault=without_secrets(reload_fault()) if local and reload_fault else None,
            )
        )

    return describe


def _missing_page(cause: str) -> HTTPRouteHandler:
    @get("/", public=True)
    async def explain() -> Response[str]:
        return Response(f"{cause}\n", status_code=503, media_type="text/plain", headers=SECURITY_HEADERS)

    return explain
