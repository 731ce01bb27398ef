"""Talking to the person at the terminal, on standard error, while the event loop keeps running."""

import asyncio
import json
import re
import sys
from concurrent.futures import Future

from harnest.domain.turn.record import Wait
from harnest.entrypoints.agent.lifetime import in_background

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """A model's text must not move the cursor, least of all over an approval prompt."""
    return _CONTROLS.sub("", text)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


async def ask(prompt: str) -> str | None:
    """None at the end of input."""
    print(prompt, end="", file=sys.stderr, flush=True)
    typed: Future[str] = Future()
    typed.set_running_or_notify_cancel()
    in_background(lambda: typed.set_result(sys.stdin.readline()))  # an executor's thread would outlast Ctrl-C
    if line := await asyncio.wrap_future(typed):
        return line.removesuffix("\n")
    note("")
    return None


async def approves(wait: Wait) -> bool:
    note(f"[approval] {wait.message}\n  {wait.action} {json.dumps(wait.arguments, ensure_ascii=False)}")
    return (await ask("Approve? [y/N] ") or "").strip().lower() in ("y", "yes")
