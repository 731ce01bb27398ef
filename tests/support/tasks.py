"""For tests of background work."""

import asyncio

from harnest.domain.authoring.calling import call_inline

EVERY_SECOND = "* * * * * *"
"""Authors have five fields; the queue takes a sixth, which spares tests a minute's wait."""


async def until(condition):
    """The first true value of a plain or async function."""
    async with asyncio.timeout(120):
        while not (value := await call_inline(condition)):
            await asyncio.sleep(0.05)
    return value
