import signal
import socket
import subprocess
import sys

import pytest

from support.commands import harnest, is_running
from support.projects import write_project
from support.studio import studio, studio_command
from support.waiting import eventually

# It runs when the agent is imported, so that these tests need not wait for a framework.
SLEEPER = "import os, time\nprint('pid', os.getpid(), flush=True)\ntime.sleep(600)\n"
TELLER = """
import os
print([value for name, value in sorted(os.environ.items()) if name.startswith("HARNEST_MCP_") or name == "CRM_TOKEN"], flush=True)
raise ValueError("enough")
"""


def start_sleeper(client, root, action):
    (root / "agent.py").write_text(SLEEPER + "root_agent = None\n")
    client.post("jobs/start", action=action)
    job = client.job(action, until=lambda job: "pid" in job["output"] and job["output"].endswith("\n"))
    return int(job["output"].partition("pid")[2].split()[0])


def test_output_streams_and_stop_ends_the_agents_process(client, root):
    pid = start_sleeper(client, root, "build")
    assert "already running" in client.refusal("jobs/start", action="build")
    assert "Stop running builds" in client.refusal("deletion", id="tools/greet.py", revision="")
    assert "Stop running builds" in client.refusal("restore", id="any")

    client.post("jobs/stop", action="build")
    assert client.job("build")["status"] == "stopped"
    eventually(lambda: not is_running(pid))


def test_a_connection_reaches_only_its_own_project_and_its_token_is_redacted(tmp_path):
    for name in ("first", "second"):
        write_project(
            tmp_path / "agents" / name,
            files={"agent.py": TELLER + "root_agent = None\n", ".env": "CRM_TOKEN=from-the-dotenv\n"},
        )
    with studio(tmp_path / "agents") as client:
        client.project = "first"
        plan = {
            "kind": "http",
            "resource": "desk",
            "url": "https://mcp.example.test/",
            "bearer": "my-own-token",
        }
        client.post("connections/apply", id=client.post("connections/review", **plan)["id"])
        jobs = []
        for client.project in ("first", "second"):
            client.post("jobs/start", action="run", message="--help; $(touch x)")
            jobs.append(client.job("run"))
    assert "['***', '***', 'https://mcp.example.test/']" in jobs[0]["output"]
    assert "['***']" in jobs[1]["output"]
    assert [job["status"] for job in jobs] == ["failed", "failed"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP])
def test_ending_studio_stops_everything_it_started(root, ending):
    with studio_command(root) as client:
        pid = start_sleeper(client, root, "preview")
        watching = client.http.send(client.build("GET", "events"), stream=True)
        client.process.send_signal(ending)
        watching.read()
        client.process.wait()
    eventually(lambda: not is_running(pid))
    assert client.code == 130 or ending != signal.SIGINT
    assert client.token not in client.log


def test_studio_continues_in_the_interpreter_that_is_named(root, tmp_path):
    (tmp_path / "other").symlink_to(sys.prefix)
    python = str(tmp_path / "other/bin/python")
    with studio_command(root, program=[sys.executable, "-m", "harnest"], HARNEST_PYTHON=python) as client:
        assert command_line_of(client.process.pid).startswith(python)


def test_what_keeps_studio_from_starting_is_named(root, tmp_path):
    bare = tmp_path / "python"
    bare.write_text(f'#!/bin/sh\nexec {sys.executable} -I -S "$@"\n')
    bare.chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, message in [
            ([root / "missing"], "is not an existing folder"),
            ([root, "--workspace", root], "not both"),
            (["--workspace", root, "--port", taken.getsockname()[1]], "already in use"),
            (["--python", bare], "cannot run Studio: ModuleNotFoundError"),
        ]:
            result = harnest("studio", *arguments)
            assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def command_line_of(pid):
    return subprocess.run(["ps", "-ww", "-o", "args=", "-p", str(pid)], capture_output=True, text=True).stdout
