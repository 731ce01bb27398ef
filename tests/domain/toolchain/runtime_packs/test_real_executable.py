"""The one test that builds a whole runtime, from the package index. benchmarks/executables_trial.py goes further."""

import gzip
import io
import json
import os
import signal
import subprocess
import sys
import tarfile
import urllib.request
from pathlib import Path

import pytest

from support.commands import free_port, harnest, serving
from support.evals import obedient
from support.images import Container, layers, output_of, valid_bill
from support.model_server import ModelServer, call
from support.projects import write_project

KEY = "k" * 32
TOOL = '''\
import sys

from harnest.agent import tool


@tool
def foreign_folders() -> str:
    """Count the places outside the launch cache that code can come from."""
    return f"{sum('launch-cache' not in path for path in sys.path)} foreign"
'''
SURVEY = """
import getpass, os, socket, ssl, subprocess, tempfile, time
from pathlib import Path

from harnest.agent import tool

@tool
def survey() -> str:
    "Use what an image must bring along."
    tempfile.TemporaryFile().close()
    subprocess.run("(true &); pygmentize -V", shell=True, check=True)  # an orphan, and a package's script
    time.sleep(0.1)
    return " ".join(map(str, [
        getpass.getuser(),
        socket.gethostbyname("localhost"),
        time.localtime().tm_zone,
        f"authorities={len(ssl.create_default_context().get_ca_certs()) > 50}",
        f"writable={os.access('/opt/harnest/agent', os.W_OK)}",
        f"zombies={sum(') Z ' in path.read_text() for path in Path('/proc').glob('[0-9]*/stat'))}",
    ]))
"""
SECRET = "only-on-the-build-machine"
BROKEN = """
from harnest.agent import tool

@tool
def weigh(sku: str) -> int:
    "The weight in grams."
    return {}[sku]
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with a project, `sample`, its executable, `agent`, and its image, `agent.tar`."""
    folder = tmp_path_factory.mktemp("built")
    tools = {"tools/foreign_folders.py": TOOL, "tools/survey.py": SURVEY, "tools/weigh.py": BROKEN}
    project = write_project(folder / "sample", "langgraph", tools | {".env": f"SHOP_KEY={SECRET}"})
    for form, name in (("executable", "agent"), ("image", "agent.tar")):
        done = harnest("compile", project, "--format", form, "-o", folder / name)
        assert done.returncode == 0, done.stderr
    return folder


def test_an_executable_runs_a_turn_on_nothing_but_its_own_python(built, tmp_path):
    user_site = tmp_path / f".local/lib/python3.{sys.version_info.minor}/site-packages"
    user_site.mkdir(parents=True)
    (user_site / "sitecustomize.py").write_text("import os; os._exit(66)")
    host = {"PATH": "", "HOME": str(tmp_path), "PYTHONPATH": str(user_site), "PYTHONHOME": str(tmp_path)}
    folders = {
        "HARNEST_AGENT_CACHE": str(built / "launch-cache"),
        "HARNEST_STATE_DIR": str(tmp_path / "state"),
    }
    with ModelServer(call("foreign_folders")) as model:
        done = harnest(
            "run", "Look around", program=[built / "agent"], env=host | folders | model.environment
        )
    assert done.returncode == 0, done.stderr
    assert "Result: 0 foreign" in done.stdout


def test_an_image_serves_a_turn_from_its_own_read_only_root(built, tmp_path):
    container = Container(built / "agent.tar", "sample:latest", tmp_path)
    start, (_, health, _) = container.settings["Entrypoint"], container.settings["Healthcheck"]["Test"]
    serve = [*start, *container.settings["Cmd"]]
    with ModelServer(call("survey")) as model:
        unguarded = harnest("--port", free_port(), program=container.command(*serve, **model.environment))
        assert (unguarded.returncode, "HARNEST_API_KEYS" in unguarded.stderr) == (2, True), unguarded.stderr

        variables = model.environment | {"HARNEST_API_KEYS": f"ana:{KEY}", "TZ": "Asia/Tokyo"}
        with serving(program=container.command(*serve, **variables)) as server:
            headers = {"Content-Type": "application/json", "Authorization": f"Bearer {KEY}"}
            request = urllib.request.Request(f"{server.url}/responses", b'{"input": "Look"}', headers)
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
                answer = json.load(reply)["outputText"]
            check = container.command(health, "${PORT}", PORT=server.url.rpartition(":")[2])
            output_of(*check)
            (first,) = output_of("pgrep", "--parent", server.process.pid).split()
            os.kill(int(first), signal.SIGTERM)
            assert server.process.wait() == 0, server.log

    assert "agent 127.0.0.1 JST authorities=True writable=False zombies=0" in answer
    assert subprocess.run(check, capture_output=True).returncode == 1
    assert [path.name for path in container.volume.iterdir()] == ["sample"]
    assert "completed" in output_of(*container.command("harnest-agent", "runs", "list"))


def test_an_image_holds_nothing_of_the_build_machine(built):
    private = [str(each).encode() for each in (SECRET, built, sys.prefix, Path.home() / ".cache")]
    if Path(sys.base_prefix).is_relative_to(Path.home()):
        private.append(sys.base_prefix.encode())
    with tarfile.open(built / "agent.tar") as archive:
        contents = {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}
    contents["bill"] = (built / "agent.tar.cdx.json").read_bytes()

    for name, content in contents.items():
        unpacked = (
            gzip.GzipFile(fileobj=io.BytesIO(content)).read() if content[:2] == b"\x1f\x8b" else content
        )
        assert [text for text in private if text in unpacked] == [], name
    owners = {(each.uname, each.gname) for layer in layers(built / "agent.tar").values() for each in layer}
    assert owners == {("", "")}


def test_the_bills_of_materials_of_a_real_runtime_are_valid(built):
    for name in ("agent", "agent.tar"):
        bill = valid_bill(built / name)
        assert bill["langgraph"]["licenses"] == [{"license": {"name": "MIT"}}]
        assert "package:langchain-core" in bill["langgraph"]["needs"]


def test_a_bad_run_in_production_becomes_a_case_that_passes_once_the_agent_is_fixed(built, tmp_path):
    project = built / "sample"
    with ModelServer(obedient) as model:
        variables = model.environment | {
            "HARNEST_AGENT_CACHE": str(built / "launch-cache"),
            "HARNEST_STATE_DIR": str(tmp_path),
        }
        with serving("serve", program=[built / "agent"], env=variables) as server:
            response = server.respond('/weigh {"sku": "M4"}')
        assert "KeyError" in response["outputText"]

        right = ["--answer", "We have 7.", "--raised", "run"]
        exported = harnest(
            "runs", "export", response["id"], project, "--to", "evals/real", *right, env=variables
        )
        assert exported.returncode == 0, exported.stderr
        before = harnest("test", project, "--evals", env=variables)
        assert (before.returncode, "weigh raised KeyError" in before.stderr) == (1, True), before.stderr

        (project / "tools/weigh.py").write_text(BROKEN.replace("{}", "{'M4': 7}"))
        after = harnest("test", project, "--evals", env=variables)
        assert after.returncode == 0, after.stderr
