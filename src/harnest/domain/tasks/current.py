"""This process's running tasks, for `defer`, which authored code may call from anywhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from harnest.domain.errors import HarnestError
from harnest.domain.tasks.errors import TaskUnavailableError

if TYPE_CHECKING:
    from harnest.domain.tasks.service import Tasks

_running: "Tasks | None" = None


def running_tasks() -> "Tasks":
    if _running is None:
        raise TaskUnavailableError(
            "A task can be deferred only while its agent is running, and if it has a file in tasks/. "
            "In a unit test, call the task directly."
        )
    return _running


@contextmanager
def accepting(tasks: "Tasks") -> Iterator[None]:
    global _running
    if _running is not None:
        raise HarnestError("One process can run the tasks of only one agent at a time")
    _running = tasks
    try:
        yield
    finally:
        _running = None
