from dataclasses import astuple

import pytest

from harnest.entrypoints.containers.studio import StudioContainer
from support.projects import write_project


@pytest.fixture
def view(tmp_path):
    return lambda files: StudioContainer().builder().view(write_project(tmp_path, files=files))


def test_capabilities_are_described_without_running_anything(view, tmp_path):
    project = view(
        {
            "agent.py": f"""
                from harnest.agent import Agent as Helper
                from harnest.model import LiteLLMModel
                open({str(tmp_path / "ran")!r}, "w")
                MODEL = LiteLLMModel("openai/gpt-5", api_key="literal-key-1")
                def clock(): "Tell the time."
                root_agent = Helper(name="desk", model=MODEL, description="Helps.", tools=[clock])
            """,
            "tools/refund.py": """
                from harnest.agent import tool
                from harnest.agent.approval import require_human_approval
                @tool
                @require_human_approval(message="Sure?")
                async def refund(order: str, /, amount: float = 1.5, *, note="none") -> dict:
                    "Refund an order."
            """,
            "mcp/crm.py": """
                from harnest.mcp import MCPClient
                def client():
                    return MCPClient.sse("https://me:hunter2@crm.example.test/sse")
            """,
            "subagents/flat.py": "flat = None",
            "subagents/billing/agent.py": "billing = None",
            "subagents/billing/instructions.md": "Bill.",
            "subagents/billing/skills/tax/SKILL.md": "---\nname: tax\ndescription: Rates.\n---\nRates.",
            "lib/geo/units.py": "",
            "lib/_private.py": "",
            "tests/unit/test_it.py": "",
        }
    )
    root = project.root
    found = {capability.name: capability for capability in root.capabilities}
    assert not (tmp_path / "ran").exists()
    assert (root.name, root.details.description, root.details.facts) == (
        "desk",
        "Helps.",
        {"Model": "openai/gpt-5"},
    )
    assert {name: (each.kind, each.removes) for name, each in found.items()} == {
        "billing": ("subagent", "subagents/billing"),
        "flat": ("subagent", "subagents/flat.py"),
        "refund": ("tool", "tools/refund.py"),
        "clock": ("tool", None),
        "crm": ("mcp", "mcp/crm.py"),
        "geo/units": ("lib", "lib/geo/units.py"),
        "unit/test_it": ("test", "tests/unit/test_it.py"),
    }
    refund = found["refund"].details
    assert (refund.description, refund.badges, refund.facts) == (
        "Refund an order.",
        ["approval"],
        {"Returns": "dict"},
    )
    assert list(map(astuple, refund.parameters)) == [
        ("order", "str", None),
        ("amount", "float", "1.5"),
        ("note", None, "'none'"),
    ]
    assert found["crm"].details.facts == {"Transport": "sse", "Target": "https://me:***@crm.example.test/sse"}
    assert [(agent.folder, [each.name for each in agent.capabilities]) for agent in root.subagents] == [
        ("subagents/billing", ["tax"]),
        (None, []),
    ]


GRAPH = """
    from harnest import graph
    from harnest.agent import Agent
    from harnest.graph import Edge, Graph, Join

    def sort(text): ...
    NODES = {{"sort": sort, "find": "search", "write": Agent(name="w", model="m"), "all": Join(), {nodes}}}
    root_agent = Graph(
        name="flow",
        nodes=NODES,
        edges=(Edge(graph.START, "sort"), Edge("sort", target="find", route=["a", 2]), Edge("sort", "write", False), Edge("find", "typo", None), {edges}),
    )
"""


@pytest.mark.parametrize(
    ("nodes", "edges"), [("", ""), ("**more", ""), ("", "*[Edge(n, 'all') for n in NODES]")]
)
def test_a_graph_shows_what_is_spelled_out_and_says_if_there_is_more(view, nodes, edges):
    flow = view(
        {"agent.py": GRAPH.format(nodes=nodes, edges=edges), "tools/search.py": "search = None"}
    ).root.flow
    assert {step.name: step.kind for step in flow.steps} == {
        "START": "start",
        "sort": "function",
        "find": "tool",
        "write": "agent",
        "all": "join",
        "typo": "unknown",
    }
    assert list(map(astuple, flow.links)) == [
        ("START", "sort", None),
        ("sort", "find", "a, 2"),
        ("sort", "write", "False"),
        ("find", "typo", None),
    ]
    assert flow.partial == bool(nodes or edges)


def test_a_broken_project_opens_with_all_its_faults(view):
    broken = {
        "config.yaml": "spec: [",
        "agent.py": "def (",
        "tools/a.py": "\0",
        "skills/b/SKILL.md": "",
        "extensions/c/extension.yaml": "?",
        "plugins/d/plugin.json": "{",
    }
    project = view(broken)
    assert {fault.path for fault in project.diagnostics} >= set(broken)
    assert {each.removes for each in project.root.capabilities} == {
        "tools/a.py",
        "skills/b",
        "extensions/c",
        "plugins/d",
    }
