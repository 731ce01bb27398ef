"""How much a user, or the whole agent, may use. The counts are in the store, so all replicas share them."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from harnest.domain.conversation.errors import LimitReached
from harnest.domain.conversation.ledger.ports import LedgerStore
from harnest.domain.conversation.ledger.totals import day_of
from harnest.domain.runtime.journal.items import Item, ModelCalled

RATE_SECONDS = 60
FRESH_SECONDS = 0.5
"""For how long the check of a turn's arrival also serves for its first model call."""


@dataclass(frozen=True, slots=True)
class TurnQuota:
    """How many turns one user may start. The store checks it in the transaction that accepts a turn."""

    per_minute: int | None = None
    concurrent: int | None = None

    def too_many_at_once(self) -> LimitReached:
        return LimitReached(f"The limit on your turns that run at once is {self.concurrent}", seconds=1)

    def too_fast(self, seconds_left: float) -> LimitReached:
        return LimitReached(f"The limit on your turns in a minute is {self.per_minute}", seconds=seconds_left)


@dataclass(frozen=True, slots=True)
class DailyCap:
    """What may be spent in a day, in UTC. The call that crosses it finishes, and the next is refused."""

    tokens: int | None = None
    usd: float | None = None

    def __bool__(self) -> bool:
        return self.tokens is not None or self.usd is not None


class Spending:
    """What one user, and the whole agent, have spent today, as far as this turn or task knows."""

    def __init__(self, ledger: LedgerStore, user_id: str, per_user: DailyCap, per_agent: DailyCap) -> None:
        self.is_limited = bool(per_user or per_agent)
        self.is_known = False
        self._ledger = ledger
        self._user_id = user_id
        self._caps = ((per_user, "Your"), (per_agent, "The agent's"))
        self._spent = [(0, 0.0), (0, 0.0)]

    async def read(self) -> None:
        if self.is_limited:
            self._spent = await self._ledger.spent(day_of(time.time()), self._user_id)
            self.is_known = True

    def reached_cap(self, since: Iterable[Item] = ()) -> str | None:
        """Say which cap leaves nothing to spend, counting the calls since the ledger was read."""
        calls = [item for item in since if isinstance(item, ModelCalled)]
        more_tokens = sum(call.usage.total_tokens for call in calls if call.usage)
        more_usd = sum(call.cost_usd or 0 for call in calls)
        for (cap, owner), (tokens, usd) in zip(self._caps, self._spent, strict=True):
            if cap.tokens is not None and tokens + more_tokens >= cap.tokens:
                return f"{owner} daily limit on tokens has been reached"
            if cap.usd is not None and usd + more_usd >= cap.usd:
                return f"{owner} daily limit on cost has been reached"
        return None
