"""Routes for Build with AI."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from litestar import get, post
from litestar.params import FromQuery, JSONBody
from litestar.response import Stream

from harnest.domain.progress import Progress, ProgressEvent, StepStarted
from harnest.domain.studio.assistant.drafting import Request
from harnest.domain.studio.assistant.service import Proposal
from harnest.entrypoints.studio.failures import explain
from harnest.entrypoints.studio.projects import Identified
from harnest.entrypoints.studio.requests import StudioRequest
from harnest.entrypoints.studio.streams import Lines, json_lines


@get("/assistant/model", sync_to_thread=True)
def chosen_model(request: StudioRequest, model: FromQuery[str] = "") -> Any:
    return request.studio.assistant().model(request.root, model)


@post("/assistant/propose")
async def propose(request: StudioRequest, data: JSONBody[Request]) -> Stream:
    """Each step as it starts, then the proposal or the failure. Leaving stops the model."""
    return json_lines(
        request, _news(partial(request.studio.assistant().propose, request.browser, request.root, data))
    )


async def _news(work: Callable[[Progress], Awaitable[Proposal]]) -> Lines:
    news: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

    def progress(event: ProgressEvent) -> None:
        if isinstance(event, StepStarted):
            news.put_nowait({"type": "step", "title": event.title})

    async def finish() -> None:
        try:
            news.put_nowait({"type": "proposal", "proposal": await work(progress)})
        except Exception as error:
            news.put_nowait({"type": "failure", **explain(error)[1]})

    working = asyncio.create_task(finish())
    try:
        while not (working.done() and news.empty()):
            yield await news.get()
    finally:
        working.cancel()


@post("/assistant/apply", sync_to_thread=True)
def apply(request: StudioRequest, data: JSONBody[Identified]) -> None:
    request.studio.assistant().apply(request.browser, data.id)


@post("/assistant/undo", sync_to_thread=True)
def undo(request: StudioRequest, data: JSONBody[Identified]) -> None:
    request.studio.assistant().undo(request.browser, data.id)


ROUTES = [chosen_model, propose, apply, undo]
