"""The commands and routes that have no peer, each on a small input and on one a hundred times the size.

    python benchmarks/everyday.py [projects] [stored]

A command that runs the agent uses this interpreter, so that no environment is built.
"""

import itertools
import json
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from agents import NAME, QUESTION, model_variables, write_adk_peer
from harnest.domain.conversation.identity import ANONYMOUS
from large_project import write_project
from load import Server, compiled, harnest_server, harnest_turn
from measure import Row, medians, report, seconds
from model_server import model_server

HARNEST = [sys.executable, "-m", "harnest", "--python", sys.executable]
SCALES = (1, 100)
PACK = {
    "pack.yaml": "apiVersion: harnest.dev/pack/v1\nname: company\nversion: 1.0.0\ntitle: Company\n",
    "pack.py": """from harnest.authoring import ChangePlan, ProjectPack

pack = ProjectPack(schema_version=1)


@pack.initialize
def initialize(ctx):
    return ChangePlan(*(ctx.files.write_text(f"notes/{n}.md", "Rules\\n") for n in range(COUNT)))
""",
}
numbers = itertools.count()
Timers = dict[str, Callable[[], float]]


def harnest(*arguments: str | Path, **variables: str) -> float:
    """Time a command. `NEW` in an argument becomes a number that no earlier call had."""
    new = str(next(numbers))
    return seconds([*HARNEST, *(str(each).replace("NEW", new) for each in arguments)], **variables)


@contextmanager
def projects(folder: Path, scale: int, variables: dict[str, str]) -> Iterator[Timers]:
    count = 10 * scale
    project = write_project(folder / "project", tools=count, skills=count // 2, extensions=0)
    harnest("compile", project, "-o", folder / "artifact")
    harnest("add", "knowledge", "notes", "--project", project)
    source, pack = write_adk_peer(folder / "source") / NAME, folder / "pack"
    chance, words = random.Random(scale), [f"w{number}" for number in range(20_000)]
    for number in range(count):
        (project / f"knowledge/notes/{number}.md").write_text(" ".join(chance.choices(words, k=1000)))
        (source / f"part_{number}.py").write_text("".join(f"def f{n}(x):\n    return x\n" for n in range(50)))
    pack.mkdir()
    for name, text in PACK.items():
        (pack / name).write_text(text.replace("COUNT", str(count)))
    harnest("init", folder / "packed", "--pack", pack)
    search = partial(harnest, "knowledge", "search", "w1 w22 w333", "--project", project)
    search()
    yield {
        f"`init`, with a pack of {count:,} files": partial(
            harnest, "init", folder / "newNEW", "--pack", pack
        ),
        f"`upgrade`, {count:,} files": partial(harnest, "upgrade", folder / "packed", "--pack", pack),
        f"`add tool`, {count:,} tools": partial(harnest, "add", "tool", "moreNEW", "--project", project),
        f"`inspect`, {count:,} tools": partial(harnest, "inspect", folder / "artifact"),
        f"`import --no-verify`, {count:,} modules": partial(
            harnest, "import", source, folder / "importedNEW", "--no-verify"
        ),
        f"`knowledge search`, {count:,} documents": search,
    }


@contextmanager
def stored(folder: Path, scale: int, variables: dict[str, str]) -> Iterator[Timers]:
    sessions, turns = 50 * scale, 10 * scale
    state = {"HARNEST_STATE_DIR": str(folder / "state")}
    with harnest_server(compiled(folder, "langgraph"), variables | state) as server:
        server.rate(harnest_turn(), turns=sessions)
        server.call("POST", "/sessions", {"id": "long"})
        server.rate(harnest_turn(session="long"), turns=turns, clients=1)
        last = json.loads(server.call("POST", "/responses", {"input": QUESTION, "sessionId": "long"}))["id"]
        get, project = partial(request, server, "GET"), folder / "project"
        size = f"{turns:,} turns"
        yield {
            f"A page of sessions, of {sessions:,}": partial(get, "/sessions"),
            f"A session of {size}": partial(get, "/sessions/long"),
            f"A page of its messages, {size}": partial(get, "/sessions/long/messages"),
            f"Polling its last response, {size}": partial(get, f"/responses/{last}?sessionId=long"),
            f"Rejoining that response, {size}": partial(get, f"/responses/{last}/events"),
            f"Uploading {100 * scale:,} kB of text": partial(
                request, server, "POST", "/sessions/long/assets", b"Some words" * 10_000 * scale, "text/plain"
            ),
            f"`runs show`, {size}": partial(harnest, "runs", "show", last, project, **state),
            f"`runs export`, {size}": partial(
                harnest, "runs", "export", last, project, "--to", "evals/setNEW", **state
            ),
            f"`users export`, {sessions:,} sessions": partial(
                harnest,
                "users",
                "export",
                ANONYMOUS.user_id,
                project,
                "--to",
                folder / "userNEW.zip",
                **state,
            ),
            f"`backup`, {sessions:,} sessions": partial(
                harnest, "backup", project, "--to", folder / "backupNEW.zip", **state
            ),
        }


def request(server: Server, method: str, path: str, body: bytes | None = None, kind: str = "") -> float:
    began = time.perf_counter()
    server.call(method, path, body, {"content-type": kind} if kind else {})
    return time.perf_counter() - began


def measured(part: Callable[..., AbstractContextManager[Timers]], variables: dict[str, str]) -> list[Row]:
    """Return each row's small input, then its large one."""
    columns = []
    for scale in SCALES:
        with tempfile.TemporaryDirectory() as folder, part(Path(folder), scale, variables) as timers:
            times = medians(timers, rounds=3)
        columns.append([Row(work=work, unit="ms", ours=1000 * each) for work, each in times.items()])
    return [row for pair in zip(*columns, strict=True) for row in pair]


PARTS = {"projects": projects, "stored": stored}

if __name__ == "__main__":
    with model_server() as url:
        rows = [row for part in sys.argv[1:] or PARTS for row in measured(PARTS[part], model_variables(url))]
    report("everyday", rows)
