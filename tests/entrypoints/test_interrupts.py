"""Ctrl-C at seeded moments of each program's life. It goes to the whole job, as a terminal sends it."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from support.commands import free_port, harnest
from support.projects import write_project

AGENT = """
from harnest.agent import Agent
from harnest.testing import ScriptedModel

root_agent = Agent(name="sample", model=ScriptedModel(lambda request: "Hello"))
"""
# Moments count from a program's first large import. Before that, it is Python itself that is starting.
STARTER = """
import os, runpy, sys
def announce(event, arguments):
    if event == "import" and arguments[0].startswith(first) and not told:
        told.append(os.write(1, b"."))
first, told = tuple(f"harnest.entrypoints.{name}" for name in ("agent", "cli", "harness")), []
sys.addaudithook(announce)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
HARNEST, HARNESS = (Path(sys.executable).with_name(name) for name in ("harnest", "harness"))
MOMENTS = 3
# Each command, with the seconds within which it is interrupted.
COMMANDS = {
    "add": ([HARNEST, "add", "tool", "another"], 0.3),
    "compile": ([HARNEST, "compile", ".", "-o", ".harnest/other"], 0.5),
    "run": ([HARNEST, "run", "Hi"], 0.5),
    "serve": ([HARNEST, "serve", "--port", str(free_port())], 1.2),
    "artifact": ([".harnest/build/__main__.py", "run", "Hi"], 0.8),
    "harness": ([HARNESS, "--help"], 0.05),
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = write_project(tmp_path_factory.mktemp("agent"), "langgraph", {"agent.py": AGENT})
    assert harnest("compile", root, "-o", root / ".harnest/build").returncode == 0
    return root


@pytest.mark.parametrize("name", COMMANDS)
def test_ctrl_c_prints_no_traceback(root, name):
    command, seconds = COMMANDS[name]
    for moment in (0, *(random.Random(f"{name}{n}").uniform(0, seconds) for n in range(MOMENTS))):
        (root / "tools/another.py").unlink(missing_ok=True)
        with subprocess.Popen(
            [sys.executable, "-c", STARTER, *command],
            cwd=root,
            env=os.environ | {"HARNEST_PYTHON": sys.executable, "HARNEST_STATE_DIR": str(root / ".harnest")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        ) as process:
            process.stdout.read(1)
            time.sleep(moment)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGINT)
            shown = process.stdout.read().decode()

        assert "Traceback" not in shown, moment
        assert "KeyboardInterrupt" not in shown, moment
        assert process.returncode in (0, 130, -signal.SIGINT), (moment, shown)


@pytest.mark.parametrize(
    "landing",
    [
        "class Late:\n    def __del__(self): ctrl_c()\nLate()\ntime.sleep(60)",
        "class Field:\n    def __set_name__(self, *_): ctrl_c()\nclass Model:\n    field = Field()",
        "signal.signal(2, interrupts.interrupt)\ntry: ctrl_c()\nexcept BaseException: pass\nraise ImportError",
    ],
    ids=["dropped", "wrapped", "replaced"],
)
def test_an_interrupt_that_lands_in_an_awkward_place_still_ends_the_process_quietly(landing):
    prelude = (
        "import signal, time\nfrom harnest.entrypoints import interrupts\ninterrupts.silence()\n"
        "def ctrl_c(): signal.raise_signal(signal.SIGINT)\n"
    )
    done = subprocess.run([sys.executable, "-c", prelude + landing], capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (130, "")
