"""What the ledger reads from the store. It is written mostly in the transactions of journals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from harnest.domain.conversation.ledger.runs import Rating, Run, RunWithText
from harnest.domain.conversation.ledger.totals import Totals
from harnest.domain.runtime.journal.items import Item
from harnest.domain.runtime.journal.outcomes import Status

Grouping = Literal["user", "model", "day"]


@dataclass(frozen=True, slots=True, kw_only=True)
class RunFilter:
    """Which runs are wanted. None admits any."""

    user_id: str | None = None
    session_id: str | None = None
    status: Status | None = None
    rating: Rating | None = None
    since: float = 0
    with_errors: bool = False

    def admits(self, run: Run) -> bool:
        wanted = (self.user_id, self.session_id, self.status, self.rating)
        actual = (run.user_id, run.session_id, run.status, run.rating)
        pairs = zip(wanted, actual, strict=True)
        is_wanted = run.started_at >= self.since and all(want in (None, has) for want, has in pairs)
        return is_wanted and (run.has_errors or not self.with_errors)


class LedgerStore(Protocol):
    """The runs of turns that have ended, and totals that are kept up as turns go."""

    async def runs(self, wanted: RunFilter, *, limit: int) -> list[RunWithText]:
        """List runs, newest first, with those of open turns. Each has at most its first entry."""

    async def run(self, id: str) -> RunWithText | None:
        """Find a run by its id or its error's."""

    async def rate(self, user_id: str, id: str, rating: Rating | None) -> bool:
        """False unless the user has such a run, and it has ended."""

    async def add_calls(self, user_id: str, items: Sequence[Item]) -> None:
        """Add to the totals the model calls among these items, which no stored journal has."""

    async def totals(self, by: Grouping, *, first_day: int, user_id: str | None) -> dict[str, Totals]:
        """Sum one user's use, or everyone's. A day is named by its number, as `day_of` gives it."""

    async def spent(self, day: int, user_id: str) -> list[tuple[int, float]]:
        """Return a day's tokens and dollars: the user's, and then everyone's."""

    async def totals_over_time(self, seconds: int, *, since: float, user_id: str | None) -> dict[int, Totals]:
        """Sum the runs that began in each period of this length, by the period's start."""

    async def totals_ever(self) -> list[tuple[str, str, int, Totals]]:
        """Return everyone's totals, which never go down, by model, status and position in `DURATIONS`."""

    async def purge(self, before: float, *, limit: int) -> bool:
        """Delete up to `limit` runs that began before then, and users' totals. True if more remain."""
