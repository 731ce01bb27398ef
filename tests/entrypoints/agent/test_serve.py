"""`serve`, with workers and with reloads. The agent's answer tells which build and which process gave it."""

import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import click
import pytest

from harnest.domain.common.errors import HarnestError
from support.commands import free_port, harnest, harnest_in_process, is_running, serving
from support.projects import write_project
from support.waiting import eventually

AGENT = """
import os
from harnest.agent import Agent
from harnest.lib.edition import EDITION
from harnest.testing import ScriptedModel

def _answer(request):
    return f"{EDITION} {os.getpid()} {len(request.messages)} {os.environ.get('GREETING')}"

root_agent = Agent(name="sample", model=ScriptedModel(_answer))
"""


@pytest.fixture
def root(tmp_path):
    return write_project(tmp_path, "langgraph", {"agent.py": AGENT, "lib/edition.py": "EDITION = 1"})


def answer(server, **request):
    edition, pid, messages, greeting = server.respond("Hi", **request)["outputText"].split()
    return {"edition": int(edition), "pid": int(pid), "messages": int(messages), "greeting": greeting}


def test_reload_serves_each_good_edit_and_loses_no_request_or_conversation(root):
    edition = root / "lib/edition.py"
    finished = threading.Event()

    def keep_asking():
        answers = []
        while not finished.wait(0.01):
            answers.append(answer(server))
        return answers

    with serving("serve", root, "--reload") as server, ThreadPoolExecutor() as pool:
        session = server.request("/sessions", {"id": "kept"})["id"]
        before = answer(server, sessionId=session)
        caller = pool.submit(keep_asking)
        try:
            edition.write_text("EDITION = 2")
            eventually(lambda: answer(server)["edition"] == 2)

            for broken, cause in [
                ("EDITION = (", "lib/edition.py:1"),
                ("EDITION = 1 / 0", "ZeroDivisionError"),
            ]:
                edition.write_text(broken)
                eventually(lambda cause=cause: cause in server.log)
                assert answer(server)["edition"] == 2
            with pytest.raises(OSError, match="409"):  # Evals would pass against the last good build.
                server.request("/_harnest/evals/run", {"suiteId": "none"})

            write_project(
                root,
                "langgraph",
                {"agent.py": AGENT, "lib/edition.py": "EDITION = 3", ".env": "GREETING=new"},
            )
            eventually(lambda: (now := answer(server))["greeting"] == "new" and now["edition"] == 3)
        finally:
            finished.set()
        pids = {each["pid"] for each in caller.result()}
        with pytest.raises(OSError, match="400"):  # They may run again, and now lack only a suite.
            server.request("/_harnest/evals/run", {"suiteId": "none"})

        after = answer(server, sessionId=session)
        assert (after["edition"], after["messages"]) == (3, before["messages"] + 2)

        os.kill(after["pid"], signal.SIGKILL)
        eventually(lambda: "worker.lost" in server.log)
        pids.add(answer(server)["pid"])

        server.process.send_signal(signal.SIGINT)
        assert server.process.wait() == 130
        assert "Traceback" not in server.log
        assert server.log.count("Serving sample at") == 1
    assert not any(map(is_running, pids))


def test_workers_share_sessions_are_replaced_and_end_with_the_tool(root):
    with serving("serve", root, "--workers", 2) as server:
        session = server.request("/sessions", {"id": "shared"})["id"]
        first = answer(server, sessionId=session)
        eventually(lambda: answer(server)["pid"] != first["pid"])

        os.kill(first["pid"], signal.SIGSTOP)
        second = answer(server, sessionId=session)
        (root / "lib/edition.py").write_text("EDITION = 1 / 0")
        os.kill(first["pid"], signal.SIGKILL)
        assert (second["pid"] != first["pid"], second["messages"]) == (True, first["messages"] + 2)

        # A replacement that cannot start is tried again, and the other worker goes on meanwhile.
        eventually(lambda: "ZeroDivisionError" in server.log)
        assert answer(server)["pid"] == second["pid"]
        (root / "lib/edition.py").write_text("EDITION = 1")
        third = eventually(lambda: {answer(server)["pid"]} - {second["pid"]}).pop()
        server.process.kill()
        assert eventually(lambda: not is_running(second["pid"]) and not is_running(third))


@pytest.fixture
def no_fork(tmp_path_factory):
    """Variables that take `fork` from every interpreter, as on Windows."""
    folder = tmp_path_factory.mktemp("no-fork")
    (folder / "sitecustomize.py").write_text("import os\ndel os.fork, os.register_at_fork")
    return {"PYTHONPATH": str(folder)}


def test_with_no_fork_reload_restarts_the_server(root, no_fork):
    with serving("serve", root, "--reload", env=no_fork) as server:
        session = server.request("/sessions", {"id": "kept"})["id"]
        before = answer(server, sessionId=session)

        (root / "lib/edition.py").write_text("EDITION = 1 / 0")
        eventually(lambda: "ZeroDivisionError" in server.log)
        assert answer(server)["pid"] == before["pid"]
        (root / "lib/edition.py").write_text("EDITION = 2")
        eventually(lambda: not is_running(before["pid"]))
        after = answer(server, sessionId=session)

        server.process.send_signal(signal.SIGINT)
        assert server.process.wait() == 130
        assert "Traceback" not in server.log
    assert (after["edition"], after["messages"]) == (2, before["messages"] + 2)
    assert not is_running(after["pid"])


def test_with_no_fork_workers_are_new_interpreters(root, no_fork):
    with serving("serve", root, "--workers", 2, env=no_fork) as server:
        first = answer(server)["pid"]
        second = eventually(lambda: {answer(server)["pid"]} - {first}).pop()
        server.process.kill()
        assert eventually(lambda: not is_running(first) and not is_running(second))


def test_sigterm_ends_the_server_cleanly_and_the_artifact_is_kept(root):
    with serving("serve", root, "--output", root / ".harnest/kept") as server:
        assert answer(server)["edition"] == 1
        server.process.terminate()
        assert server.process.wait() == 0
        assert f"{root}/.harnest/state" in server.log
    assert (root / ".harnest/kept/harnest-agent").exists()


def test_a_fault_at_the_start_is_told_once(root):
    (root / "lib/edition.py").write_text("EDITION = 1 / 0")

    done = harnest("serve", root, "--workers", 3, "--port", free_port())

    assert done.returncode == 2
    assert done.stderr.count("ZeroDivisionError") == 1


@pytest.mark.parametrize("options", [[], ["--reload"]])
def test_a_busy_port_is_named(root, options):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(HarnestError, match="already in use"):
        harnest_in_process("serve", root, "--port", taken.getsockname()[1], *options)


@pytest.mark.parametrize(
    "options", [["--allow-remote"], ["-o", "out"], ["--workers", 2], ["--host", "0.0.0.0"]]
)
def test_reload_is_for_one_local_process(root, options):
    with pytest.raises(click.UsageError, match="--reload"):
        harnest_in_process("serve", root, "--reload", *options)
