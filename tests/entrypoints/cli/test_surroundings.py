"""The command on machines that are not set up as a developer's is."""

import errno
import json
import os

import pytest

from harnest.adapters.filesystem.local import LocalFiles
from support import folders
from support.commands import harnest, harnest_in_process
from support.projects import write_project

C_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def test_accents_survive_the_c_locale(tmp_path):
    root = tmp_path / "Zoë's agents" / "café"
    assert folders.harnest("init", root, "--framework", "langgraph").code == 0
    folders.write(
        root,
        {".env": "CITY=東京\n", "skills/menu/SKILL.md": folders.skill("menu"), "skills/menu/thé.md": "é"},
    )
    done = harnest("run", root, "héllo 東京", env=C_LOCALE)
    assert "Words in your message: 2" in done.stdout, done.stderr


def test_results_are_utf8_in_a_pipe_with_a_legacy_code_page(tmp_path):
    folders.project(tmp_path, {"tools/東京.txt": ""})
    done = harnest("check", tmp_path, "--json", env={"PYTHONIOENCODING": "cp1252"})
    assert json.loads(done.stdout)["diagnostics"][0]["path"] == "tools/東京.txt"


@pytest.fixture
def unlockable(monkeypatch):
    """Stands in for a read-only project, since modes do not bind the root user."""

    def refuse(self, path, waiting=None):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))

    monkeypatch.setattr(LocalFiles, "lock", refuse)


def test_a_read_only_project_compiles(tmp_path, unlockable):
    harnest_in_process("compile", write_project(tmp_path / "desk", "langgraph"), "-o", tmp_path / "out")
    assert (tmp_path / "out/source/agent.py").is_file()


def test_a_command_that_must_write_says_where(tmp_path, unlockable):
    done = folders.harnest("env", "sync", folders.project(tmp_path))
    assert done.code == 2
    assert "Read-only file system\n  This command keeps its work in .harnest" in done.err
