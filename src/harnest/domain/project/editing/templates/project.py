"""The files of a new project."""

CONFIG = """\
# yaml-language-server: $$schema=.harnest/schemas/config.schema.json
apiVersion: harnest.dev/v1alpha1
kind: Agent
metadata:
  name: $project
  id: $id  # a copy that becomes another agent needs its own
  displayName: $title
spec:
  entrypoint: agent:root_agent
  framework:
    name: $framework  # adk or langgraph
    mode: $mode
  interfaces:
    cli: true
"""

CARD = """\
# yaml-language-server: $$schema=.harnest/schemas/agent-card.schema.json
# How the agent describes itself to other agents. Without this file, Harnest derives a card.
name: $title
description: A helpful assistant.
version: 0.1.0
# Listing an interface serves A2A at its URL's path.
# supportedInterfaces:
#   - url: http://127.0.0.1:1907/a2a
#     protocolBinding: HTTP+JSON
#     protocolVersion: "1.0"
capabilities:
  streaming: true
defaultInputModes: [text/plain]
defaultOutputModes: [text/plain]
skills:
  - id: answer
    name: Answer questions
    description: Answers questions briefly.
    tags: [assistant]
"""

PYPROJECT = """\
[project]
name = "$distribution"
version = "0.1.0"
requires-python = ">=3.11"
# The agent's own packages. Harnest adds itself and the framework.
dependencies = []

[dependency-groups]
dev = ["pytest"]

[tool.uv]
package = false
"""

GITIGNORE = """\
.env
.env.*
!.env.example
.harnest/
.venv/
harnest-files/
__pycache__/
"""

DOTENV_EXAMPLE = """\
# Copy this file to .env, which is neither committed nor packaged.
OPENAI_MODEL=
OPENAI_API_KEY=
# For Ollama, vLLM, llama.cpp or a gateway:
# OPENAI_BASE_URL=http://localhost:11434/v1
"""

INSTRUCTIONS = """\
You are a helpful assistant. Answer briefly, and use a tool whenever one fits the question.
"""

MANAGED_AGENT = """\
from harnest.agent import Agent
$model_import

root_agent = Agent(
    name="$name",
    model=$model,
    description="A helpful assistant.",
)
"""

ADK_AGENT = """\
from google.adk.agents import LlmAgent
from harnest.agent import Agent, instruction_file
$imports

root_agent = Agent.advanced(
    LlmAgent(
        name="$name",
        model=$model,
        description="A helpful assistant.",
        instruction=instruction_file(__file__),
        tools=[$tools],
    )
)
"""

LANGGRAPH_AGENT = """\
from harnest.agent import Agent, instruction_file
$imports
from langchain.agents import create_agent

root_agent = Agent.advanced(
    create_agent(
        name="$name",
        model=$model,
        system_prompt=instruction_file(__file__),
        tools=[$tools],
    )
)
"""

MODEL = '''\
"""The model that the agents share."""

import os

from harnest.model import LiteLLMModel
from harnest.testing import ModelRequest, ScriptedModel, call, call_named_tool


def choose_model():
    """A server that other machines can reach refuses to start with the stand-in."""
    if os.environ.get("OPENAI_MODEL"):
        return LiteLLMModel.from_openai_environment()
    return ScriptedModel(stand_in, name="offline")


def stand_in(request: ModelRequest):
    """Lets the project run with no key. Name a tool to try it: `count_words text="one two"`."""
    last = request.messages[-1]
    if named := call_named_tool(request):
        return named
    if last.role == "user" and any(tool.name == "count_words" for tool in request.tools):
        return call("count_words", text=last.text)
    said = ""
    if last.role == "tool":
        tool = last.answers.name if last.answers else "count_words"
        label = "Words in your message" if tool == "count_words" else f"{tool} returned"
        said = f"{label}: {last.text}. "
    return f"{said}I am an offline stand-in; set OPENAI_MODEL in .env to use a real model."
'''

_COUNT_WORDS = '''\
def count_words(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())
'''
MANAGED_TOOL = f"from harnest.agent import tool\n\n\n@tool\n{_COUNT_WORDS}"
ADVANCED_TOOL = _COUNT_WORDS

MANAGED_UNIT_TEST = """\
def test_count_words(tools):
    assert tools["count_words"]("to be or not to be") == 6
"""

ADVANCED_UNIT_TEST = """\
from harnest.lib.tools import count_words


def test_count_words():
    assert count_words("to be or not to be") == 6
"""

SMOKE_TEST = """\
def test_the_agent_answers(smoke):
    response = smoke.respond("How many words are in this question?")

    assert response["status"] == "completed"
    assert response["outputText"]
"""

MANAGED_GUIDES = {
    "tools": "One function in each file, named after the file and decorated with `@tool`. Its docstring\n"
    "and type hints are what the model sees.\n\n    harnest add tool find_order",
    "subagents": "Agents that this one can hand a conversation to: `<name>.py`, or a folder `<name>/`\n"
    "with its own `agent.py`, `instructions.md` and tools.\n\n    harnest add subagent billing",
    "mcp": "One MCP client in each file, returned by its `client()`.\n\n"
    "    harnest add mcp docs --url http://localhost:8000/mcp",
    "skills": "Instructions that the model loads on demand: `<name>/SKILL.md`, with\n"
    "any files it refers to.\n\n    harnest add skill refund-policy",
    "sandbox": "Places where tools run untrusted code. An agent may use those it lists in `sandboxes=`.\n\n"
    "    harnest add sandbox scratch",
    "plugins": "Agent Plugins: packages of skills and MCP servers.\n\n    harnest plugins install PATH",
}
GUIDES = {
    "extensions": "Python packages that live as long as the application, and add to it.\n\n"
    "    harnest extensions init warehouse",
    "lifecycle": "Hooks, resources and storage, in files of any name.\n\n    harnest add lifecycle audit",
    "lib": "Shared code: `lib/geo/units.py` is imported as `harnest.lib.geo.units`.",
    "models": "Pydantic types: `models/trip.py` is imported as `harnest.models.trip`.",
    "evals": "Scored conversations, run by `harnest test --evals`.\n\n    harnest add eval basics",
}
GUIDE = """\
# $folder/

$text

Names that start with `_` are not discovered. You can delete this guide.
"""
