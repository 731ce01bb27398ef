"""How a process that is an agent's alone starts and ends: quickly, and never after its parent."""

import atexit
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NoReturn

THREAD_SECONDS = 2
"""How long a finished command waits for threads that authored code left running."""
ORPHAN_SECONDS = 12

until_exit = ExitStack()
"""For what outlasts one command."""


def live(main: Callable[[], object]) -> NoReturn:
    """Run `main` as the whole of this process."""
    code = 1
    gc.disable()  # importing a framework makes many objects and no garbage; `settle` turns it on again
    # Registered first, it runs last: after others' exit handlers, and in place of a slow teardown.
    atexit.register(lambda: leave(code))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.prefix != sys.base_prefix:  # the environment's own programs, such as MCP servers, come first
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    try:
        with until_exit:
            main()
        code = 0
    except SystemExit as ended:
        code = ended.code if isinstance(ended.code, int) else int(ended.code is not None)
    except KeyboardInterrupt:
        code = 130
    finally:
        in_background(lambda: _leave_after(THREAD_SECONDS, code))
    sys.exit(code)


@contextmanager
def putting_off_work() -> Iterator[None]:
    """For importing a framework, which prepares far more than one agent uses."""
    import pydantic

    defaults = pydantic.BaseModel.model_config
    if tuple(map(int, pydantic.VERSION.split(".")[:2])) >= (
        2,
        14,
    ):  # before that, a late build is not thread-safe
        defaults["defer_build"] = True
    hide_rich = "rich" not in sys.modules  # httpx loads it for a command line of its own, if it can
    if hide_rich:
        sys.modules["rich"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        defaults.pop("defer_build", None)
        if hide_rich:
            del sys.modules["rich"]


def settle() -> None:
    """What has been imported is there for good, so the collector need never look at it."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


def leave(code: int) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(code)


def stop_as_orphan() -> NoReturn:
    """For the thread that finds the parent gone."""
    os.kill(os.getpid(), signal.SIGTERM)
    _leave_after(ORPHAN_SECONDS, 1)


def in_background(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()


def _leave_after(seconds: float, code: int) -> NoReturn:
    time.sleep(seconds)
    os._exit(code)
