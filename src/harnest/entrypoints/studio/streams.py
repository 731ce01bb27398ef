"""Responses that go on: one JSON value a line, until the browser leaves or Studio stops."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from litestar.response import Stream
from litestar.serialization import encode_json
from pydantic import BaseModel

from harnest.entrypoints.studio.requests import StudioRequest

Lines = AsyncIterator[dict[str, Any]]


def json_lines(request: StudioRequest, *sources: Lines) -> Stream:
    """The sources' lines as they come. It ends with the first source that ends."""
    return Stream(
        _merged(sources, request.app.state.closing), media_type="application/x-ndjson", status_code=200
    )


async def _merged(sources: tuple[Lines, ...], closing: asyncio.Event) -> AsyncIterator[bytes]:
    waiting = {asyncio.ensure_future(anext(source, None)): source for source in sources}
    closed = asyncio.ensure_future(closing.wait())
    try:
        while not closed.done():
            await asyncio.wait([closed, *waiting], return_when=asyncio.FIRST_COMPLETED)
            for task in [task for task in waiting if task.done()]:
                source = waiting.pop(task)
                if (line := task.result()) is None:
                    return
                yield encode_json(line, BaseModel.model_dump) + b"\n"
                waiting[asyncio.ensure_future(anext(source, None))] = source
    finally:
        for unfinished in (closed, *waiting):
            unfinished.cancel()
