"""Extensions, skills, plugins and traces in whole turns."""

import asyncio
import json

import pytest

from support.collector import Collector
from support.mcp_server import SCRIPT
from support.model_server import ModelServer, call
from support.projects import FRAMEWORKS, Chat, write_project

SKILL = "---\nname: {name}\ndescription: How to do {name}\n---\nFollow references/steps.md\n"
PLUGIN_SCHEMAS = "https://agent-plugins.org/schemas/1.0.0"

WAREHOUSE = {
    "extensions/warehouse/extension.yaml": """
        apiVersion: harnest.dev/v1alpha1
        kind: Extension
        metadata: {name: warehouse, version: 1.0.0}
        runtime: {entrypoint: "extension:extension"}
        contributes: {tools: [resources/tools/], skills: [skills/]}
        capabilities: [content.tools, content.skills]
    """,
    "extensions/warehouse/lib/sdk.py": """
        from support.projects import NOTES

        class Client:
            async def query(self, statement):
                return [{"ran": statement}]

            async def close(self):
                NOTES.append("closed")
    """,
    "extensions/warehouse/extension.py": """
        from harnest.extensions import Extension, ExtensionContext

        from .lib.sdk import Client

        class WarehouseContext(ExtensionContext):
            __slots__ = ("_client",)

            def __init__(self, name, client):
                super().__init__(name)
                self._client = client

            async def query(self, statement):
                self._require_active()
                return await self._client.query(statement)

        class Warehouse(Extension[WarehouseContext]):
            async def start(self, context):
                self._client = Client()

            async def stop(self):
                await self._client.close()

            def create_context(self, base):
                return WarehouseContext(base.extension_name, self._client)

        extension = Warehouse()
    """,
    "extensions/warehouse/resources/tools/query.py": '''
        from harnest import context
        from harnest.agent import tool
        from harnest.extensions.warehouse import WarehouseContext, extension

        kept = []

        @tool
        async def query(statement: str) -> list[dict]:
            """Query through the first context that this tool ever saw."""
            assert extension.context is context.extensions("warehouse", WarehouseContext)
            kept.append(extension.context)
            return await kept[0].query(statement)
    ''',
    "extensions/warehouse/skills/sql/SKILL.md": SKILL.format(name="sql"),
    "extensions/warehouse/skills/sql/references/steps.md": "SELECT first",
}


def test_an_extensions_context_serves_one_turn_and_its_client_the_application(on_both):
    async def scenario(chat):
        await chat.say("Once")
        await chat.say("Again")
        await chat.restart()

    seen = on_both(WAREHOUSE, [call("query", statement="SELECT 1"), "Done"] * 2, scenario)
    assert seen.sent(1)[-1] == ("tool", '[{"ran": "SELECT 1"}]')
    assert "'warehouse' was used outside its invocation" in seen.sent()[-1][1]
    assert seen.notes == ["closed"]


def test_skills_and_a_server_come_from_a_folder_an_extension_and_a_plugin(on_both, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    server = {"type": "stdio", "command": "python", "args": ["-P", SCRIPT]}
    files = WAREHOUSE | {
        "skills/refunds/SKILL.md": SKILL.format(name="refunds"),
        "plugins/shop/plugin.json": json.dumps(
            {"$schema": f"{PLUGIN_SCHEMAS}/plugin.schema.json", "name": "shop"}
        ),
        "plugins/shop/mcp.json": json.dumps(
            {"$schema": f"{PLUGIN_SCHEMAS}/mcp.schema.json", "mcpServers": {"w": server}}
        ),
        "plugins/shop/skills/repairs/SKILL.md": SKILL.format(name="repairs"),
    }
    calls = [
        call("list_skills"),
        call("load_skill", name="repairs"),
        call("load_skill_resource", name="sql", path="references/steps.md"),
        call("load_skill", name="refund"),
        call("greet", name="Ann"),
    ]
    seen = on_both(files, [*calls, "Done"])
    listed, loaded, resource, mistaken, greeting = (text for role, text in seen.sent() if role == "tool")
    assert [skill["name"] for skill in json.loads(listed)["skills"]] == ["refunds", "repairs", "sql"]
    assert (loaded, resource, greeting) == (SKILL.format(name="repairs"), "SELECT first", "Hello, Ann!")
    assert "Did you mean 'refunds'" in mistaken


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_trace_holds_harnests_spans_and_no_content(framework, tmp_path):
    async def converse(environment):
        files = WAREHOUSE | {"instructions.md": "Keep this private."}
        async with Chat(write_project(tmp_path, framework, files), environment) as chat:
            await chat.say("A private question")
            return chat.session_id

    with (
        Collector() as collector,
        ModelServer(call("query", statement="private"), "A private answer") as model,
    ):
        session_id = asyncio.run(converse(model.environment | collector.environment))
    turn = collector.span("invoke_agent sample")
    children = [span.name for span in collector.spans if span.parent_span_id == turn.span_id]
    assert children == ["chat openai/test-model", "execute_tool query", "chat openai/test-model"]
    assert len(collector.spans) == 4
    assert b"private" not in collector.received and session_id.encode() not in collector.received
