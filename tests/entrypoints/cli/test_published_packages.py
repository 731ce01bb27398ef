"""Other people's extensions and MCP servers, unchanged, in a served agent. The extensions come from PyPI."""

import json
import shutil

import pytest

from support.commands import harnest, serving
from support.mcp_server import HttpServer
from support.model_server import ModelServer, call
from support.postgres import shared_postgres
from support.projects import FRAMEWORKS, write_project

FILES = {
    "pyproject.toml": """
        [project]
        name = "sample"
        version = "0.1.0"
        dependencies = ["mcp-server-time"]
    """,
    "agent.py": """
        from harnest.agent import Agent
        from harnest.model import LiteLLMModel

        root_agent = Agent(name="sample", model=LiteLLMModel.from_openai_environment(), sandboxes=["python"])
    """,
    "lifecycle/knowledge.py": """
        import os

        from harnest import context, lifecycle
        from harnest.extensions.rag import rag

        @lifecycle.resource
        @context.provider("memory")
        async def memory():
            async with rag.memory() as service:
                yield service

        @lifecycle.resource
        @context.provider("postgres")
        async def postgres():
            async with rag.postgres(os.environ["RAG_URL"], namespace=lambda: f"user-{context.user_id}") as service:
                yield service
    """,
    "tools/look_up.py": '''
        from harnest import context
        from harnest.agent import tool
        from harnest.extensions.rag import RAGDocument, RAGService, SearchMode

        @tool
        async def look_up(backend: str, query: str) -> list[str]:
            """Index two documents, then search them."""
            knowledge = context.resource(backend, RAGService)
            documents = [RAGDocument(id="tea", text="Brew tea for three minutes"), RAGDocument(id="bike", text="Oil the chain")]
            await knowledge.ingest(documents, trigger="agent")
            return [hit.chunk.document_id for hit in await knowledge.search(query, mode=SearchMode.KEYWORD, limit=1)]
    ''',
    "sandbox/python.py": """
        from harnest.extensions.docker import docker

        python = docker.sandbox(image="python:3.12-slim")
    """,
    "tools/run_python.py": '''
        from harnest import context
        from harnest.agent import tool

        @tool
        async def run_python(code: str) -> str:
            """Run Python code."""
            return (await context.sandboxes["python"].aexecute(code)).stdout
    ''',
    "mcp/clock.py": """
        from harnest.mcp import MCPClient

        def client():
            return MCPClient.stdio("mcp-server-time", "--local-timezone", "UTC", tools=["convert_time"])
    """,
    "mcp/workshop.py": """
        from harnest.mcp import MCPClient

        def client():
            return MCPClient.streamable_http("${WORKSHOP_URL}", prefix="shop")
    """,
}


@pytest.fixture(scope="module")
def extensions(tmp_path_factory):
    project = write_project(tmp_path_factory.mktemp("installed"))
    for name in ("rag", "docker"):
        installed = harnest("extensions", "install", name, "--project", project)
        assert installed.returncode == 0, installed.stderr
    return project / "extensions"


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_an_agent_uses_them_all(framework, extensions, tmp_path):
    project = write_project(tmp_path / "agent", framework, FILES)
    shutil.copytree(extensions, project / "extensions")
    with ModelServer() as model, HttpServer(sessions=True) as workshop:
        environment = model.environment | {
            "RAG_URL": shared_postgres().database(),
            "WORKSHOP_URL": workshop.url,
            "DOCKER_HOST": f"unix://{tmp_path}/none",
        }
        with serving("serve", project, env=environment) as agent:
            session = agent.respond("Hello")["sessionId"]

            def result_of(step):
                model.script(step)
                assert agent.respond("Go on", sessionId=session)["status"] == "completed"
                return model.requests[-1]["messages"][-1]["content"]

            assert result_of(call("look_up", backend="memory", query="tea")) == '["tea"]'
            assert result_of(call("look_up", backend="postgres", query="chain")) == '["bike"]'
            assert '"operation": "documents.replace"' in agent.log

            assert "docker provider failed with DockerStartupError" in result_of(call("run_python", code="1"))
            assert "startup failed during daemon client initialization" in agent.log

            noon = call("convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo")
            assert "T21:00:00+09:00" in result_of(noon)

            first = json.loads(result_of(call("shop_whereabouts")))["pid"]
            workshop.kill()
            assert "'workshop'" in result_of(call("shop_greet", name="Ann"))
            workshop.start()
            assert json.loads(result_of(call("shop_whereabouts")))["pid"] != first
