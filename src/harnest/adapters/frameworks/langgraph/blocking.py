"""Async work for LangChain's plain methods, which a graph may call from any thread."""

import asyncio
import contextvars
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def wait_for(work: Coroutine[Any, Any, Result], loop: asyncio.AbstractEventLoop | None = None) -> Result:
    """Run the work on `loop`, or on a loop of its own if there is none or the caller is blocking it."""
    try:
        blocked = asyncio.get_running_loop()
    except RuntimeError:
        blocked = None
    if loop and loop is not blocked:
        return asyncio.run_coroutine_threadsafe(work, loop).result()
    with ThreadPoolExecutor(1) as thread:
        context = contextvars.copy_context()
        return thread.submit(lambda: context.run(asyncio.run, work)).result()
