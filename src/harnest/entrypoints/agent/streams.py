"""Keeps what authored code prints out of a command's results."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TextIO


@contextmanager
def results_only() -> Iterator[TextIO]:
    """Yield the real standard output, and send everything else that is printed to standard error."""
    results = sys.stdout
    with ExitStack() as stack:
        if results is sys.__stdout__:  # child processes and C libraries write to the descriptor itself
            saved = stack.enter_context(_diverted(sys.stdout, sys.stderr))
            results = stack.enter_context(
                os.fdopen(saved, "w", encoding="utf-8", errors="replace", closefd=False)
            )
        stack.enter_context(redirect_stdout(sys.stderr))
        yield results


@contextmanager
def silenced() -> Iterator[None]:
    """Discard everything that is printed."""
    with (
        Path(os.devnull).open("w", encoding="utf-8") as nowhere,
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
    ):
        yield


@contextmanager
def _diverted(stream: TextIO, target: TextIO) -> Iterator[int]:
    stream.flush()
    saved = os.dup(stream.fileno())
    os.dup2(target.fileno(), stream.fileno())
    try:
        yield saved
    finally:
        stream.flush()
        os.dup2(saved, stream.fileno())
        os.close(saved)
