"""The port between the tool and the agent: a child process, and the tool's own."""

import os
import sys
import venv
from pathlib import Path

import pytest

from harnest.domain.common.errors import HarnestError, InvalidProject, RunFailed
from harnest.domain.toolchain.agent_process.commands import RunCommand, ValidateCommand
from harnest.domain.toolchain.agent_process.ports import Launch
from harnest.entrypoints.containers.tool import ToolContainer
from support.commands import is_running
from support.projects import AGENT, write_project
from support.waiting import eventually

VALIDATE = ValidateCommand(distribution="langgraph")


@pytest.fixture(params=["agent_processes", "in_process"])
def processes(request):
    return getattr(ToolContainer(), request.param)()


def prepared(folder, files, python=sys.executable, warm_seconds=0, **variables):
    project = ToolContainer().projects().load(write_project(folder, "langgraph", files))
    return Launch(
        python=Path(python), root=project.root, variables=os.environ | variables, warm_seconds=warm_seconds
    ), project.plan


def test_results_and_failures_cross_whatever_the_agent_prints(processes, tmp_path, capfd):
    noisy = """
import os
print('{"result": "forged"}')
root_agent = Agent(name=os.environ["AGENT_NAME"] + open("suffix.txt").read(), model=root_agent.model)
"""
    launch, plan = prepared(tmp_path, {"agent.py": AGENT + noisy, "suffix.txt": "_two"}, AGENT_NAME="one")
    failing = RunCommand(message="Hi", output="json")

    with processes.start(launch) as process:
        assert process.call(VALIDATE, plan)["name"] == "one_two"

        with pytest.raises(HarnestError, match="OPENAI_MODEL is not set") as cannot_run:
            process.call(failing, plan)
        assert not isinstance(cannot_run.value, RunFailed)

        (tmp_path / "agent.py").write_text(AGENT + "1 / 0\n")
        with pytest.raises(InvalidProject) as invalid:
            process.call(VALIDATE, plan)

    (fault,) = invalid.value.diagnostics
    assert (fault.path, fault.line, fault.cause) == ("agent.py", 5, "ZeroDivisionError: division by zero")
    assert capfd.readouterr().out == ""
    assert "AGENT_NAME" not in os.environ


@pytest.mark.parametrize("warm_seconds", [0, 600])
def test_a_child_that_dies_is_reported_and_leaves_no_descendant(tmp_path, warm_seconds):
    dying = """
import os, pathlib, subprocess
pathlib.Path("pid").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
os._exit(7)
"""
    launch, plan = prepared(tmp_path, {"agent.py": AGENT + dying}, warm_seconds=warm_seconds)

    with (
        pytest.raises(RunFailed, match="exited with code 7"),
        ToolContainer().agent_processes().start(launch) as child,
    ):
        child.call(VALIDATE, plan)

    assert eventually(lambda: not is_running((tmp_path / "pid").read_text()))


def test_an_interpreter_without_harnest_is_named(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    launch, plan = prepared(
        tmp_path / "agent", {}, python=tmp_path / "bare/bin/python", warm_seconds=600, PYTHONPATH=""
    )

    with (
        pytest.raises(HarnestError, match="bare/bin/python does not have Harnest"),
        ToolContainer().agent_processes().start(launch) as child,
    ):
        child.call(VALIDATE, plan)
