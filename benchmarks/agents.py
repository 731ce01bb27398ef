"""One small agent, written for Harnest and for each peer: a tool call, then an answer."""

import json
import subprocess
import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from measure import ENVIRONMENT, WORKSPACE

NAME = "orders"
QUESTION = "Where is order A-1001?"
INSTRUCTIONS = "Answer questions about orders. Look the order up first."
TOOL = '''
async def lookup_order(order_id: str) -> dict:
    """Find an order's status."""
    return {"order_id": order_id, "status": "shipped"}
'''
PEERS = {
    "agno": ("agno", "lancedb", "pandas"),
    "agentos": ("agno[os,openai,sqlite]", "uvloop", "httptools"),
    "aegra": ("aegra-api", "langchain", "langchain-openai", "uvloop", "httptools"),
    "adk": (f"google-adk=={version('google-adk')}", "openai", "uvloop", "httptools"),
    "langgraph": (
        f"langgraph=={version('langgraph')}",
        "langgraph-cli[inmem]",
        "langchain",
        "langchain-openai",
    ),
}


def model_variables(base_url: str) -> dict[str, str]:
    return {"OPENAI_BASE_URL": base_url, "OPENAI_MODEL": "bench", "OPENAI_API_KEY": "unused"}


def write_agent(folder: Path, framework: str = "adk", files: Mapping[str, str] | None = None) -> Path:
    """A Harnest project. `files` are added to it, or replace its own."""
    config = f"""apiVersion: harnest.dev/v1alpha1
kind: Agent
metadata:
  name: {NAME}
spec:
  entrypoint: agent:root_agent
  framework:
    name: {framework}
    mode: managed
  interfaces:
    cli: true
"""
    agent = f"""from harnest.agent import Agent
from harnest.model import LiteLLMModel

root_agent = Agent(name="{NAME}", model=LiteLLMModel.from_openai_environment())
"""
    own = {
        "config.yaml": config,
        "agent.py": agent,
        "instructions.md": INSTRUCTIONS,
        "tools/lookup_order.py": f"from harnest.agent import tool\n\n\n@tool{TOOL}",
    }
    return _write(folder, {**own, **(files or {})})


def write_adk_peer(folder: Path, model: str = "integrations.openai.OpenAILlm", name: str = "bench") -> Path:
    """An agents folder for `adk`, which holds the agent `NAME`. ADK's own OpenAI model is its fastest."""
    module, _, client = model.rpartition(".")
    agent = f"""from google.adk.agents import Agent
from google.adk.{module} import {client}

{TOOL}

root_agent = Agent(
    name="{NAME}", model={client}(model="{name}"), instruction="{INSTRUCTIONS}", tools=[lookup_order]
)
"""
    return _write(folder, {f"{NAME}/__init__.py": "from . import agent\n", f"{NAME}/agent.py": agent})


def write_langgraph_peer(folder: Path) -> Path:
    agent = f"""from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

{TOOL}

graph = create_agent(ChatOpenAI(model="bench"), [lookup_order], system_prompt="{INSTRUCTIONS}")
"""
    config = {"dependencies": ["."], "graphs": {NAME: "./agent.py:graph"}}
    return _write(folder, {"agent.py": agent, "langgraph.json": json.dumps(config)})


def write_agno_peer(folder: Path) -> Path:
    """An AgentOS application, `agent:app`. It sends the model the session's history, as Harnest does."""
    agent = f"""from agno.agent import Agent
from agno.db.sqlite import AsyncSqliteDb
from agno.models.openai import OpenAIChat
from agno.os import AgentOS

{TOOL}

agent = Agent(
    id="{NAME}",
    model=OpenAIChat(id="bench"),
    instructions="{INSTRUCTIONS}",
    tools=[lookup_order],
    db=AsyncSqliteDb(db_file="peer.db"),
    add_history_to_context=True,
    telemetry=False,
)
app = AgentOS(agents=[agent], telemetry=False).get_app()
"""
    return _write(folder, {"agent.py": agent})


def peer_environment(name: str = "adk", *more: str, python: str = sys.executable) -> Path:
    """The `bin` folder of an environment that holds one peer and no Harnest. It is kept between runs."""
    folder = WORKSPACE / "peers" / "-".join([name, *(text.split("[")[-1].strip("]") for text in more)])
    requirements = [*PEERS[name], *more]
    stamp = folder / "requirements.json"
    if not stamp.exists() or json.loads(stamp.read_text()) != requirements:
        uv = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
        for command in (
            ["venv", "--clear", "--python", python, folder],
            ["pip", "install", "--compile-bytecode", "--python", folder / "bin" / "python", *requirements],
        ):
            subprocess.run([*uv, *command], env=ENVIRONMENT, check=True)
        stamp.write_text(json.dumps(requirements))
    return folder / "bin"


def _write(folder: Path, files: Mapping[str, str]) -> Path:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder
