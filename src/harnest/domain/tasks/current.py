"""This process's running tasks, for `defer`, which authored code may call from anywhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from harnest.domain.errors import HarnestError
from harnest.domain.tasks.errors import TaskUnavailableError

if TYPE_CHECKING:
    from harnest.domain.tasks.service import Tasks

_running: "Tasks | None" = None
_sparing = ContextVar("sparing_the_queue", default=False)


def running_tasks() -> "Tasks":
    if _sparing.get():
        raise TaskUnavailableError(
            "An eval in the Playground does not use the server's real queue. "
            "Stub this tool in the case, or run `harnest test --evals`."
        )
    if _running is None:
        raise TaskUnavailableError(
            "A task can be deferred only while its agent is running, and if it has a file in tasks/. "
            "In a unit test, call the task directly."
        )
    return _running


@contextmanager
def sparing_the_queue() -> Iterator[None]:
    """Turns that start inside the block cannot reach the tasks."""
    token = _sparing.set(True)
    try:
        yield
    finally:
        _sparing.reset(token)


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
