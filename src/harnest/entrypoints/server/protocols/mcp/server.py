"""The MCP server, for either transport.

An approval goes to the client's user as an elicitation. No argument of the tool grants one, since it is a
model that writes the arguments.
"""

import logging
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from harnest.domain.authoring.auth import AuthPrincipal
from harnest.domain.conversation.errors import Conflict
from harnest.domain.conversation.exchange import Response
from harnest.domain.conversation.identity import ANONYMOUS
from harnest.domain.conversation.stream import ResponseStream
from harnest.domain.runtime.journal.record import Wait
from harnest.entrypoints.server.protocols.common import ServedAgent, question_of
from harnest.entrypoints.server.protocols.mcp.tool import Arguments, error_result, result_of, tool_of
from harnest.entrypoints.server.replies import Problem

Context = ServerRequestContext[Any, Any]
Result = types.CallToolResult | types.InputRequiredResult
NO_FIELDS = {"type": "object", "properties": {}}
"""Accepting the form approves."""


def mcp_server(agent: ServedAgent) -> Server[Any]:
    """Build an MCP server whose one tool is the agent."""
    # It would log callers' mistakes, with their text.
    logging.getLogger("mcp.server").setLevel(logging.ERROR)
    tool, card = tool_of(agent.application), agent.application.plan.card

    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> Result:
        if params.name != tool.name:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool. The only one is {tool.name}")
        try:
            return await _Call(agent, context).answer(params)
        except MCPError:
            raise
        except Exception as error:
            return error_result(Problem.of(error).message)

    server = Server(
        tool.name,
        title=card["name"],
        version=card["version"],
        get_tool_input_schema=lambda name: None,  # No argument is mirrored in a header.
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # It only traces, and the turn has a trace of its own.
    return server


class _Call:
    def __init__(self, agent: ServedAgent, context: Context) -> None:
        self._agent = agent
        self._conversations = agent.conversations
        self._context = context
        self._caller: AuthPrincipal = ANONYMOUS if context.request is None else context.request.user
        self._stream = "progress_token" in (context.meta or {})
        self._progress = 0

    async def answer(self, params: types.CallToolRequestParams) -> Result:
        response = await self._follow(await self._start(params))
        session = self._context.session
        while (
            (wait := response.wait) and wait.kind == "approval" and not wait.permission and self._can_elicit()
        ):
            if self._context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                return _asking(wait)
            if not session.can_send_request:
                break
            decision = await session.elicit_form(question_of(wait), NO_FIELDS, self._context.request_id)
            response = await self._follow(await self._decide(wait.id, decision))
        return result_of(response)

    async def _start(self, params: types.CallToolRequestParams) -> ResponseStream:
        if params.request_state:
            return await self._decide(params.request_state, (params.input_responses or {}).get("approval"))
        arguments = Arguments.read(params.arguments or {})
        if arguments.tool_output is None:
            request = self._agent.request(
                arguments.content(), session_id=arguments.session_id, transport="mcp"
            )
            return await self._conversations.start(self._caller, request, stream=self._stream)
        waiting = await self._conversations.sessions.open_response(self._caller, arguments.session_id or "")
        if not (waiting and waiting.wait and waiting.wait.kind == "client_tool"):
            raise Conflict("This session is not waiting for a tool's output")
        return await self._conversations.submit(
            self._caller, waiting.wait.id, arguments.tool_output, stream=self._stream
        )

    async def _decide(self, approval_id: str, decision: object) -> ResponseStream:
        if not isinstance(decision, types.ElicitResult):
            raise MCPError(types.INVALID_PARAMS, "inputResponses lacks the answer to the approval")
        approved = decision.action == "accept"
        return await self._conversations.decide(
            self._caller, approval_id, approved=approved, stream=self._stream
        )

    async def _follow(self, run: ResponseStream) -> Response:
        async with run:
            if run.streaming:
                async for events in run.batches():
                    if text := "".join(event["text"] for event in events if event["type"] == "message"):
                        self._progress += len(text)
                        await self._context.session.report_progress(self._progress, message=text)
            return (await run.response()).raise_for_failure()

    def _can_elicit(self) -> bool:
        capabilities = self._context.session.client_capabilities
        elicitation = capabilities.elicitation if capabilities else None
        return elicitation is not None and (elicitation.form is not None or elicitation.url is None)


def _asking(wait: Wait) -> types.InputRequiredResult:
    form = types.ElicitRequestFormParams(message=question_of(wait), requested_schema=NO_FIELDS)
    return types.InputRequiredResult(
        input_requests={"approval": types.ElicitRequest(params=form)}, request_state=wait.id
    )
