"""Replies as ASGI applications: JSON, errors, and the answer to a run, whole or streamed."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from litestar.exceptions import HTTPException
from litestar.types import ASGIApp, Receive, Scope, Send

from harnest.domain.authoring.auth import AuthenticationError
from harnest.domain.conversation.errors import Refusal, StoreUnavailable, Unavailable, log_failure
from harnest.domain.conversation.exchange import Response
from harnest.domain.conversation.run import Run
from harnest.entrypoints.server.bodies import InvalidQuery
from harnest.entrypoints.server.wire import Frames, Json, error_json, response_json

HEARTBEAT_SECONDS = 15
READER_GRACE_SECONDS = 30
"""How long past its run's deadline a slow reader may keep a stream open."""
PRIVATE = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
EVENT_STREAM = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"x-accel-buffering", b"no"),
    *PRIVATE,
]

encode = msgspec.json.Encoder().encode


def json_reply(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> ASGIApp:
    body = encode(content)
    head = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body)), *PRIVATE]
    head += [(name.lower().encode(), value.encode()) for name, value in (headers or {}).items()]

    async def reply(scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": status, "headers": head})
        await send({"type": "http.response.body", "body": body, "more_body": False})

    return reply


def as_refusal(error: Exception) -> Refusal:
    """What a remote caller may know of an exception. The rest goes to the log, under an error id."""
    if isinstance(error, StoreUnavailable) and error.error_id is None:
        return StoreUnavailable(error_id=log_failure("store.unavailable", error))
    if isinstance(error, Refusal):
        return error
    return Refusal("Internal server error", error_id=log_failure("request.failed", error))


def error_reply(error: Exception) -> ASGIApp:
    if isinstance(error, AuthenticationError):
        challenge = {"WWW-Authenticate": "Bearer"} if error.status_code == 401 else None
        return json_reply({"detail": error.detail}, error.status_code, challenge)
    if isinstance(error, HTTPException) and (error.status_code != 500 or type(error) is HTTPException):
        extra = {"errors": error.extra} if error.extra else {}
        return json_reply({"detail": error.detail, **extra}, error.status_code, error.headers)
    if isinstance(error, InvalidQuery):
        return json_reply({"detail": error.faults}, error.status)
    refusal = as_refusal(error)
    retry = {"Retry-After": "1"} if isinstance(refusal, Unavailable) else None
    return json_reply(error_json(refusal), refusal.status, retry)


@asynccontextmanager
async def until_disconnect(receive: Receive) -> AsyncIterator[asyncio.Timeout]:
    """Leave the block, quietly, when the caller goes away or the deadline that the block sets has passed."""

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        if not limit.expired():
            limit.reschedule(0)

    try:
        async with asyncio.timeout(None) as limit:
            watcher = asyncio.create_task(watch())
            try:
                yield limit
            finally:
                watcher.cancel()
    except TimeoutError:
        if not limit.expired():
            raise


def run_reply(
    start: Callable[[], Awaitable[Run]], render: Callable[[Response], Json] = response_json
) -> ASGIApp:
    """Refusals come as ordinary errors, before any stream opens."""

    async def reply(scope: Scope, receive: Receive, send: Send) -> None:
        async with until_disconnect(receive) as limit, await start() as run:
            if run.streaming:
                if limit.when() is None:  # Otherwise the caller has already gone.
                    limit.reschedule(run.deadline + READER_GRACE_SECONDS)
                await _stream(run, send)
            else:
                response = (await run.response()).raise_for_failure()
                await json_reply(render(response))(scope, receive, send)

    return reply


async def _stream(run: Run, send: Send) -> None:
    async def write(payloads: Iterable[Json], *, more: bool = True) -> None:
        body = b"".join(
            b"event: %s\ndata: %s\n\n" % (data["type"].encode(), encode(data)) for data in payloads
        )
        await send({"type": "http.response.body", "body": body or b": keep-alive\n\n", "more_body": more})

    frames = Frames(run.id, run.session_id)
    await send({"type": "http.response.start", "status": 200, "headers": EVENT_STREAM})
    await write([frames.frame("response.created", metadata=run.metadata)])
    try:
        async for events in run.batches(idle=HEARTBEAT_SECONDS):
            await write(frames.activity(events))
        await write(frames.ending(await run.response()), more=False)
    except (TypeError, ValueError) as error:  # An event that is not JSON: the stream still gets its ending.
        await write([frames.error(as_refusal(error))], more=False)
