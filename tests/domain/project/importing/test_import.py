import asyncio
import json
import os
import runpy
import subprocess
import sys
import tomllib
from contextlib import nullcontext
from runpy import run_path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

from harnest.adapters.filesystem.local import LocalFiles
from harnest.domain.project.reading.service import Projects
from harnest.domain.toolchain.environments.ports import ResolutionFailed
from harnest.domain.toolchain.import_trial import ImportTrial
from support.folders import harnest, snapshot, write
from support.model_server import ModelServer, call
from support.projects import Chat

EVAL_SET = json.dumps(
    {
        "eval_set_id": "basics",
        "eval_cases": [{"eval_id": "hi", "conversation": [{"user_content": {"parts": [{"text": "Hi"}]}}]}],
    }
)

TEAM = {
    "pyproject.toml": '[project]\nname = "team"\ndependencies = ["google-adk[a2a]>=2", "httpx>=0.28"]\n',
    "team/__init__.py": "from . import agent\n",
    "team/.env": "TEAM_KEY=made-up\n",
    "team/prompt.txt": "Route.",
    "team/model.py": "from harnest.model import LiteLLMModel\nMODEL = LiteLLMModel.from_openai_environment().build()\n",
    "team/sub_agents/billing/agent.py": (
        "from google.adk.agents import Agent\nfrom team.model import MODEL\n"
        "def count(callback_context):\n"
        "    callback_context.state['visits'] = callback_context.state.get('visits', 0) + 1\n"
        "billing = Agent(name='billing', model=MODEL, instruction='Visit {visits}.', before_agent_callback=count)\n"
    ),
    "team/agent.py": (
        "from google.adk.agents import Agent\nfrom google.adk.apps import App\n"
        "from .model import MODEL\nfrom .sub_agents.billing.agent import billing\n"
        "root_agent = Agent(name='router', model=MODEL, sub_agents=[billing])\n"
        "app = App(name='team', root_agent=root_agent)\n"
    ),
    "eval/data/basics.test.json": EVAL_SET,
    "eval/data/broken.test.json": "{",
    "eval/data/test_config.json": '{"criteria": {"response_match_score": 0.5}}',
    "tests/test_team.py": "",
    "env/pyvenv.cfg": "",
    "env/lib/big.py": "",
}

REVIEW = {
    "langgraph.json": '{"dependencies": [".", "rich"], "graphs": {"review": "./src/agent/graph.py:graph"}, "http": {}}',
    "requirements.txt": "\ufefflanggraph==1.0.0\r\nlanggraph-cli[inmem]\r\npyyaml>=6  # config\r\n-e git+https://me:hunter2@git.invalid\r\n",
    "src/agent/__init__.py": "",
    "src/agent/state.py": "from dataclasses import dataclass\n@dataclass\nclass State:\n    rounds: int = 0\n    draft: str = ''\n",
    "src/agent/graph.py": (
        "from langgraph.graph import StateGraph\nfrom langgraph.types import interrupt\nfrom agent.state import State\n"
        "def review(state):\n    return {'draft': interrupt(state.draft), 'rounds': state.rounds + 1}\n"
        "graph = StateGraph(State).add_node(review).add_edge('__start__', 'review')\n"
    ),
}


def imported(tmp_path, files, *options):
    source = write(tmp_path / "source", files)
    before = snapshot(source)
    done = harnest("import", source, tmp_path / "project", "--json", "--no-verify", *options)
    assert snapshot(source) == before
    assert done.code == 0, done.err
    return tmp_path / "project", json.loads(done.out)


def dependencies(project):
    return tomllib.loads((project / "pyproject.toml").read_text())["project"]["dependencies"]


def test_a_project_made_by_adk_create_passes_its_tests_and_compiles(tmp_path):
    create = [
        sys.executable,
        "-m",
        "google.adk.cli",
        "create",
        "helper",
        "--model",
        "openai/test",
        "--api_key",
        "made-up",
    ]
    subprocess.run(create, cwd=tmp_path, input="1\n", text=True, check=True, capture_output=True)
    assert harnest("import", tmp_path / "helper", tmp_path / "project", "--no-verify").code == 0

    def run(*arguments):
        command = [sys.executable, "-m", "harnest", "--python", sys.executable, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | server.environment, text=True, capture_output=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    # ADK sends this model to LiteLLM, which would download a table unless it is told not to.
    offline = (
        "from litellm.litellm_core_utils.get_model_cost_map import get_model_cost_map_source_info as info"
    )
    write(
        tmp_path / "project",
        {"tests/smoke/test_z.py": f"{offline}\ndef test_offline():\n    assert info()['is_env_forced']\n"},
    )
    with ModelServer("Hello yourself") as server:
        run("test", "project", "--smoke")
        run("compile", "project", "-o", "built")

    assert len(server.requests) == 1
    assert (tmp_path / "built/source/src/helper/agent.py").is_file()
    assert not (tmp_path / "built/source/.env").exists()


def test_an_adk_project_keeps_its_packages_subagents_callbacks_and_evals(tmp_path):
    project, report = imported(tmp_path, TEAM)

    async def talk(server):
        async with Chat(project, server.environment) as chat:
            return [(await chat.say(text)).text for text in ("One", "Two")]

    with ModelServer(call("transfer_to_agent", agent_name="billing"), "Paid", "Still paid") as server:
        assert asyncio.run(talk(server)) == ["Paid", "Still paid"]
    assert server.requests[-1]["messages"][0]["content"].startswith("Visit 2.")
    assert dependencies(project) == ["httpx>=0.28"]
    assert [path for path in report["files"] if path.startswith("evals/")] == [
        "evals/basics.test.json",
        "evals/test_config.json",
    ]
    assert not any("big.py" in path for path in report["files"])
    assert (project / ".env").stat().st_mode & 0o777 == 0o600
    for subject in (
        "tests/test_team.py",
        "extras (a2a)",
        "evals/broken.test.json",
        "team/.env",
    ):
        assert any(subject in note for note in report["notes"]), subject
    assert not list(project.rglob("__pycache__"))


def test_a_langgraph_project_keeps_its_state_and_its_interrupt(tmp_path):
    project, report = imported(tmp_path, REVIEW)

    async def talk():
        async with Chat(project) as chat:
            assert (await chat.say("First draft")).wait.arguments == {"value": "First draft"}
            await chat.restart()
            assert (await chat.submit("Better")).result == {"rounds": 1, "draft": "Better"}
            await chat.say('{"rounds": 5}')
            assert (await chat.submit("Best")).result == {"rounds": 6, "draft": "Best"}

    asyncio.run(talk())
    assert dependencies(project) == ["rich", "pyyaml>=6"]
    assert "hunter2" not in str(report)
    for subject in ("`http`", "langgraph==1.0.0", "requirements.txt:4"):
        assert any(subject in note for note in report["notes"]), subject


def test_a_graph_is_chosen_by_name_and_a_chat_state_needs_no_adapter(tmp_path):
    files = {
        "langgraph.json": '{"graphs": {"a": "bots.chat:make", "b": {"path": "./other.py:graph"}}}',
        "bots/chat.py": (
            "from langgraph.graph import MessagesState, StateGraph\nclass State(MessagesState):\n    mood: str\n"
            "def make(config):\n    echo = lambda state: {'messages': [('ai', state['messages'][-1].text * 2)]}\n"
            "    return StateGraph(State).add_node('echo', echo).add_edge('__start__', 'echo').compile()\n"
        ),
    }
    project, _ = imported(tmp_path, files, "--agent", "a")

    async def talk():
        async with Chat(project) as chat:
            return (await chat.say("ho")).text

    assert asyncio.run(talk()) == "hoho"


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"notes.txt": ""}, "holds neither a langgraph.json nor an agent.py"),
        ({"a/agent.py": "root_agent = 1", "b/agent.py": "root_agent = 1"}, "Pick one with --agent: a, b."),
        ({"agent.py": "root_agent = ("}, "agent.py:1"),
        ({"agent.py": "root_agent = 1", "tools.py": "def"}, "source/tools.py:1"),
        ({"langgraph.json": '{"graphs": {}}'}, "langgraph.json:1: graphs"),
        ({"langgraph.json": '{"graphs": {"a": "../up.py:graph"}}'}, "must name a Python file"),
        ({"langgraph.json": '{"graphs": {"a": "./g.py:graph"}}', "g.py": ""}, "g.py does not define graph"),
    ],
)
def test_an_import_that_cannot_work_says_why_and_writes_nothing(tmp_path, files, reason):
    done = harnest("import", write(tmp_path / "source", files), tmp_path / "project")

    assert (done.code, reason in done.err) == (2, True), done.err
    assert not (tmp_path / "project").exists()


def test_poetry_tables_and_old_pins_become_requirements_that_fit(tmp_path):
    pyproject = """[tool.poetry.dependencies]
python = "^3.11"
google-genai = "^1.9.0"
google-cloud-aiplatform = {extras = ["adk", "agent-engines"], version = "1.93.0"}
tabulate = "^0.9.0"
rich = "~13.1"
httpx = ">= 0.27, < 1"
anything = "*"
tomli = {version = "^2", python = "<3.11"}
tool = {git = "https://git.invalid/tool.git", tag = "v1"}
extra = {version = "1", optional = true}
private = {version = "1", source = "ours"}
"""
    files = {"pyproject.toml": pyproject, "bot/agent.py": "root_agent = 1"}
    project, report = imported(tmp_path, files | {".env-example": "A=1", "bot/.env.sample": "export B="})

    assert [Requirement(text) for text in dependencies(project)] == [
        Requirement(text)
        for text in (
            "google-genai>=1.9.0",
            "google-cloud-aiplatform[agent-engines]>=1.93.0",
            "tabulate>=0.9.0,<0.10",
            "rich>=13.1,<13.2",
            "httpx>=0.27,<1",
            "anything",
            "tomli>=2,<3; python_full_version < '3.11'",
            "tool @ git+https://git.invalid/tool.git@v1",
        )
    ]
    assert (project / ".env.example").read_text() == "A=1\n\nexport B=\n"
    for subject in ("relaxed to google-genai>=1.9.0", "entry for private", "needs: A, B."):
        assert any(subject in note for note in report["notes"]), subject


def test_a_pin_that_the_resolver_names_is_relaxed_and_the_others_stay(tmp_path):
    files = {"requirements.txt": "pydantic==1.10\nrich<14", "bot/agent.py": "root_agent = 1"}
    project, _ = imported(tmp_path, files)

    class Agents:
        def send(self, project, command):
            if "pydantic==1.10" in project.dependencies.requirements:
                raise ResolutionFailed("google-adk depends on pydantic>=2 and you require pydantic==1.10.")

    notes = []
    assert ImportTrial(LocalFiles(), Projects(LocalFiles()), Agents()).problem_of(project, notes) is None
    assert dependencies(project) == ["pydantic>=1.10", "rich<14"]
    assert len(notes) == 1


def test_import_warns_then_loads_the_agent_and_says_what_stops_it(tmp_path):
    files = {"langgraph.json": '{"graphs": {"a": "./g.py:graph"}}', "g.py": "import absent\ngraph = 1"}
    source = write(tmp_path / "source", files)
    done = harnest("--python", sys.executable, "import", source, tmp_path / "project")

    assert (done.code, "runs its code" in done.err) == (1, True)
    assert "does not load yet" in done.out
    assert "absent" in done.out


@pytest.mark.parametrize(
    ("content", "kept"),
    [(EVAL_SET.replace('"hi",', '"hi", "session_input": {"app_name": "a", "user_id": ""},'), 2), ("{", 0)],
)
def test_an_eval_set_with_no_user_is_kept_and_a_config_never_stays_alone(tmp_path, content, kept):
    files = {"bot/agent.py": "root_agent = 1", "eval/a.test.json": content, "eval/test_config.json": "{}"}
    project, _ = imported(tmp_path, files)

    assert len(list(project.glob("evals/*.json"))) == kept
    assert harnest("check", project).code == 0


def test_an_adk_agent_in_yaml_answers(tmp_path):
    files = {
        "tutor/root_agent.yaml": "name: tutor\nagent_class: SequentialAgent\nsub_agents:\n  - config_path: one.yaml\n",
        "tutor/one.yaml": "name: one\ninstruction: Teach.\nmodel_code:\n  name: tutor.model.MODEL\n",
        "tutor/model.py": TEAM["team/model.py"],
    }
    project, _ = imported(tmp_path, files)

    async def talk(server):
        async with Chat(project, server.environment) as chat:
            return (await chat.say("Hi")).text

    with ModelServer("Lesson one") as server:
        assert asyncio.run(talk(server)) == "Lesson one"


def test_a_path_from_the_old_working_folder_still_finds_its_file(tmp_path):
    code = (
        '"""Doc."""\nimport os\nNAME = "bot/absent.txt"\n'
        'def read():\n    return open(os.getenv("FAQ_FILE", "./bot/data/faq.txt")).read()\n'
    )
    files = {"bot/agent.py": "root_agent = 1", "bot/tools/faq.py": code, "bot/data/faq.txt": "Open at nine"}
    project, report = imported(tmp_path, files)
    module = runpy.run_path(str(project / "src/bot/tools/faq.py"))

    assert (module["read"](), module["NAME"], module["__doc__"]) == ("Open at nine", "bot/absent.txt", "Doc.")
    assert any("faq.py now finds" in note for note in report["notes"])


LISTED = '[project]\ndependencies = ["rich", "Our_Tools>=1"]\n'
OWN_INDEX = 'name = "ours"\nurl = "https://ana:secret@index.invalid/simple"\n'


@pytest.mark.parametrize(
    ("file", "text", "carried"),
    [
        ("pyproject.toml", LISTED + '[tool.uv.sources]\nour-tools = {path = "../tools"}', ["rich"]),
        ("pyproject.toml", LISTED + '[tool.poetry.dependencies]\nour-tools = {source = "ours"}', ["rich"]),
        ("pyproject.toml", LISTED + "[[tool.uv.index]]\n" + OWN_INDEX, []),
        ("pyproject.toml", LISTED + "[[tool.poetry.source]]\n" + OWN_INDEX, []),
        ("requirements.txt", "rich\nOur_Tools>=1\n--extra-index-url https://ana:secret@index.invalid", []),
        ("requirements.txt", "-i https://pypi.org/simple\nrich\nOur_Tools>=1", ["rich", "Our_Tools>=1"]),
    ],
)
def test_a_package_that_may_be_private_is_not_taken_from_the_public_index(tmp_path, file, text, carried):
    project, report = imported(tmp_path, {file: text, "bot/agent.py": "root_agent = 1"})

    assert dependencies(project) == carried
    assert ("Our_Tools>=1" in str(report["notes"])) == ("Our_Tools>=1" not in carried)
    assert "secret" not in str(report["notes"])


@pytest.mark.parametrize("rule", ["", "auth.on(deny)", "auth.on.threads.create_run(deny)"])
def test_access_rules_that_would_not_be_run_stop_the_agent_from_loading(tmp_path, monkeypatch, rule):
    manifest = {"graphs": {"agent": "./graph.py:graph"}, "auth": {"path": "./own_rules.py:auth"}}
    rules = f"from langgraph_sdk import Auth\nauth = Auth()\nasync def deny(ctx, value): return False\n{rule}"
    files = {"langgraph.json": json.dumps(manifest), "graph.py": "graph = 1", "own_rules.py": rules}
    project, _ = imported(tmp_path, files)
    monkeypatch.setitem(sys.modules, "own_rules", SimpleNamespace(**run_path(project / "src/own_rules.py")))

    with pytest.raises(RuntimeError, match=r"@auth\.on") if rule else nullcontext():
        assert run_path(project / "lifecycle/login.py")["login"]
