"""What commands, pages and callers ask of the ledger."""

from dataclasses import replace
from datetime import UTC, datetime

from harnest.domain.authoring.auth import AuthPrincipal
from harnest.domain.conversation.errors import NotFound
from harnest.domain.conversation.ledger.ports import Grouping, LedgerStore, RunFilter
from harnest.domain.conversation.ledger.runs import Rating, RunWithText
from harnest.domain.conversation.ledger.totals import DAY, Totals, day_of

SEARCHED_RUNS = 1000
"""A search reads this many of the latest runs that pass its filter."""

ERASED = "(erased)"
"""Stands for the users who were erased. What they spent stays in the agent's totals."""


class Ledger:
    """Finds runs and sums what they used. Whoever calls it decides whose runs may be seen."""

    def __init__(self, store: LedgerStore) -> None:
        self._store = store

    async def runs(self, wanted: RunFilter, *, limit: int, search: str = "") -> list[RunWithText]:
        """List runs, newest first. `search` is looked for in their inputs, ids, steps' names and causes."""
        if not all((each or "").isprintable() for each in (wanted.user_id, wanted.session_id)):
            return []
        if not search:
            return await self._store.runs(wanted, limit=limit)
        latest = await self._store.runs(wanted, limit=SEARCHED_RUNS)
        found = [each for each in latest if search.casefold() in _searchable(each).casefold()]
        if not found and (exact := await self._find(search)) and wanted.admits(exact.run):
            return [replace(exact, entries=exact.entries[:1])]
        return found[:limit]

    async def run(self, id: str, *, user_id: str | None = None) -> RunWithText:
        """Return the run with this response id or error id. With `user_id`, another user's is not found."""
        found = await self._find(id)
        if found is None or user_id not in (None, found.run.user_id):
            raise NotFound("Run")
        return found

    async def rate(self, caller: AuthPrincipal, id: str, rating: Rating | None) -> None:
        """Keep the caller's opinion of one of their responses that has ended. None withdraws it."""
        if not (id.isprintable() and await self._store.rate(caller.user_id, id, rating)):
            raise NotFound("Response")

    async def usage(self, by: Grouping, *, since: float = 0, user_id: str | None = None) -> dict[str, Totals]:
        """Sum whole days, in UTC. Days come in order, and users and models with the dearest first."""
        # Read first, so that a turn that ends between the two reads is not taken for an erased user's.
        days = await self.usage("day", since=since) if by == "user" and not user_id else {}
        totals = await self._store.totals(by, first_day=day_of(since), user_id=user_id)
        whole, named = sum(days.values(), Totals()), sum(totals.values(), Totals())
        if whole.runs > named.runs or whole.calls > named.calls:
            totals[ERASED] = Totals._make(max(a - b, 0) for a, b in zip(whole, named, strict=True))
        if by == "day":
            return {_date(int(day)): totals[day] for day in sorted(totals, key=int)}
        return dict(sorted(totals.items(), key=lambda row: (-row[1].known_cost_usd, -row[1].total_tokens)))

    async def history(self, seconds: int, count: int, now: float, user_id: str | None) -> dict[int, Totals]:
        """Sum each of the last `count` periods of this length, by its start. Empty ones are included."""
        starts = [(int(now // seconds) - back) * seconds for back in reversed(range(count))]
        if seconds == DAY:
            days = await self._store.totals("day", first_day=day_of(starts[0]), user_id=user_id)
            totals = {int(day) * DAY: total for day, total in days.items()}
        else:
            totals = await self._store.totals_over_time(seconds, since=starts[0], user_id=user_id)
        return {start: totals.get(start, Totals()) for start in starts}

    async def totals_ever(self) -> list[tuple[str, str, int, Totals]]:
        return await self._store.totals_ever()

    async def _find(self, id: str) -> RunWithText | None:
        return await self._store.run(id) if id.isprintable() else None


def _searchable(found: RunWithText) -> str:
    run = found.run
    parts = [found.input, run.id, run.error_id, run.user_id, run.session_id, run.build, run.reason, run.cause]
    parts += [part for step in run.steps for part in (step.name, step.cause)]
    return "\n".join(str(part) for part in parts if part)


def _date(day: int) -> str:
    return datetime.fromtimestamp(day * DAY, UTC).date().isoformat()
