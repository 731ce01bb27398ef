import json
import os
import shutil
import subprocess
import time

import pytest

from harnest.domain.common.errors import HarnestError
from support.commands import harnest_in_process
from support.waiting import eventually


def output_of(*arguments):
    return " ".join(harnest_in_process(*arguments).stdout.split())


def test_inspect_says_what_is_in_a_build_and_why(bench):
    extras = '[project.optional-dependencies]\ncrm = ["top"]\n'
    files = {"harnest-compile.yaml": "version: 1\nextras: [crm]\n", "[bold]guide.pdf": "notes"}
    sales = bench.agent("sales", pyproject=extras, files=files)
    pack = bench.pack(sales)
    built = bench.compile(sales, runtime=pack.folder)

    shown = output_of("inspect", built.path, "--all")
    for words in (
        "runtime attached at launch",
        "Extras: crm (top)",
        "source/agent.py authored source",
        "[bold]guide.pdf: it is outside lib/",
        "top 1.0 required by sales (extra crm)",
        "base 2.0 needed by top",
    ):
        assert words in shown
    assert "more (see --all)" in output_of("inspect", pack.folder)
    assert json.loads(harnest_in_process("inspect", built.report_path, "--json").stdout) == json.loads(
        built.report_path.read_text()
    )

    built.report_path.unlink()
    for path, words in {
        built.path: "written beside agent",
        sales: "no build report at",
        sales / "agent.py": "is not a build report",
        sales / "nothing": "does not exist",
    }.items():
        with pytest.raises(HarnestError, match=words):
            harnest_in_process("inspect", path)


def test_pruning_spares_what_is_in_use_or_recent(bench, monkeypatch):
    def listed():
        entries = json.loads(harnest_in_process("cache", "list", "--json").stdout)["entries"]
        return sorted((entry["kind"], entry["state"]) for entry in entries)

    monkeypatch.setenv("HARNEST_AGENT_CACHE", str(bench.cache))
    assert output_of("cache", "prune") == "Removed 0 from the cache (0 B)."
    assert not bench.cache.exists()

    busy, idle = bench.compile(bench.agent("busy"), "busy"), bench.compile(bench.agent("idle", "top"), "idle")
    assert bench.launch(idle.path, "run", "--help").returncode == 0
    assert "for idle" in output_of("cache")
    (agent,) = (bench.cache / "v1/agents").iterdir()
    shutil.copytree(agent, agent.with_name(f"{'0' * 64}.partial"))
    os.utime(agent, (0, time.time() - 3 * 86400))
    assert listed() == [("agent", "idle"), ("agent", "interrupted"), ("runtime", "idle")]
    assert output_of("cache", "prune", "--unused-for", "2").startswith("Removed 2 ")
    assert listed() == [("runtime", "idle")]

    variables, pipe = os.environ | bench.variables(GREETING="still here"), subprocess.PIPE
    with subprocess.Popen([busy.path, "run"], env=variables, stdin=pipe, stdout=pipe, text=True) as waiting:
        eventually(lambda: ("agent", "in use") in listed() and not list(bench.cache.glob("v1/*/*.partial")))
        assert output_of("cache", "prune").endswith("kept 2 in use.")
        assert listed() == [("agent", "in use"), ("runtime", "in use")]
        assert waiting.communicate("hello")[0] == "still here\n"

    harnest_in_process("cache", "prune")
    assert [path.name for path in bench.cache.rglob("*") if path.is_file()] == ["write.lock"]
    assert bench.launch(idle.path, "run", "--help").returncode == 0
