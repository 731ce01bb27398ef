"""Resources, prompts and a client's lifecycle, against a server on the official SDK."""

import asyncio
import sys

from support.mcp_server import SCRIPT, HttpServer
from support.model_server import ModelServer, call
from support.projects import NOTES, Chat, write_project
from support.served import Served

CLIENT = """
    import httpx
    from harnest.mcp import MCPClient, MCPClientLifecycle
    from support.projects import NOTES

    class Gateway(MCPClientLifecycle):
        async def start(self, context):
            NOTES.append(("start", context.name, context.framework))

        async def close(self, context):
            NOTES.append("close")

        def create_http_client(self, options, context):
            return httpx.AsyncClient(headers={**options.headers, "x-gateway": "yes"}, timeout=options.timeout, trust_env=False)

    def client():
        return MCPClient.streamable_http(
            "${URL}", headers={"x-own": "1"}, tools=["whereabouts"], resources=["notes://welcome"], max_content_bytes=1024, lifecycle=Gateway()
        )
"""
TOOL = '''
    from harnest import context
    from harnest.agent import tool
    from harnest.mcp import MCPResourceError

    @tool
    async def look() -> list:
        """Use the client from code."""
        notes = context.mcp("notes")
        headers = (await notes.call_tool("whereabouts"))["headers"]
        found = [headers["x-gateway"], headers["x-own"], [each["name"] for each in (await notes.list_tools())["tools"]]]
        found.append((await notes.get_prompt("review", {"topic": "bees"}))["messages"][0]["content"]["text"])
        for refused in (notes.read_resource("notes://other"), notes.get_prompt("review", {"topic": "x" * 1024})):
            try:
                await refused
            except MCPResourceError as error:
                found.append(str(error))
        return found
'''


def test_a_model_and_a_tool_read_what_is_allowed_through_the_authors_client(tmp_path):
    async def main(environment):
        write_project(tmp_path, "langgraph", {"mcp/notes.py": CLIENT, "tools/look.py": TOOL})
        async with Chat(tmp_path, environment) as chat:
            await chat.container.runtime().remote_tools.connect()
            assert NOTES[:] == [("start", "notes", "langgraph")]
            return [
                event["result"] for event in (await chat.say("Go")).events if event["type"] == "tool_result"
            ]

    NOTES.clear()
    script = [call("notes_harnest_read_resource", uri="notes://welcome"), call("look"), "Done."]
    with HttpServer() as server, ModelServer(*script) as model:
        read, (*found, forbidden, large) = asyncio.run(main(model.environment | {"URL": server.url}))

    offered = [tool["function"]["name"].removeprefix("notes_harnest_") for tool in model.requests[0]["tools"]]
    assert offered == ["look", "whereabouts", "list_resources", "list_resource_templates", "read_resource"]
    assert read["contents"][0]["text"] == "Welcome"
    assert found == ["yes", "1", ["whereabouts"], "Review bees"]
    assert "not among the resources" in forbidden and "max_content_bytes" in large
    assert NOTES[1:] == ["close"]


def test_a_server_connects_its_clients_before_it_answers(tmp_path):
    client = f"""
        from pathlib import Path
        from harnest.mcp import MCPClient, MCPClientLifecycle

        class Slow(MCPClientLifecycle):
            async def start(self, context):
                await __import__("asyncio").sleep(0.3)
                Path({str(tmp_path / "connected")!r}).touch()

        def client():
            return MCPClient.stdio({sys.executable!r}, "-P", {SCRIPT!r}, lifecycle=Slow())
    """
    root = write_project(tmp_path / "agent", "langgraph", {"mcp/shop.py": client})
    with ModelServer() as model, Served(root, model):
        assert (tmp_path / "connected").exists()
