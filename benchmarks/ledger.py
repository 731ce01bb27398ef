"""What the ledger, a token check and limits cost a server, and how soon the ledger's commands answer.

python benchmarks/ledger.py [SECONDS] [TURNS]    each round's length, 1; the ledger's size, a million
"""

import itertools
import json
import random
import shutil
import sqlite3
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from agents import NAME, QUESTION, model_variables
from harnest.adapters.stores.ledger_writes import ADD_TOTALS, EVERYONE
from harnest.domain.conversation.ledger.totals import DAY, Totals, day_of
from load import Client, checked, compiled, harnest_server, harnest_turn
from measure import Row, medians, report, seconds
from model_server import model_server

sys.path.append(str(Path(__file__).parents[1] / "tests"))

USERS = 1000
DAYS = 90
ROOMY = {"tokensPerDay": 10**12, "usdPerDay": 10**6}
LIMITS = {"perUser": {"turnsPerMinute": 10**6, "concurrentTurns": 1000, **ROOMY}, "perAgent": ROOMY}
# The ledger has no switch, so the server to compare with has its parts taken out.
WITHOUT_LEDGER = """from contextlib import nullcontext

from harnest.adapters.stores import turns
from harnest.domain.runtime.turn.attempt import Attempt

turns.ledger_updates = lambda *given, **named: []
Attempt.calling_model = lambda *given: nullcontext()
"""


def overhead(folder: Path, variables: dict[str, str], duration: float) -> Iterator[Row]:
    from support.issuer import Issuer
    from support.postgres import postgres_server

    bare, artifact = (
        compiled(folder / "bare", "adk", {"lifecycle/bare.py": WITHOUT_LEDGER}),
        folder / "artifact",
    )
    with Issuer() as issuer, postgres_server(durable=True) as postgres:
        guarded = shutil.copytree(artifact, folder / "guarded" / "artifact")
        settings = {
            "login": issuer.login,
            "limits": LIMITS,
            "prices": {"openai/bench": {"input": 1, "output": 2}},
        }
        head = {"apiVersion": "harnest.dev/v1alpha1", "kind": "Server"}
        (guarded / "server.yaml").write_text(json.dumps(head | settings))
        tokens = itertools.cycle([issuer.token(f"user{number}") for number in range(USERS)])

        async def turn(client: Client) -> None:
            headers = {"authorization": f"Bearer {next(tokens)}"}
            checked(await client.call("POST", "/responses", {"input": QUESTION}, headers))

        for database in ("SQLite", "PostgreSQL"):
            one, other = (
                variables | ({"HARNEST_DATABASE_URL": postgres.database()} if database != "SQLite" else {})
                for _ in range(2)
            )
            with harnest_server(guarded, one) as ours, harnest_server(bare, other) as without:
                rounds = {
                    "ours": partial(ours.rate, turn, duration=duration),
                    "without": partial(without.rate, turn, duration=duration),
                }
                for server in (ours, without):  # A token's signature is checked only at its first use.
                    server.rate(turn, turns=USERS)
                assert b"harnest_input_tokens_total{" in ours.call("GET", "/metrics")
                assert b"harnest_input_tokens_total{" not in without.call("GET", "/metrics")
                rates = medians(rounds, 11)
            work = f"{database}, with the ledger, a token check and every limit"
            yield Row(
                work=work,
                unit="turns/s",
                ours=rates["ours"],
                peer="with none of them",
                theirs=rates["without"],
                target=0.9,
                higher_is_better=True,
            )


def commands(folder: Path, variables: dict[str, str], count: int) -> Iterator[Row]:
    artifact, state = folder / "artifact", {"HARNEST_STATE_DIR": str(folder / "state")}
    with harnest_server(artifact, variables | state) as server:
        server.rate(harnest_turn(), turns=1)
    with closing(sqlite3.connect(folder / "state" / NAME / "sessions.db")) as database, database:
        _copy_run(database, count)
    program = [sys.executable, "-I", artifact / "__main__.py"]
    lines = [
        "runs list",
        "runs list --status failed",
        "runs list --with-errors",
        "runs list --user user7 --since 7d",
    ]
    lines += [f"usage --by {by}" for by in ("day", "model", "user")]
    times = medians({line: partial(seconds, [*program, *line.split()], **state) for line in lines}, 3)
    for line in lines:
        yield Row(
            work=f"`{line}`, {count:,} runs", unit="s", ours=times[line], peer="the goal", theirs=1, target=1
        )


def _copy_run(database: sqlite3.Connection, count: int) -> None:
    """Spread copies of the one real run over the users and days. One in a hundred has failed."""
    (real,) = database.execute("SELECT * FROM harnest_runs")
    chance, start = random.Random(0), time.time() - DAYS * DAY
    call = Totals(calls=2, input_tokens=80, output_tokens=100, total_tokens=180, known_cost_usd=0.001)
    totals: dict[tuple[str, int, str, str], Totals] = defaultdict(Totals)

    def runs() -> Iterator[tuple]:
        for number in range(count):
            at, user = start + number * DAYS * DAY / count, f"user{chance.randrange(USERS)}"
            status = "failed" if number % 100 == 0 else "completed"
            for whose in (user, EVERYONE):
                totals[whose, day_of(at), "", status] += Totals.of_run(status, 1)
                totals[whose, day_of(at), "openai/bench", ""] += call
            id = f"resp_{number:032x}"
            yield (
                real[0],
                id,
                at,
                user,
                *real[4:8],
                status,
                *real[9:-2],
                status == "failed",
                real[-1].replace(real[1], id),
            )

    database.execute("PRAGMA cache_size = -500000")
    database.executemany(f"INSERT INTO harnest_runs VALUES ({', '.join('?' * len(real))})", runs())
    rows = ((real[0], *key, 0, 0, *sums) for key, sums in totals.items())
    database.executemany(ADD_TOTALS.replace("$", "?"), rows)


if __name__ == "__main__":
    duration, count = map(float, [*sys.argv[1:], *["1", "1000000"][len(sys.argv) - 1 :]])
    with tempfile.TemporaryDirectory() as scratch, model_server() as url:
        compiled(folder := Path(scratch), "adk")
        rows = list(overhead(folder, model_variables(url), duration)) if duration else []
        rows += commands(folder, model_variables(url), int(count)) if count else []
    report("ledger", rows)
