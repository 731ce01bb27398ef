"""Tasks and schedules under the commands, in real processes."""

import json
import os
import signal
import subprocess
from datetime import datetime
from itertools import pairwise

import pytest

from harnest.adapters.filesystem.local import LocalFiles
from harnest.domain.project.reading.service import Projects
from harnest.domain.toolchain.environments.features import features_of
from support import folders
from support.commands import harnest, harnest_in_process, serving
from support.model_server import ModelServer, call
from support.postgres import shared_postgres
from support.projects import write_project
from support.tasks import EVERY_SECOND
from support.waiting import eventually

FILES = {
    "lib/notes.py": """
        import json, os
        from pathlib import Path
        from harnest.adapters.queues import takeover

        takeover.SILENCE_SECONDS = 4
        FOLDER = Path(os.environ["NOTES"])

        def note(file, value):
            with (FOLDER / file).open("a") as notes:
                notes.write(json.dumps(value) + "\\n")
    """,
    "tasks/slow.py": '''
        import asyncio, os
        from harnest.lib.notes import FOLDER, note
        from harnest.task import task

        @task(max_retries=1)
        async def slow():
            """Work until the test lets it end."""
            note("began", os.getpid())
            while not (FOLDER / "go").exists():
                await asyncio.sleep(0.05)
            note("ended", "version 1")
    ''',
    "tools/start.py": '''
        from harnest.agent import tool
        from harnest.tasks.slow import slow

        @tool
        async def start() -> str:
            """Start the work."""
            return (await slow.defer()).id
    ''',
    "cron/beat.py": f'''
        from harnest import context
        from harnest.cron import cron
        from harnest.lib.notes import note

        @cron("* * * * *", catch_up=100)
        def beat():
            """Note the tick."""
            note("ticks", context.metadata["scheduledAt"])

        beat.cron.expression = "{EVERY_SECOND}"
    ''',
}


@pytest.fixture
def environment(tmp_path):
    with ModelServer(call("start"), "Started.") as server:
        yield server.environment | {"NOTES": str(tmp_path)}


@pytest.fixture
def notes(tmp_path):
    def read(name):
        path = tmp_path / name
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    return read


def assert_once_per_tick(notes, repeats=0):
    """Ticks may end out of order, and the very first may come before every process knows the schedule."""

    def gaps():
        seconds = sorted(datetime.fromisoformat(tick).timestamp() for tick in notes("ticks"))
        return [later - earlier for earlier, later in pairwise(seconds)]

    eventually(lambda: max(gaps()[2:], default=2) <= 1)
    assert gaps().count(0) <= repeats


def test_two_replicas_fire_each_tick_once_and_finish_the_task_of_a_killed_one(tmp_path, environment, notes):
    old = write_project(tmp_path / "old", "langgraph", FILES)
    upgraded = {"tasks/slow.py": FILES["tasks/slow.py"].replace("version 1", "version 2")}
    new = write_project(tmp_path / "new", "adk", FILES | upgraded)
    environment |= {"HARNEST_DATABASE_URL": shared_postgres().database()}

    with serving("serve", old, env=environment) as first:
        first.respond("Go")
        (pid,) = eventually(lambda: notes("began"))
        with serving("serve", new, env=environment) as second:
            ticks = len(notes("ticks"))
            eventually(lambda: len(notes("ticks")) > ticks + 7)
            assert notes("began") == [pid], "live work was taken over"

            os.kill(pid, signal.SIGKILL)
            (tmp_path / "go").touch()
            assert eventually(lambda: notes("ended")) == ["version 2"]
            ticks = len(notes("ticks"))
            eventually(lambda: len(notes("ticks")) > ticks + 1)
            assert_once_per_tick(notes)
            assert "  Tasks     postgresql://127.0.0.1" in second.log


def test_workers_share_sqlite_and_a_lost_ones_task_is_finished(tmp_path, environment, notes):
    root = write_project(tmp_path / "agent", "langgraph", FILES)

    with serving("serve", root, "--workers", 2, env=environment) as served:
        served.respond("Go")
        (pid,) = eventually(lambda: notes("began"))
        eventually(lambda: len(notes("ticks")) > 4)
        os.kill(pid, signal.SIGKILL)
        (tmp_path / "go").touch()
        assert eventually(lambda: notes("ended")) == ["version 1"]
        assert_once_per_tick(notes, repeats=1)  # The kill may come between a tick's work and its record.


def test_a_task_that_kills_its_process_uses_up_its_retries(tmp_path, environment, notes):
    deadly = FILES["tasks/slow.py"].replace("await asyncio.sleep(0.05)", "os._exit(1)")
    files = FILES | {
        "tasks/slow.py": deadly.replace("max_retries=1", "max_retries=0"),
        "lib/notes.py": FILES["lib/notes.py"].replace("= 4", "= 1"),
        "tools/start.py": FILES["tools/start.py"].replace("defer()", "defer(schedule_in=0.5)"),
    }
    root = write_project(tmp_path / "agent", "langgraph", files)

    with serving("serve", root, env=environment) as first:
        first.respond("Go")
        first.process.wait(60)
    with serving("serve", root, env=environment) as second:
        eventually(lambda: "task.failed" in second.log)
        assert "ProcessLost" in second.log and second.request("/healthz")
    assert len(notes("began")) == 1


def test_a_stop_gives_a_task_the_drain_time(tmp_path, environment, notes):
    hasty = "from harnest.adapters.queues import dbos\n        dbos.STOP_SECONDS = 0\n        FOLDER ="
    files = FILES | {"lib/notes.py": FILES["lib/notes.py"].replace("FOLDER =", hasty)}

    with serving("serve", write_project(tmp_path / "agent", "langgraph", files), env=environment) as served:
        served.respond("Go")
        eventually(lambda: notes("began"))
        served.process.terminate()
        with pytest.raises(subprocess.TimeoutExpired):
            served.process.wait(3)
        (tmp_path / "go").touch()
        assert (served.process.wait(15), notes("ended")) == (0, ["version 1"])


def test_a_reload_hands_a_running_task_to_the_new_code(tmp_path, environment, notes):
    root = write_project(tmp_path / "agent", "langgraph", FILES)

    with serving("serve", root, "--reload", env=environment) as served:
        served.respond("Go")
        eventually(lambda: notes("began"))
        source = root / "tasks/slow.py"
        source.write_text(source.read_text().replace("version 1", "version 2"))
        eventually(lambda: len(notes("began")) == 2 or "last good build" in served.log)
        assert len(notes("began")) == 2, served.log
        (tmp_path / "go").touch()
        assert eventually(lambda: notes("ended")) == ["version 2"]
        assert '"severity"' not in served.log


def test_run_finishes_its_tasks_fires_no_schedule_and_prints_only_the_answer(tmp_path, environment, notes):
    (tmp_path / "go").touch()

    done = harnest("run", write_project(tmp_path / "agent", "langgraph", FILES), "Go", env=environment)

    assert (done.returncode, done.stdout) == (0, "Started.\n")
    assert (notes("ended"), notes("ticks")) == (["version 1"], [])
    assert "dbos" not in done.stderr.lower()


def test_an_agent_with_no_tasks_installs_and_imports_no_queue(tmp_path, environment):
    tool = '''
        import sys
        import harnest.cron, harnest.task
        from harnest.agent import tool

        @tool
        def start() -> str:
            """Say what is loaded."""
            return f"loaded {sorted({'croniter', 'dbos', 'psycopg', 'sqlalchemy'} & set(sys.modules))}"
    '''
    root = write_project(tmp_path / "agent", "langgraph", {"tools/start.py": tool})

    done = harnest("run", root, "Go", "--output", "ndjson", env=environment)

    assert "loaded []" in done.stdout
    assert "tasks" not in features_of(Projects(LocalFiles()).load(root))


def test_added_tasks_and_schedules_are_in_the_manifest(tmp_path):
    weekly = "from harnest.cron import Cron\nfrom tasks.send_report import send_report\nweekly = Cron('0 0 * * sun', send_report, {'subject': 'all'})"
    root = write_project(tmp_path / "agent", "langgraph", {"cron/weekly.py": weekly})
    add = ("--project", root)
    assert folders.harnest("add", "task", "send-report", *add).code == 0
    assert (
        folders.harnest(
            "add", "cron", "digest", "--schedule", "0 9 * * mon-fri", "--timezone", "Europe/Paris", *add
        ).code
        == 0
    )
    for options, message in [
        (("--schedule", "daily"), "five fields"),
        (("--timezone", "../x"), "not a time zone"),
        (("--dynamic", "--schedule", "0 9 * * *"), "takes no --schedule"),
    ]:
        refused = folders.harnest("add", "cron", "bad", *options, *add)
        assert refused.code == 2 and message in refused.err

    harnest_in_process("compile", root, "-o", tmp_path / "built")

    manifest = json.loads((tmp_path / "built/harnest-manifest.json").read_text())
    assert manifest["tasks"] == [
        {
            "name": "harnest.sample.tasks.send_report",
            "source": "tasks/send_report.py",
            "queue": "default",
            "maxRetries": 3,
        },
        {
            "name": "harnest.sample.tasks.digest",
            "source": "cron/digest.py",
            "queue": "default",
            "maxRetries": 3,
        },
    ]
    assert [
        (each["name"], each["schedule"], each["timezone"], each["task"]) for each in manifest["crons"]
    ] == [
        ("harnest.sample.cron.digest", "0 9 * * mon-fri", "Europe/Paris", "harnest.sample.tasks.digest"),
        ("harnest.sample.cron.weekly", "0 0 * * sun", "UTC", "harnest.sample.tasks.send_report"),
    ]
    assert "tasks" in features_of(Projects(LocalFiles()).load(root))
