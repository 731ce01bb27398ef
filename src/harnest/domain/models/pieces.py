"""A model's reply as an iterator, which is how frameworks stream."""

import asyncio
from collections.abc import AsyncIterator

from harnest.domain.models.messages import ModelReply, ModelRequest
from harnest.domain.models.ports import Model


async def pieces(model: Model, request: ModelRequest) -> AsyncIterator[str | ModelReply]:
    """The text as it comes, then the whole reply."""
    queue: asyncio.Queue[str | None] = asyncio.Queue()
    completing = asyncio.create_task(model.complete(request, queue.put_nowait))
    completing.add_done_callback(lambda _: queue.put_nowait(None))
    try:
        while (text := await queue.get()) is not None:
            yield text
        yield await completing
    finally:
        completing.cancel()
