"""The agent as an MCP server on standard input and output."""

import asyncio
from typing import TextIO

from harnest.domain.errors import HarnestError
from harnest.entrypoints.agent.streams import results_only
from harnest.entrypoints.containers.agent import AgentContainer, running
from harnest.entrypoints.protocols.common import Agent, installed


def main(container: AgentContainer) -> None:
    if not container.plan().server.get("mcp"):
        raise HarnestError("MCP is off for this agent\n  Set server.mcp to true in config.yaml.")
    with results_only() as results:
        asyncio.run(_serve(container, results))


async def _serve(container: AgentContainer, results: TextIO) -> None:
    with installed("mcp"):
        import anyio
        from mcp.server.stdio import stdio_server

        from harnest.entrypoints.protocols.mcp.server import mcp_server

    async with running(container) as conversations, stdio_server(stdout=anyio.wrap_file(results)) as streams:
        server = mcp_server(Agent(container.application(), conversations))
        reader, writer = streams
        await server.run(reader, writer, server.create_initialization_options())
