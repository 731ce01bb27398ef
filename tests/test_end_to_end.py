"""From nothing to a served artifact, in real environments resolved from the package index."""

import json
import subprocess
import sys

import pytest

from support.commands import harnest, serving
from support.model_server import ModelServer, call

MANAGED = [sys.executable, "-m", "harnest"]
OTHER_FRAMEWORK = {"adk": "langgraph", "langgraph": "google.adk"}


def succeed(*arguments, env=None):
    done = harnest(*arguments, program=MANAGED, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.timeout(600)
@pytest.mark.parametrize("framework", ["adk", "langgraph"])
def test_a_new_project_is_tested_compiled_and_served(tmp_path, framework):
    root = tmp_path / "helpdesk"
    artifact = root / ".harnest/build"
    succeed("init", root, "--framework", framework)

    assert "2 passed" in succeed("test", root, "--smoke").stdout
    succeed("compile", root, "--output", artifact)

    python = json.loads(succeed("env", "sync", root, "--frozen", "--json").stdout)["python"]
    for package in (OTHER_FRAMEWORK[framework], "litellm", "mcp", "pytest", "uv"):
        assert subprocess.run([python, "-I", "-c", f"import {package}"], capture_output=True).returncode == 1

    with ModelServer(call("count_words", text="one two three")) as model:
        variables = model.environment | {"HARNEST_STATE_DIR": str(tmp_path / "state")}
        with serving("serve", program=[artifact / "harnest-agent"], env=variables) as server:
            assert server.respond("Count")["outputText"] == "Result: 3"
            assert "/responses" in server.request("/openapi.json")["paths"]
