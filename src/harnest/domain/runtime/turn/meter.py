"""Where an invocation's model calls are checked against the spending limits, and written down."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from harnest.domain.runtime.journal.items import ErrorRaised, ModelCalled, ModelRequested

MeteredItem = ModelRequested | ModelCalled | ErrorRaised


class SpendLimits(Protocol):
    """Both checks raise `SpendLimitReached` if the user, or the agent, may not call a model now."""

    async def check_spend(self) -> None: ...

    def check_known_spend(self) -> None:
        """Check without the store: by its last answer, and this invocation's own calls since."""


class Meter:
    """Serves one turn or task, whose code may call a model from any thread."""

    def __init__(
        self,
        limits: SpendLimits,
        write: Callable[[MeteredItem], None],
        streamed_text: Callable[[str], str] = lambda agent: "",
    ) -> None:
        self.limits = limits
        self.streamed_text = streamed_text
        """Gives what an agent's model has streamed of the reply that it has not finished."""
        self._write = write
        self._loop = asyncio.get_running_loop()

    async def check(self) -> None:
        if asyncio.get_running_loop() is self._loop:
            await self.limits.check_spend()
        else:  # The store's loop may be blocked until this call returns.
            self.limits.check_known_spend()

    def record(self, item: MeteredItem) -> None:
        if asyncio.get_running_loop() is self._loop:
            self._write(item)
        else:
            self._loop.call_soon_threadsafe(self._write, item)
