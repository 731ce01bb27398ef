"""An artifact, started with no tool."""

import subprocess
import sys
import venv

import pytest

from support.commands import ADD, harnest, harnest_in_process, serving, tree
from support.model_server import ModelServer, call
from support.projects import CONFIG, write_project


@pytest.fixture(scope="module")
def artifact(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launcher")
    config = CONFIG.format(framework="langgraph", mode="managed")
    config += "  environment: {OPENAI_MODEL: from-config, OPENAI_API_KEY: from-config}\n"
    write_project(folder / "agent", files={"config.yaml": config, "tools/add.py": ADD})
    harnest_in_process("compile", folder / "agent", "-o", folder / "the artifact")
    return folder / "the artifact"


def test_it_runs_through_a_link_and_writes_nothing_in_itself(artifact, tmp_path):
    (tmp_path / "helpdesk").symlink_to(artifact / "harnest-agent")
    before = tree(artifact)
    with ModelServer(call("add", a=1, b=2), "It is 3.") as model:
        variables = {
            "HARNEST_PYTHON": sys.executable,
            "OPENAI_API_KEY": "from-process",
            "OPENAI_BASE_URL": model.url,
            "XDG_DATA_HOME": str(tmp_path / "data"),
        }
        done = harnest("run", input="Add them\n", env=variables, program=[tmp_path / "helpdesk"])

    assert (done.returncode, done.stdout) == (0, "It is 3.\n"), done.stderr
    assert model.requests[0]["model"] == "from-config"
    assert model.headers[0]["Authorization"] == "Bearer from-process"
    assert tree(artifact) == before
    assert tree(tmp_path / "data")


def test_it_serves_with_the_operators_settings(artifact, tmp_path):
    (tmp_path / "server.yaml").write_text("apiVersion: harnest.dev/v1alpha1\nkind: Server\nlive: ${LIVE}\n")
    program = [sys.executable, artifact / "harnest-agent", "--server-config", tmp_path / "server.yaml"]
    with ModelServer() as model:
        variables = model.environment | {"HARNEST_STATE_DIR": str(tmp_path), "LIVE": "true"}
        with serving("serve", env=variables, program=program) as server:
            assert server.respond("Hi")["outputText"] == "You said: Hi"
            assert server.request("/agent")["endpoints"]["live"] == "/live"


def test_bad_settings_name_the_program_the_line_and_the_key(artifact, tmp_path):
    (tmp_path / "server.yaml").write_text("apiVersion: harnest.dev/v1alpha1\nkind: Server\nhtpp: {}\n")
    program = [sys.executable, artifact / "__main__.py"]

    done = harnest(
        "--server-config",
        tmp_path / "server.yaml",
        "serve",
        program=program,
        env={"HARNEST_AGENT_PROGRAM": "helpdesk"},
    )

    assert done.returncode == 2
    assert done.stderr.startswith(f"helpdesk: {tmp_path}/server.yaml:3: htpp: ")


def test_a_python_without_harnest_is_told_how_to_get_one(artifact, tmp_path):
    venv.create(tmp_path, symlinks=True)

    done = harnest(
        "serve", program=[artifact / "harnest-agent"], env={"HARNEST_PYTHON": str(tmp_path / "bin/python")}
    )

    assert done.returncode == 2
    assert f"harnest env sync {artifact}/source --frozen" in done.stderr


def test_it_can_be_imported(artifact):
    code = "import agent; print(agent.application.name, agent.root_agent is agent.app, type(agent.app).__module__)"

    shown = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=artifact, text=True)

    assert shown.startswith("sample True langgraph.")
