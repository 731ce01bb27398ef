import json
import sys
import venv

import pytest
from click.testing import CliRunner

from harnest.entrypoints.cli import harnest
from support.wheels import FolderIndex, forget_index_settings


def doctor(*arguments):
    result = CliRunner().invoke(
        harnest, list(map(str, arguments)), standalone_mode=False, catch_exceptions=False
    )
    return result.return_value, result.stdout


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    forget_index_settings(monkeypatch, tmp_path / "cache")
    index = FolderIndex(tmp_path / "index")
    index.publish("google-adk", "2.9")
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)


def test_a_machine_that_can_get_the_framework_passes():
    code, shown = doctor("doctor")

    assert code == 0
    assert [line.partition(":")[0] for line in shown.splitlines()] == [
        "[ok] harnest",
        "[ok] python",
        "[ok] adk",
    ]
    assert "google-adk 2.9" in shown


def test_a_framework_out_of_reach_or_an_unknown_resolver_fails(monkeypatch):
    code, shown = doctor("doctor", "--framework", "langgraph")
    assert (code, "[fail] langgraph: " in shown) == (1, True)

    monkeypatch.setenv("HARNEST_RESOLVER", "poetry")
    assert "[fail] adk: HARNEST_RESOLVER is 'poetry'; it must be uv or pip-tools" in doctor("doctor")[1]


def test_a_named_interpreter_is_examined_instead(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)

    def verdicts(python):
        return [finding["ok"] for finding in json.loads(doctor("--python", python, "doctor", "--json")[1])]

    assert verdicts(sys.executable) == [True, True, True]
    assert verdicts(tmp_path / "bare/bin/python") == [True, False, False]
