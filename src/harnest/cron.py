"""Schedules, for `cron/<name>.py`: a `@cron` function, or a `Cron` that names a task."""

from typing import NoReturn

from harnest.domain.tasks.declarations import Cron, cron
from harnest.domain.tasks.timetable import PER_USER_SCHEDULES

__all__ = ["Cron", "cron"]


def __getattr__(name: str) -> NoReturn:
    if name in ("create", "get", "list", "update", "pause", "resume", "cancel", "delete"):
        raise AttributeError(f"cron.{name}: {PER_USER_SCHEDULES}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
