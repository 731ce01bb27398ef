"""Background work through a served agent: its cost, and two PostgreSQL replicas with their real timings.

It waits for two ticks of a real schedule, so it takes up to three minutes.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import median

from agents import write_agent
from measure import ENVIRONMENT, Row, medians, report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.commands import serving
from support.model_server import ModelServer, call
from support.postgres import postgres_server
from support.waiting import eventually

MANY = 500
FILES = {
    "tasks/work.py": '''
import asyncio, os
from harnest.task import task

@task
async def work(hold: bool = False):
    """Nothing, unless it is to be killed."""
    if hold:
        with open(os.environ["NOTES"] + "/began", "a") as notes:
            print(os.getpid(), file=notes)
        await asyncio.Event().wait()
''',
    "tools/defer.py": '''
import time
from harnest.agent import tool
from harnest.tasks.work import work

@tool
async def defer(count: int) -> float:
    """Seconds until that many tasks have ended. With none, start one that never ends."""
    began = time.perf_counter()
    if not count:
        await work.defer(hold=True)
    for handle in [await work.defer() for _ in range(count)]:
        await handle.result()
    return time.perf_counter() - began
''',
    "cron/minutely.py": '''
import os
from harnest import context
from harnest.cron import cron

@cron("* * * * sun-sat", timezone="Asia/Kathmandu")
def minutely():
    """Note the tick."""
    with open(os.environ["NOTES"] + "/ticks", "a") as notes:
        print(context.metadata["scheduledAt"], file=notes)
''',
}


def model(body: dict) -> object:
    last = body["messages"][-1]
    return last["content"] if last["role"] == "tool" else call("defer", count=int(last["content"]))


def costs(served, database: str, url: str) -> list[Row]:
    """Each sample of DBOS alone has a process of its own, whose polling would otherwise slow Harnest's."""

    def ours(count: int) -> float:
        return json.loads(served.respond(str(count))["outputText"])

    def theirs(*counts: int) -> list[float]:
        command = [sys.executable, Path(__file__).with_name("tasks_dbos.py"), url, "1", *map(str, counts)]
        return [*map(float, subprocess.check_output(command, env=ENVIRONMENT).split())][1:]

    ours(1)
    one = {
        "ours": lambda: median(ours(1) for _ in range(9)) * 1000,
        "theirs": lambda: median(theirs(*[1] * 9)) * 1000,
    }
    many = {"ours": lambda: MANY / ours(MANY), "theirs": lambda: MANY / theirs(MANY)[0]}
    peer = "DBOS alone"
    return [
        Row(work=f"A task from defer to result, {database}", unit="ms", peer=peer, **medians(one, 3)),
        Row(
            work=f"{MANY} tasks, {database}",
            unit="tasks/s",
            peer=peer,
            target=0.8,
            higher_is_better=True,
            **medians(many, 3),
        ),
    ]


def takeover(served, notes: Path) -> Row:
    """Two replicas share one tick, and one of them is dead by the next."""

    def lines(name: str) -> list[str]:
        return (notes / name).read_text().split()

    eventually(lambda: lines("ticks"))
    served.respond("0")
    (pid,) = eventually(lambda: lines("began"))
    os.kill(int(pid), signal.SIGKILL)
    killed, before = time.perf_counter(), len(lines("ticks"))
    eventually(lambda: len(lines("began")) == 2)
    row = Row(work="A killed replica's task starts again", unit="s", ours=time.perf_counter() - killed)
    eventually(lambda: len(lines("ticks")) > before)
    ticks = [datetime.fromisoformat(line).timestamp() for line in lines("ticks")]
    if ticks != [ticks[0] + 60 * index for index in range(len(ticks))]:
        raise RuntimeError(f"Not one run for each tick: {lines('ticks')}")
    return row


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as name,
        ModelServer(model) as models,
        postgres_server(durable=True) as postgres,
    ):
        folder = Path(name)
        root = write_agent(folder / "agent", "langgraph", FILES)
        environment = models.environment | {"NOTES": name}
        with serving("serve", root, env=environment) as served:
            rows = costs(served, "SQLite", f"sqlite:///{folder}/peer.db")
        (folder / "ticks").unlink(missing_ok=True)
        environment |= {"HARNEST_DATABASE_URL": postgres.database()}
        with serving("serve", root, env=environment) as first:
            rows += costs(first, "PostgreSQL", f"postgresql://harnest@127.0.0.1:{postgres.port}/postgres")
            with serving("serve", root, env=environment):
                (folder / "ticks").unlink(missing_ok=True)
                rows.append(takeover(first, folder))
    report("tasks", rows)


if __name__ == "__main__":
    main()
