import asyncio

import pytest

from harnest.agent.approval import ApprovalEnforcementError
from harnest.domain.common.errors import InvalidProject
from support.projects import NOTES, Chat, agent_container, write_project
from support.sources import ADD, REFUND, source


def load(folder, files, **options):
    return agent_container(write_project(folder, "langgraph", files, **options)).application()


def faults(folder, files, **options):
    with pytest.raises(InvalidProject) as refusal:
        load(folder, files, **options)
    return [str(diagnostic) for diagnostic in refusal.value.diagnostics]


def test_one_pass_reports_every_file_with_its_authored_frames(tmp_path):
    tool = "from harnest.agent import tool\n{}\n@tool\ndef {}():\n    'Doc.'\n"
    files = {
        "lib/rates.py": "def load():\n    return {}['vat']\n",
        "tools/a.py": tool.format("from harnest.lib.rates import load; load()", "a"),
        "tools/b.py": tool.format("import no_such_package", "b"),
        "tools/c.py": tool.format("from lib import rates", "c"),
        "tools/d.py": tool.format("import os; os.environ['SHOP_URL']", "d"),
    }

    assert faults(tmp_path, files) == [
        "lib/rates.py:2: KeyError: 'vat'\n"
        "  tools/a.py:2 in <module>: from harnest.lib.rates import load; load()\n"
        "  lib/rates.py:2 in load: return {}['vat']",
        "tools/b.py:2: ModuleNotFoundError: No module named 'no_such_package'\n"
        "  import no_such_package\n"
        "  Add the package that provides it to the dependencies in pyproject.toml.",
        "tools/c.py:2: ModuleNotFoundError: No module named 'lib'\n  from lib import rates\n  Import it as harnest.lib.",
        "tools/d.py:2: KeyError: 'SHOP_URL'\n"
        "  import os; os.environ['SHOP_URL']\n"
        "  Set 'SHOP_URL' in the environment, or in .env for run, serve and smoke tests.",
    ]


def agent(arguments):
    return {"agent.py": source(f"def add(): 'Add.'\nroot_agent = Agent('sample', MODEL, {arguments})")}


def graph(nodes):
    return {"agent.py": source(f"root_agent = Graph('flow', {{'a': {nodes}}}, [Edge(START, 'a')])")}


CLIENT = "from harnest.mcp import MCPClient\ndef client():\n    return MCPClient.stdio('server')"
POLICY = source(
    "from harnest.output import OutputPolicy\n@lifecycle.output_policy\ndef policy(): return OutputPolicy()"
)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (ADD | agent("tools=[add]"), "the tool 'add' comes from both agent.py and tools/add.py"),
        ({"agent.py": "from harnest import Agent\nroot_agent = 1"}, "Agent and tool are in harnest.agent"),
        (agent("tools=[3]"), "int is not a tool"),
        (agent("subagents=[Agent('helper', MODEL)]"), "agent 'helper' has no instructions"),
        (
            agent("subagents=[Agent('sample', MODEL, 'Hi')]"),
            "the agent 'sample' comes from both sample and sample/sample",
        ),
        (agent("sandboxes=['shell']"), "Declare it in sandbox/shell.py"),
        (agent("history='all'"), "agent.py:12: ValueError: history must be"),
        (
            {"agent.py": source("other = Agent('b', MODEL)\nroot_agent = Agent('a', MODEL)")},
            "Rename it _other",
        ),
        ({"agent.py": "root_agent = 3"}, "root_agent must be an Agent or a Graph"),
        ({"tools/t.py": source("@tool\ndef t(): pass")}, "needs a docstring"),
        ({"tools/t.py": source("@tool\ndef t(*items): 'Doc.'")}, "cannot take *items"),
        (
            {"tools/t.py": source("@tool(permission='an admin')\ndef t(): 'Doc.'")},
            "A permission is a letter, then",
        ),
        ({"subagents/s.py": source("s = Agent('other', MODEL, 'Hi')")}, 'Give it name="s"'),
        (
            {"mcp/a.py": CLIENT, "mcp/b.py": CLIENT},
            "mcp/b.py: it connects to the same MCP server as mcp/a.py",
        ),
        ({"mcp/a.py": "def client():\n    return 3"}, "client() returned int"),
        (
            {"lifecycle/a.py": POLICY, "lifecycle/b.py": POLICY},
            "output_policy is already declared at lifecycle/a.py:12",
        ),
        (
            {"lifecycle/a.py": source("@lifecycle.tool.before\ndef guard(request): pass")},
            "It must take (context, value)",
        ),
        (
            {"lifecycle/a.py": source("@lifecycle.framework_extension\ndef x(): return 3")},
            "is an AgentMiddleware, not int",
        ),
        ({"tools/t.py": source("@client_tool(timeout_seconds=1e18)\ndef t(): 'Doc.'")}, "at most a year"),
        (ADD | graph("str.upper"), "the graph never uses tools/add.py"),
        (ADD | graph("'missing'"), "no tool or subagent is named 'missing'"),
        (graph("lambda a, b: 1"), "a node takes one argument"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, files, expected):
    [fault] = faults(tmp_path, files)

    assert expected in fault


def test_the_mode_must_match_the_entrypoint(tmp_path):
    assert (
        "in advanced mode, root_agent must be Agent.advanced(...)" in faults(tmp_path, {}, mode="advanced")[0]
    )


def test_loading_needs_no_secret_and_leaves_no_litter(tmp_path):
    NOTES.clear()
    factories = source("""
        from harnest.lib import shared

        @lifecycle.storage.sessions
        @lifecycle.storage.checkpoints
        @lifecycle.credential_provider
        def secret():
            NOTES.append("called")
    """)
    load(tmp_path, {"lifecycle/secret.py": factories, "lib/shared.py": ""})

    assert NOTES == []
    assert not list(tmp_path.rglob("__pycache__"))


def test_tools_stay_callable_but_a_guarded_one_refuses_outside_a_turn(tmp_path):
    tools = load(tmp_path, ADD | REFUND).tools

    assert tools["add"](2, 3) == 5
    with pytest.raises(ApprovalEnforcementError):
        asyncio.run(tools["refund"]("a"))


def test_what_started_is_stopped_when_a_later_start_fails(tmp_path):
    NOTES.clear()
    resources = source("""
        @lifecycle.resource
        def first():
            yield
            NOTES.append("closed")

        @lifecycle.resource
        async def second():
            raise OSError("no database")
    """)
    chat = Chat(
        write_project(tmp_path, "langgraph", {"lifecycle/r.py": resources}),
        {"OPENAI_MODEL": "m", "OPENAI_API_KEY": "k"},
    )

    with pytest.raises(InvalidProject, match=r"lifecycle/r\.py:\d+: OSError: no database"):
        asyncio.run(chat.__aenter__())
    assert NOTES == ["closed"]
