"""Routes for Build with AI."""

import asyncio
from typing import Any

from litestar import get, post
from litestar.response import Stream

from harnest.domain.progress import ProgressEvent, StepStarted
from harnest.domain.studio.assistant.drafting import Request
from harnest.entrypoints.studio.failures import explain
from harnest.entrypoints.studio.projects import Identified
from harnest.entrypoints.studio.requests import StudioRequest
from harnest.entrypoints.studio.streams import Lines, json_lines


@get("/assistant/model", sync_to_thread=True)
def chosen_model(request: StudioRequest, model: str = "") -> Any:
    return request.studio.assistant().model(request.root, model)


@post("/assistant/propose")
async def propose(request: StudioRequest, data: Request) -> Stream:
    """Each step as it starts, then the proposal or the failure. Leaving stops the model."""
    assistant, browser, root = request.studio.assistant(), request.browser, request.root
    news: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

    def progress(event: ProgressEvent) -> None:
        if isinstance(event, StepStarted):
            news.put_nowait({"type": "step", "title": event.title})

    async def steps() -> Lines:
        while True:
            yield await news.get()

    async def outcome() -> Lines:
        try:
            yield {"type": "proposal", "proposal": await assistant.propose(browser, root, data, progress)}
        except Exception as error:
            yield {"type": "failure", **explain(error)[1]}

    return json_lines(request, steps(), outcome())


@post("/assistant/apply", sync_to_thread=True)
def apply(request: StudioRequest, data: Identified) -> None:
    request.studio.assistant().apply(request.browser, data.id)


@post("/assistant/undo", sync_to_thread=True)
def undo(request: StudioRequest, data: Identified) -> None:
    request.studio.assistant().undo(request.browser, data.id)


ROUTES = [chosen_model, propose, apply, undo]
