import pytest

from harnest.entrypoints.containers.tool import ToolContainer
from support.projects import write_project

TOOL = 'from harnest.agent import tool\n@tool\ndef ask(): "Ask."\n'
GRAPH = """from harnest.graph import START, Edge, Graph
MORE = {{"late": print}}
root_agent = Graph(
    name="flow",
    nodes={{"manager": "{tool}", "pay": print, {more}}},
    edges=[
        Edge(START, "manager"),
        Edge("manager", "pay"),
        {edge}
    ],
)
"""


def faults(folder, files):
    root = write_project(folder, files={"tools/ask.py": TOOL} | files)
    return [(each.path, each.line, each.cause) for each in ToolContainer().projects().check(root).errors]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({}, []),
        ({"edge": 'Edge("pay", "late")', "more": "**MORE"}, []),
        ({"edge": '*[Edge("pay", name) for name in ["manager"]]'}, []),
        ({"edge": 'Edge("manager", "payy")'}, [(9, "names no node 'payy'")]),
        ({"edge": 'Edge("manager", target="pay", route=1)'}, [(9, "is repeated")]),
        ({"more": '"lost": print'}, [(5, "no path from START reaches 'lost'")]),
        ({"more": '"late": print', "edge": '*[Edge("pay", name) for name in MORE]'}, []),
        ({"tool": "aks"}, [(5, "no tool or subagent is named 'aks'")]),
    ],
)
def test_check_finds_the_faults_that_a_graphs_source_shows(tmp_path, written, expected):
    found = faults(tmp_path, {"agent.py": GRAPH.format(**{"tool": "ask", "more": "", "edge": ""} | written)})

    assert [line for _, line, _ in found] == [line for line, _ in expected]
    assert all(words in cause for (_, _, cause), (_, words) in zip(found, expected, strict=True))


@pytest.mark.parametrize(
    ("node", "warned"),
    [("steps.pay", True), ("lambda value: value", True), ("steps.clerk", False), ("make()", False)],
)
def test_a_tool_that_no_node_could_use_is_warned_of(tmp_path, node, warned):
    graph = "from harnest.lib import steps\n" + GRAPH.format(tool="ask", more="", edge="")
    files = {
        "agent.py": graph.replace('"pay": print', f'"pay": {node}'),
        "lib/steps.py": "from harnest.agent import Agent\ndef pay(value): ...\nclerk = Agent(name='clerk')\n",
        "tools/ask.py": TOOL,
        "tools/spare.py": TOOL.replace("ask", "spare"),
    }
    found = ToolContainer().projects().check(write_project(tmp_path, files=files)).diagnostics

    assert [(each.severity, "tools/spare.py" in each.cause) for each in found] == [("warning", True)] * warned


@pytest.mark.parametrize("name", ["user", "flow"])
def test_a_subagent_cannot_have_the_name_of_the_caller_or_the_root(tmp_path, name):
    files = {"agent.py": GRAPH.format(tool="ask", more="", edge=""), f"subagents/{name}.py": f"{name} = 1"}

    ((path, _, cause),) = faults(tmp_path, files)

    assert (path, "is taken" in cause) == (f"subagents/{name}.py", True)
