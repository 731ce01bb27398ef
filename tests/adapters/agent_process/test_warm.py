"""Warm processes, through the `harnest` command. The agent writes down what its process is like."""

import json
import os
import pty
import signal
import site
import stat
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import pytest

from harnest.adapters.agent_process.warm import sockets
from harnest.adapters.agent_process.warm.imports import Imports
from harnest.domain.common.errors import HarnestError
from support.commands import HARNEST, harnest, harnest_in_process, is_running
from support.projects import write_project
from support.waiting import eventually

AGENT = """
import json, os, pathlib, signal, subprocess, sys
import langgraph._internal._config as _config
from harnest.agent import Agent
from harnest.testing import ScriptedModel

def _parent(pid):
    return int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(pid)]))

_streams = (sys.__stdin__, sys.__stdout__, sys.__stderr__)
_facts = {
    "warm": "harnest.entrypoints.agent.warm" in sys.modules and _parent(os.getppid()),
    "variables": dict(os.environ),
    "folder": os.getcwd(),
    "path": sys.path,
    "umask": os.umask(0o22),
    "limit": _config.DEFAULT_RECURSION_LIMIT,
    "streams": [(s.name, s.mode, s.encoding, s.errors, s.line_buffering, s.seekable()) for s in _streams],
    "leads": os.getsid(0) == os.getpid(),
    "signals": [str(signal.getsignal(number))[:20] for number in signal.Signals],
    "blocked": list(signal.pthread_sigmask(signal.SIG_BLOCK, [])),
    "edition": getattr(sys, "edition", None),
}
pathlib.Path("facts.json").write_text(json.dumps(_facts))

def _answer(request):
    if "TERMINAL" in os.environ:
        with open("/dev/tty") as terminal:
            print("in the foreground:", os.tcgetpgrp(terminal.fileno()) == os.getpgrp(), file=sys.stderr)
    return "Hello"

root_agent = Agent(name="sample", model=ScriptedModel(_answer))
"""
OFF = {"HARNEST_WARM_SECONDS": "0"}


@pytest.fixture
def root(tmp_path):
    return write_project(tmp_path / "agent", "langgraph", {"agent.py": AGENT})


@pytest.fixture
def own_sockets(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        yield Path(folder, f"harnest-{os.getuid()}")


def facts(root, program=HARNEST, **variables):
    done = harnest("run", root, "Hi", env=variables, program=program)
    assert (done.returncode, done.stdout, done.stderr) == (0, "Hello\n", "")
    return json.loads((root / "facts.json").read_text())


def test_a_fork_is_like_a_new_interpreter_and_keeps_nothing_of_the_run_before(root, tmp_path):
    other = write_project(tmp_path / "other", "langgraph", {"agent.py": AGENT, ".env": "A=dotenv-secret"})
    first = facts(other, OPENAI_API_KEY="process-secret", PYTHON_API_TOKEN="another-secret")

    second, fresh = facts(root, B="new"), facts(root, B="new", **OFF)

    assert second["warm"] == first["warm"] != fresh["warm"]
    assert fresh | {"warm": second["warm"]} == second | {"variables": second["variables"] | OFF}
    shown = subprocess.check_output(["ps", "eww", "-p", str(first["warm"])], text=True)
    assert "HOME=" in shown
    assert "secret" not in shown


def test_what_is_read_at_the_start_is_never_stale(root, own_sockets):
    usual = facts(root)

    assert facts(root, LANGGRAPH_DEFAULT_RECURSION_LIMIT="7")["limit"] == 7
    assert facts(root, ["sh", "-c", 'umask 27; exec "$@"', "sh", *HARNEST])["umask"] == 0o27
    assert facts(root, PYTHONIOENCODING="latin-1")["streams"][0][2] == "iso8859-1"
    assert facts(root) == usual


def test_a_changed_package_ends_the_warm_process_and_so_does_idleness(root, tmp_path, own_sockets):
    venv.create(tmp_path / "venv", symlinks=True)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "ours.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n")
    program = [*HARNEST[:-1], tmp_path / "venv/bin/python"]
    seen = [facts(root, program, HARNEST_WARM_SECONDS="3")]

    (packages / "added.pth").write_text("import added\n")
    for edition in (1, 22):  # A package is installed, and then edited.
        (packages / "added.py").write_text(f"import sys; sys.edition = {edition}")
        seen.append(facts(root, program, HARNEST_WARM_SECONDS="3"))

    assert [each["edition"] for each in seen] == [None, 1, 22]
    assert seen[0]["warm"]
    assert eventually(lambda: not any(is_running(each["warm"]) for each in seen if each["warm"]))
    assert list(own_sockets.iterdir()) == []


def test_a_folder_that_others_can_enter_is_not_used(root, own_sockets):
    own_sockets.mkdir()
    own_sockets.chmod(0o755)

    assert facts(root)["warm"] is False
    assert list(own_sockets.iterdir()) == []


def test_a_killed_warm_process_is_replaced_and_one_ends_with_its_socket(root, own_sockets):
    os.kill(killed := facts(root)["warm"], signal.SIGKILL)

    assert (replacement := facts(root)["warm"]) not in (killed, False)
    assert stat.S_IMODE(own_sockets.stat().st_mode) == 0o700
    next(own_sockets.iterdir()).unlink()
    assert eventually(lambda: not is_running(replacement))


def test_only_so_many_sockets_are_kept(own_sockets):
    for number in range(sockets.MOST_PROCESSES + 2):
        sockets.listen(newest := sockets.address_for(number)).close()

    assert len(list(own_sockets.iterdir())) == sockets.MOST_PROCESSES
    assert newest.exists()


def test_on_a_terminal_a_fork_is_part_of_the_foreground_job(root, own_sockets):
    """So Ctrl-C, Ctrl-Z, a change of size and a password prompt reach it as they reach a child."""
    terminal, far_end = pty.openpty()
    login = "import os, sys; os.login_tty(0); os.execvp('bash', ['bash', '-mc', *sys.argv[1:]])"
    twice = 'for each in 1 2; do "$@" && cat facts.json >> all.json && echo >> all.json; done'
    command = [sys.executable, "-c", login, twice, "bash", *HARNEST, "run", "Hi"]

    subprocess.run(command, stdin=far_end, cwd=root, env=os.environ | {"TERMINAL": "1"}, check=True)

    shown = os.read(terminal, 4096)
    os.close(terminal), os.close(far_end)
    first, second = (json.loads(line)["warm"] for line in (root / "all.json").read_text().splitlines())
    assert first == second != False  # noqa: E712
    assert shown.count(b"in the foreground: True") == 2
    assert eventually(lambda: not is_running(first))  # The terminal has closed.


def test_imports_that_go_through_every_variable_suit_no_command():
    assert Imports(lambda: os.getenv("ONE"), since_ns=2**63).read == {"ONE"}
    assert Imports(os.environ.copy, since_ns=2**63).read is None


@pytest.mark.parametrize("framework", ["adk", "langgraph"])
def test_what_is_imported_ahead_exists_starts_no_thread_and_reads_no_everyday_variable(framework):
    program = """
import json, sys, threading
from harnest.adapters.agent_process.warm.imports import Imports
from harnest.entrypoints.agent import preloading, warm
parts = [sys.argv[1], "mcp", "task-store"]
read = Imports(lambda: warm._load(parts), since_ns=0).read
wanted = {name for part in (*parts, "commands", "turns", "tests") for name in preloading.MODULES[part]}
print(json.dumps([sorted(read), sorted(wanted - sys.modules.keys()), threading.active_count()]))
"""
    read, missing, threads = json.loads(subprocess.check_output([sys.executable, "-c", program, framework]))

    assert (missing, threads) == ([], 1)
    assert not {"CI", "COLUMNS", "OPENAI_API_KEY", "PATH", "PWD", "TERM", "TMPDIR", "USER"} & set(read)


def test_macos_starts_a_new_interpreter(root, own_sockets):
    as_on_macos = """
import types
from harnest.adapters.agent_process import spawning
from harnest.entrypoints import programs
spawning.sys = types.SimpleNamespace(platform="darwin")
programs.harnest()
"""
    assert facts(root, [sys.executable, "-c", as_on_macos, *HARNEST[-2:]])["warm"] is False
    assert not own_sockets.exists()


def test_a_bad_setting_is_named(root, monkeypatch):
    monkeypatch.setenv("HARNEST_WARM_SECONDS", "off")

    with pytest.raises(HarnestError, match="HARNEST_WARM_SECONDS is 'off'"):
        harnest_in_process("run", root, "Hi")
