"""The ledger's tables, and the statements that join a journal's transaction to fill them."""

import secrets
import time
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from harnest.adapters.stores.codec import encode
from harnest.adapters.stores.engine import Statement, for_rows
from harnest.domain.conversation.ledger.reading import UNKNOWN_MODEL, model_name, run_of
from harnest.domain.conversation.ledger.runs import Run
from harnest.domain.conversation.ledger.totals import DURATIONS, Totals, day_of
from harnest.domain.runtime.journal.items import Ended, Item, ModelCalled
from harnest.domain.runtime.journal.turn import Turn

LEDGER_TABLES = [
    # `session`, `position` and `entries` say where the transcript has the run's text, while it lasts.
    """CREATE TABLE harnest_runs (
        app TEXT NOT NULL,
        id TEXT NOT NULL,
        started_at DOUBLE PRECISION NOT NULL,
        user_id TEXT,
        session_id TEXT,
        session TEXT,
        position BIGINT NOT NULL,
        entries BIGINT NOT NULL,
        status TEXT NOT NULL,
        error_id TEXT,
        rating TEXT,
        seconds DOUBLE PRECISION NOT NULL,
        total_tokens BIGINT NOT NULL,
        calls_without_cost BIGINT NOT NULL,
        known_cost_usd DOUBLE PRECISION NOT NULL,
        has_errors BOOLEAN NOT NULL,
        run TEXT NOT NULL,
        PRIMARY KEY (app, id, started_at)
    )""",
    "CREATE INDEX harnest_runs_begun ON harnest_runs (app, started_at)",
    "CREATE INDEX harnest_runs_of_user ON harnest_runs (app, user_id, started_at)",
    "CREATE INDEX harnest_runs_unfinished ON harnest_runs (app, status, started_at)"
    " WHERE status <> 'completed'",
    "CREATE INDEX harnest_runs_of_error ON harnest_runs (app, error_id) WHERE error_id IS NOT NULL",
    "CREATE INDEX harnest_runs_with_errors ON harnest_runs (app, started_at) WHERE has_errors",
    "CREATE INDEX harnest_runs_rated ON harnest_runs (app, rating, started_at) WHERE rating IS NOT NULL",
    # A run again, with its starting point and its exceptions' messages, which go with the session.
    """CREATE TABLE harnest_run_errors (
        session TEXT NOT NULL REFERENCES harnest_sessions ON DELETE CASCADE,
        position BIGINT NOT NULL,
        id TEXT NOT NULL,
        run TEXT NOT NULL,
        PRIMARY KEY (session, position, id)
    )""",
    # A row counts either one model's calls, or the runs of one status. `Lanes` explains `lane`.
    """CREATE TABLE harnest_totals (
        app TEXT NOT NULL,
        user_id TEXT NOT NULL,
        day BIGINT NOT NULL,
        model TEXT NOT NULL,
        status TEXT NOT NULL,
        duration BIGINT NOT NULL,
        lane BIGINT NOT NULL,
        runs BIGINT NOT NULL,
        failed_runs BIGINT NOT NULL,
        seconds DOUBLE PRECISION NOT NULL,
        calls BIGINT NOT NULL,
        calls_without_usage BIGINT NOT NULL,
        calls_without_cost BIGINT NOT NULL,
        input_tokens BIGINT NOT NULL,
        output_tokens BIGINT NOT NULL,
        total_tokens BIGINT NOT NULL,
        cached_tokens BIGINT NOT NULL,
        known_cost_usd DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (app, user_id, day, model, status, duration, lane)
    ) {clustered}""",
    "CREATE INDEX harnest_turns_open ON harnest_turns (app, user_id) WHERE ended_at IS NULL",
]
EVERYONE = ""
"""In place of a user's id, on the totals of the whole agent. No user's id is empty."""
ADD_TOTALS = f"""INSERT INTO harnest_totals VALUES ({", ".join(f"${n}" for n in range(1, 19))})
    ON CONFLICT (app, user_id, day, model, status, duration, lane) DO UPDATE SET
    {", ".join(f"{name} = harnest_totals.{name} + excluded.{name}" for name in Totals._fields)}"""
ADD_RUN = """INSERT INTO harnest_runs
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, NULL, $11, $12, $13, $14, $15, $16)
    ON CONFLICT DO NOTHING"""


Added = dict[tuple[str, str, int], Totals]
"""By model, status and position in `DURATIONS`."""


class Lanes:
    """Gives transactions that overlap different rows of totals, so that none waits for another's lock."""

    COUNT = 8

    def __init__(self) -> None:
        self._first = secrets.randbelow(2**32) * self.COUNT
        self._writes = Counter[str]()

    @contextmanager
    def for_user(self, user_id: str) -> Iterator[tuple[int, int]]:
        """Yield the lanes of the user's totals and of everyone's."""
        writes = self._writes
        lanes = self._first + writes[user_id] % self.COUNT, self._first + writes[EVERYONE] % self.COUNT
        writes[user_id] += 1
        writes[EVERYONE] += 1
        try:
            yield lanes
        finally:
            writes[user_id] -= 1
            writes[EVERYONE] -= 1
            if not writes[user_id]:
                del writes[user_id]


def ledger_updates(
    app: str,
    turn: Turn,
    items: Sequence[Item],
    *,
    session: str | None = None,
    position: int = 0,
    lanes: tuple[int, int] = (0, 0),
) -> list[Statement]:
    """Return what the ledger gains from a turn's newest items. Its entries go at `position` in `session`."""
    added = _used_by(items)
    statements: list[Statement] = []
    if isinstance(items[-1], Ended):
        run = run_of(turn)
        seconds = run.seconds or 0
        added["", run.status, bisect_left(DURATIONS, seconds)] = Totals.of_run(run.status, seconds)
        for step in run.steps:
            if step.kind == "model" and not step.usage:
                added[step.name, "", 0] += Totals.of_call(None, step.cost_usd)
        statements += _add_run(app, run, session, position, len(turn.entries))
    return statements + _add_totals(app, turn.user_id, added, lanes)


def call_updates(app: str, user_id: str, items: Sequence[Item]) -> list[Statement]:
    """Return what the totals gain from model calls that belong to no stored turn."""
    return _add_totals(app, user_id, _used_by(items), (0, 0))


def _used_by(items: Sequence[Item]) -> Added:
    added: Added = defaultdict(Totals)
    for item in items:
        if isinstance(item, ModelCalled) and item.usage:
            added[model_name(item) or UNKNOWN_MODEL, "", 0] += Totals.of_call(item.usage, item.cost_usd)
    return added


def _add_totals(app: str, owner: str, added: Added, lanes: tuple[int, int]) -> list[Statement]:
    day = day_of(time.time())
    # Always in one order, so that two transactions cannot each hold a row that the other needs.
    rows = [
        (app, user_id, day, model, status, 0 if user_id else duration, lane, *totals)
        for user_id, lane in zip((owner, EVERYONE), lanes, strict=True)
        for (model, status, duration), totals in sorted(added.items())
    ]
    return for_rows(ADD_TOTALS, rows)


def _add_run(app: str, run: Run, session: str | None, position: int, entries: int) -> Iterator[Statement]:
    text, totals = encode(run), run.totals
    if run.has_messages:
        if session:
            query = "INSERT INTO harnest_run_errors VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING"
            yield Statement(query, (session, position, run.id, text))
        text = encode(run.without_messages())
    place = (run.user_id, run.session_id, session, position, entries)
    figures = (totals.seconds, totals.total_tokens, totals.calls_without_cost, totals.known_cost_usd)
    row = (app, run.id, run.started_at, *place, run.status, run.error_id, *figures, run.has_errors, text)
    yield Statement(ADD_RUN, row)
