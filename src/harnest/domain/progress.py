"""What long work says about itself. The terminal, JSON output and Studio render the same events."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class StepStarted:
    title: str


@dataclass(frozen=True)
class StepEnded:
    title: str
    seconds: float
    succeeded: bool


@dataclass(frozen=True)
class Notice:
    text: str
    warning: bool = False


ProgressEvent = StepStarted | StepEnded | Notice
Progress = Callable[[ProgressEvent], None]


def silent(event: ProgressEvent) -> None:
    """Progress that nobody watches."""


@contextmanager
def step(progress: Progress, title: str) -> Iterator[None]:
    progress(StepStarted(title))
    started, succeeded = time.monotonic(), False
    try:
        yield
        succeeded = True
    finally:
        progress(StepEnded(title, time.monotonic() - started, succeeded))
