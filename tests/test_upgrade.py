"""A project that Harnest 1.0.0 made, locked, recorded and ran goes on working, with all that it stored."""

import json
import re
import zipfile
from functools import partial

from support.commands import harnest, serving
from support.model_server import ModelServer
from support.release_1_0_project import DATA, MANAGED, model
from support.waiting import eventually


def pins(project):
    return dict(re.findall(r"^(\S+)==(\S+)", (project / "harnest-runtime.lock").read_text(), re.MULTILINE))


def test_a_released_project_keeps_its_pins_recordings_baseline_session_and_task(tmp_path):
    with zipfile.ZipFile(DATA) as archive:
        archive.extractall(project := tmp_path / "older")
    old_pins, old_run = pins(project), json.loads((project / "run.json").read_text())
    command = partial(harnest, program=MANAGED)

    assert command("check", project).returncode == 0
    replayed = command(
        "test", project, "--smoke", "--evals", "--replay", "--baseline", project / "baseline.json"
    )
    assert replayed.returncode == 0, replayed.stderr
    assert json.loads(replayed.stdout)["summary"]["passedCases"] == 1

    with (
        ModelServer(model) as server,
        serving("serve", project, env=server.environment, program=MANAGED) as served,
    ):
        assert served.respond("Count", sessionId=old_run["sessionId"])["outputText"] == "Counted"
        assert eventually(lambda: (project / "reminded.txt").read_text(encoding="utf-8")) == "Zoë"
    assert server.requests[0]["messages"][1]["content"] == "Remind me"
    kept = {name: version for name, version in pins(project).items() if name in old_pins}
    assert "langgraph" in kept
    assert kept.items() <= old_pins.items()
