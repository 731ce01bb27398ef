"""The routes with which Studio lists the agent's tools and tries one."""

from functools import partial
from typing import Any

from litestar import get, post
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp
from typing_extensions import TypedDict

from harnest.domain.common.errors import HarnestError
from harnest.domain.common.secrets import without_secrets
from harnest.domain.conversation.exchange import TurnRequest
from harnest.domain.runtime.application.components import BoundAgent, walk
from harnest.domain.runtime.application.handoff import HANDOFF
from harnest.domain.runtime.journal.request import TOOL_TRIAL
from harnest.domain.runtime.turn.tool_trial import own_tools
from harnest.entrypoints.containers.agent import AgentContainer
from harnest.entrypoints.server.bodies import Body
from harnest.entrypoints.server.operations import ApiRequest, read_body
from harnest.entrypoints.server.replies import TurnReply, json_reply
from harnest.entrypoints.server.schemas import Json, response_json


class TryTool(Body):
    detail = "Invalid tool call"

    agent: str
    tool: str
    arguments: dict[str, Any]
    session_id: str | None = None
    stream: bool = False


class AgentToolJson(TypedDict):
    """A tool, as a model is offered it."""

    agent: str
    name: str
    description: str
    parameters: Json
    client: str | None
    """The MCP client that gives it."""


class ToolListJson(TypedDict):
    tools: list[AgentToolJson]
    problems: list[str]
    """Why an MCP server's tools are missing."""


def tool_routes(agent: AgentContainer) -> list[HTTPRouteHandler]:
    """Make the routes that list the tools of every managed agent and graph, and call one."""

    @get("/_harnest/tools")
    async def list_tools(request: ApiRequest) -> ASGIApp:
        listed = ToolListJson(tools=[], problems=[])
        for owner in walk(agent.application().root):
            tools = own_tools(owner)
            try:
                tools = await agent.runtime().tools_of(owner) if isinstance(owner, BoundAgent) else tools
            except HarnestError as error:
                listed["problems"].append(without_secrets(str(error)))
            listed["tools"] += [
                AgentToolJson(
                    agent=owner.name,
                    name=tool.name,
                    description=tool.spec.description,
                    parameters=dict(tool.spec.parameters),
                    client=tool.remote.client if tool.remote else None,
                )
                for tool in tools.values()
                if tool.name != HANDOFF
            ]
        return json_reply(listed)

    @post("/_harnest/tools/run")
    async def try_tool(request: ApiRequest) -> ASGIApp:
        body = await read_body(request, TryTool)
        call = body.model_dump(include={"agent", "tool", "arguments"})
        turn = TurnRequest(input=call, session_id=body.session_id, transport=TOOL_TRIAL, mode="detached")
        return TurnReply(
            partial(agent.conversations().start, request.user, turn, stream=body.stream), response_json
        )

    return [list_tools, try_tool]
