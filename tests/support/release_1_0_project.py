"""Writes `release_1_0_project.zip`: a project with all that Harnest 1.0.0's own commands stored in it.

To write that file again, run this one with that release's Python, and its `tests` folder in PYTHONPATH.
"""

import json
import sys
import tempfile
import zipfile
from pathlib import Path

from support.commands import harnest
from support.model_server import ModelServer, call

DATA = Path(__file__).with_suffix(".zip")
MANAGED = [sys.executable, "-m", "harnest"]
"""With no `--python`, so the project's own locks and environments are used."""
TURN = {"userContent": {"parts": [{"text": "Count"}]}, "finalResponse": {"parts": [{"text": "Counted"}]}}
TURN["intermediateData"] = {"toolUses": [{"name": "count_words", "args": {"text": "one two"}}]}
FILES = {
    "evals/basic.evalset.json": json.dumps(
        {"evalSetId": "basic", "evalCases": [{"evalId": "count", "conversation": [TURN]}]}
    ),
    "tasks/remind.py": '''
from pathlib import Path
from harnest.task import task

@task
def remind(text: str):
    """Write the reminder down."""
    Path("reminded.txt").write_text(text, encoding="utf-8")
''',
    "tools/remind_later.py": '''
from harnest.agent import tool
from harnest.tasks.remind import remind

@tool
async def remind_later(text: str) -> str:
    """Set a reminder."""
    return (await remind.defer(text=text, schedule_in=600)).id
''',
}


def model(body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return "Counted"
    wants_reminder = last["content"].startswith("Remind")
    return call("remind_later", text="Zoë") if wants_reminder else call("count_words", text="one two")


def write(project):
    with ModelServer(model) as server:

        def run(*arguments):
            done = harnest(*arguments, env=server.environment, program=MANAGED)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        run("init", project, "--framework", "langgraph")
        for path, text in FILES.items():
            (project / path).parent.mkdir(exist_ok=True)
            (project / path).write_text(text)
        run("test", project, "--smoke", "--evals", "--record", "--eval-output", project / "baseline.json")
        (project / "run.json").write_text(run("run", project, "Remind me", "--output", "json"))
    with zipfile.ZipFile(DATA, "w", zipfile.ZIP_LZMA) as archive:
        for path in sorted(project.rglob("*")):
            name = path.relative_to(project).as_posix()
            is_kept = name.startswith(".harnest/state/") or not name.startswith((".harnest/", ".venv"))
            if path.is_file() and is_kept and not {"__pycache__", ".pytest_cache"} & {*path.parts}:
                archive.write(path, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "older"))
