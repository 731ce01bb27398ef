"""The model calls that a task's own code makes. They have no run, but count in the totals and the limits."""

from harnest.domain.common.logs import get_logger
from harnest.domain.conversation.errors import StoreUnavailable
from harnest.domain.conversation.ledger.ports import LedgerStore
from harnest.domain.conversation.limits import Limits
from harnest.domain.conversation.quotas import Spending
from harnest.domain.runtime.turn.errors import SpendLimitReached
from harnest.domain.runtime.turn.meter import Meter, MeteredItem


class TaskSpending:
    """Holds one attempt's calls until the next check, or the attempt's end, adds them to the ledger."""

    def __init__(self, ledger: LedgerStore, limits: Limits, user_id: str) -> None:
        self._ledger = ledger
        self._user_id = user_id
        self._spending = Spending(ledger, user_id, limits.user_cap, limits.agent_cap)
        self._unsaved: list[MeteredItem] = []

    async def __aenter__(self) -> Meter:
        await self._spending.read()
        return Meter(self, self._unsaved.append)

    async def __aexit__(self, *error: object) -> None:
        try:
            await self._save()
        except StoreUnavailable as outage:  # The work is done, and failing would have it done again.
            get_logger("tasks").warning("task.usage_not_stored", exc_info=outage)

    async def check_spend(self) -> None:
        await self._save()
        await self._spending.read()
        self.check_known_spend()

    def check_known_spend(self) -> None:
        if cap := self._spending.reached_cap(self._unsaved):
            raise SpendLimitReached(cap)

    async def _save(self) -> None:
        items, self._unsaved[:] = self._unsaved[:], []
        await self._ledger.add_calls(self._user_id, items)
