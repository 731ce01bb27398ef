"""Tricks that make a process start and end sooner, by changing the interpreter for everyone in it.

Only a process that is Harnest's own calls them: the agent's, and the `harnest` command's. A program that
embeds Harnest never does. Importing this module changes nothing.

The processor time that each saves, from `benchmarks/startup_tricks.py` (medians of 7 runs on 2 cores):

    trick                in 700 ms of an ADK agent's imports    in 170 ms of `harnest check`
    import_injector      54 ms                                  112 ms, where FastAPI is installed
    deferred_imports     132 ms
    pause_gc, freeze_gc  124 ms
    skip_teardown        14 ms
    collect_rarely                                              35 ms
"""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn


def import_injector() -> None:
    """Import dependency-injector without the frameworks that it would import only to support them."""
    with _hidden("fastapi", "pydantic_settings", "starlette", "werkzeug", "yaml"):
        import dependency_injector.containers  # noqa: F401


@contextmanager
def deferred_imports() -> Iterator[None]:
    """Import a framework without the many models and libraries that one agent never uses."""
    import pydantic

    defaults = pydantic.BaseModel.model_config
    version = tuple(map(int, pydantic.VERSION.split(".")[:2]))
    if version >= (2, 14):  # Before that, a late build is not thread-safe.
        defaults["defer_build"] = True
    try:
        # httpx loads rich for a command line of its own, if it can.
        with _hidden("rich"), _pillow_put_off():
            yield
    finally:
        defaults.pop("defer_build", None)


def pause_gc() -> None:
    """Stop the collector until `freeze_gc`, since importing a framework makes many objects and no garbage."""
    gc.disable()


def freeze_gc() -> None:
    """Resume the collector. What has been imported is there for good, so it need never look at that."""
    if not gc.isenabled():
        gc.freeze()
        gc.set_threshold(2_000)  # At the usual 700, the turns in flight are scanned too often.
        gc.enable()


def collect_rarely() -> None:
    """Spare a short command most collections, and the last one: its memory goes with the process."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def skip_teardown(exit_code: Callable[[], int]) -> None:
    """End the process after its exit handlers, without the interpreter's slow teardown.

    Call it before anything else registers a handler, since they run in reverse order.
    """
    atexit.register(lambda: exit_now(exit_code()))


def exit_now(code: int, *, flush: bool = True) -> NoReturn:
    """End the process at once, with no exit handlers."""
    for stream in (sys.stdout, sys.stderr) if flush else ():
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(code)


@contextmanager
def _pillow_put_off() -> Iterator[None]:
    """google-genai imports Pillow only to recognise its images, so it gets a class that does just that."""

    class IsImage(type):
        def __instancecheck__(cls, value: object) -> bool:
            return "PIL.Image" in sys.modules and issubclass(type(value), sys.modules["PIL.Image"].Image)

    class Later(ModuleType):
        def __getattr__(self, name: str) -> Any:
            if (real := import_module(self.__name__)) is self:
                raise AttributeError(name)
            return getattr(real, name)

    package, module = Later("PIL"), Later("PIL.Image")
    vars(package)["Image"], vars(module)["Image"] = module, IsImage("Image", (), {})
    stand_ins = {} if "PIL" in sys.modules else {"PIL": package, "PIL.Image": module}
    sys.modules.update(stand_ins)
    try:
        yield
    finally:
        for name in stand_ins:
            del sys.modules[name]


@contextmanager
def _hidden(*modules: str) -> Iterator[None]:
    """A None in sys.modules is Python's way to say "not installed"."""
    hidden = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
