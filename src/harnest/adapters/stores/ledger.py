"""The `LedgerStore` port in SQL."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from harnest.adapters.stores.codec import decode
from harnest.adapters.stores.engine import Statement, Transaction, each, for_rows, reading
from harnest.adapters.stores.ledger_writes import ADD_TOTALS, EVERYONE, call_updates
from harnest.adapters.stores.sessions import ENTRIES
from harnest.adapters.stores.tables import TURN, Tables
from harnest.domain.conversation.ledger.ports import Grouping, RunFilter
from harnest.domain.conversation.ledger.reading import run_of
from harnest.domain.conversation.ledger.runs import Rating, Run, RunWithText
from harnest.domain.conversation.ledger.totals import Totals, day_of
from harnest.domain.runtime.journal.items import Item
from harnest.domain.runtime.journal.record import Entry
from harnest.domain.runtime.journal.turn import Turn

RUN = "COALESCE(x.run, r.run), r.user_id, r.session_id, r.rating"
RUNS = """harnest_runs AS r
    LEFT JOIN harnest_run_errors AS x ON x.session = r.session AND x.position = r.position AND x.id = r.id"""
FRACTIONAL = ("seconds", "known_cost_usd")
SUMS = ", ".join(
    f"SUM({name})" if name in FRACTIONAL else f"CAST(SUM({name}) AS BIGINT)" for name in Totals._fields
)
MAX_OPEN_RUNS = 500
"""Each is read from its whole journal."""
LONG_AGO = -1
"""The day under which everyone's totals stay once they are past retention, so that counters never fall."""


class SqlLedger(Tables):
    """Reads runs and their totals."""

    async def runs(self, wanted: RunFilter, *, limit: int) -> list[RunWithText]:
        equal = {
            "user_id": wanted.user_id,
            "session_id": wanted.session_id,
            "status": wanted.status,
            "rating": wanted.rating,
        }
        given = {column: value for column, value in equal.items() if value is not None}
        conditions = "".join(f" AND r.{column} = ${number}" for number, column in enumerate(given, 4))
        if wanted.status not in (None, "completed"):  # The index is used only if its condition is spelt out.
            conditions += " AND r.status <> 'completed'"
        if wanted.with_errors:
            conditions += " AND r.has_errors"
        query = f"""SELECT {RUN}, e.entry FROM {RUNS}
            LEFT JOIN harnest_entries AS e
                ON e.session = r.session AND e.position = r.position AND r.entries > 0
            WHERE r.app = $1 AND r.started_at >= $2 {conditions} ORDER BY r.started_at DESC LIMIT $3"""
        found = {}
        if wanted.status in (None, "in_progress", "requires_action") and not wanted.rating:
            whose = ("AND t.user_id = $2", wanted.user_id) if wanted.user_id else ("",)
            for each_open in await self._open_runs(*whose):
                if wanted.admits(each_open.run):
                    found[each_open.run.id] = replace(each_open, entries=each_open.entries[:1])
        # Read second, so that a turn that ends meanwhile is not missed.
        for *row, entry in await self._engine.read(query, self._app, wanted.since, limit, *given.values()):
            run = _run(row)
            found[run.id] = RunWithText(run, [decode(entry, Entry)] if entry else ())
        return sorted(found.values(), key=lambda each: -each.run.started_at)[:limit]

    async def run(self, id: str) -> RunWithText | None:
        if still_open := await self._open_runs("AND t.id = $2", id):
            return still_open[0]
        # An idempotency key that is used again after a day gives a second run the same id.
        query = f"""SELECT {RUN}, r.session, r.position, r.entries, r.started_at FROM {RUNS}
            WHERE r.app = $1 AND r.{"error_id" if id.startswith("err_") else "id"} = $2"""
        if not (rows := await self._engine.read(query, self._app, id)):
            return None
        *row, session, position, count, _ = max(rows, key=lambda row: row[-1])
        texts = await self._engine.read(ENTRIES, session, position, position + count)
        run = _run(row)
        turns = await self._turns("AND t.id = $2 AND t.session = $3", run.id, session) if run.visits else []
        return RunWithText(run, [decode(text, Entry) for (text,) in texts], next(iter(turns), None))

    async def rate(self, user_id: str, id: str, rating: Rating | None) -> bool:
        query = """UPDATE harnest_runs SET rating = $4 WHERE app = $1 AND id = $2 AND user_id = $3
            AND started_at = (SELECT MAX(started_at) FROM harnest_runs WHERE app = $1 AND id = $2)
            RETURNING id"""
        return bool(await self._engine.write_one(query, self._app, id, user_id, rating))

    async def add_calls(self, user_id: str, items: Sequence[Item]) -> None:
        if statements := call_updates(self._app, user_id, items):
            await self._engine.write(each(statements))

    async def totals(self, by: Grouping, *, first_day: int, user_id: str | None) -> dict[str, Totals]:
        column = "user_id" if by == "user" else by
        query = f"""SELECT {column}, {SUMS} FROM harnest_totals
            WHERE app = $1 AND user_id {">" if by == "user" and not user_id else "="} $2 AND day >= $3
            GROUP BY {column}"""
        rows = await self._engine.read(query, self._app, user_id or EVERYONE, max(first_day, 0))
        return {str(key): Totals(*sums) for key, *sums in rows if key != ""}

    async def spent(self, day: int, user_id: str) -> list[tuple[int, float]]:
        sums = """SELECT {0}, SUM(total_tokens), SUM(known_cost_usd) FROM harnest_totals
            WHERE app = $1 AND user_id = ${0} AND day = $2 AND model <> ''"""
        query = f"{sums.format(3)} UNION ALL {sums.format(4)}"
        rows = await self._engine.read(query, self._app, day, user_id, EVERYONE)
        return [(int(tokens or 0), usd or 0) for _, tokens, usd in sorted(map(tuple, rows))]

    async def totals_over_time(self, seconds: int, *, since: float, user_id: str | None) -> dict[int, Totals]:
        query = f"""SELECT {{whole}}(started_at / $3) AS period, COUNT(*),
            COUNT(*) FILTER (WHERE status = 'failed'), SUM(seconds), SUM(total_tokens),
            SUM(calls_without_cost), SUM(known_cost_usd) FROM harnest_runs
            WHERE app = $1 AND started_at >= $2 {"AND user_id = $4" if user_id else ""} GROUP BY period"""
        rows = await self._engine.read(query, self._app, since, seconds, *filter(None, [user_id]))
        return {
            int(period) * seconds: Totals(
                runs,
                failed,
                duration,
                total_tokens=int(tokens),
                calls_without_cost=int(unpriced),
                known_cost_usd=cost,
            )
            for period, runs, failed, duration, tokens, unpriced, cost in rows
        }

    async def totals_ever(self) -> list[tuple[str, str, int, Totals]]:
        query = f"""SELECT model, status, duration, {SUMS} FROM harnest_totals
            WHERE app = $1 AND user_id = $2
            GROUP BY model, status, duration ORDER BY model, status, duration"""
        rows = await self._engine.read(query, self._app, EVERYONE)
        return [(model, status, duration, Totals(*sums)) for model, status, duration, *sums in rows]

    async def purge(self, before: float, *, limit: int) -> bool:
        return await self._engine.write(self._purge(before, limit))

    def _purge(self, before: float, limit: int) -> Transaction[bool]:
        query = """DELETE FROM harnest_runs WHERE app = $1 AND started_at IN (
            SELECT started_at FROM harnest_runs WHERE app = $1 AND started_at < $2
            ORDER BY started_at LIMIT $3)
            RETURNING session, position, id"""
        runs = yield Statement(query, (self._app, before, limit))
        query = "DELETE FROM harnest_run_errors WHERE session = $1 AND position = $2 AND id = $3"
        yield from each(for_rows(query, [tuple(row) for row in runs]))
        query = f"""DELETE FROM harnest_totals WHERE app = $1 AND user_id = $2 AND day >= 0 AND day < $3
            RETURNING model, status, duration, {", ".join(Totals._fields)}"""
        if old := (yield Statement(query, (self._app, EVERYONE, day_of(before)))):
            rows = [(self._app, EVERYONE, LONG_AGO, *row[:3], 0, *row[3:]) for row in old]
            yield from each(for_rows(ADD_TOTALS, sorted(rows)))
            query = "DELETE FROM harnest_totals WHERE app = $1 AND user_id > $2 AND day < $3"
            yield Statement(query, (self._app, EVERYONE, day_of(before)))
        return len(runs) >= limit

    async def _open_runs(self, condition: str, *values: str) -> list[RunWithText]:
        turns = await self._turns(f"AND t.ended_at IS NULL {condition}", *values)
        return [RunWithText(run_of(turn), turn.entries or [turn.user_entry()], turn) for turn in turns]

    async def _turns(self, condition: str, *values: str) -> list[Turn]:
        query = f"SELECT {TURN} FROM harnest_turns AS t WHERE t.app = $1 {condition} LIMIT {MAX_OPEN_RUNS}"
        rows = await self._engine.read(query, self._app, *values)
        return await reading(self._engine, self._load_turns(rows))


def _run(row: Sequence[Any]) -> Run:
    text, user_id, session_id, rating = row
    return replace(decode(text, Run), user_id=user_id, session_id=session_id, rating=rating)
