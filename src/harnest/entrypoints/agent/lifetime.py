"""How a process that is an agent's alone starts and ends: quickly, and never after its parent."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from harnest.entrypoints import interrupts, startup

if TYPE_CHECKING:
    from harnest.domain.toolchain.agent_process.commands import AgentCommand

THREAD_SECONDS = 2
"""How long a finished command waits for threads that authored code left running."""
ORPHAN_SECONDS = 12

until_exit = ExitStack()
"""For what outlasts one command."""


def run_process(main: Callable[[], object]) -> NoReturn:
    """Run `main` as the whole of this process."""
    code = 1
    interrupts.silence()
    startup.pause_gc()
    startup.skip_teardown(lambda: code)
    prefer_own_programs()
    try:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if sys.platform != "win32":  # The tool holds Ctrl-C back while the interpreter starts.
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        with until_exit:
            main()
        code = 0
    except SystemExit as ended:
        code = ended.code if isinstance(ended.code, int) else int(ended.code is not None)
    except KeyboardInterrupt:
        code = interrupts.INTERRUPTED
    finally:
        _end_at_once_on_signals()
        in_background(lambda: _leave_after(THREAD_SECONDS, code))
    sys.exit(code)


def prefer_own_programs() -> None:
    """Put the environment's own programs, such as MCP servers, first on the PATH."""
    if sys.prefix != sys.base_prefix:
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])


@contextmanager
def nothing_to_clean_up() -> Iterator[None]:
    """Let a signal end the process at once. An import can swallow an exception, or print it."""
    previous = _end_at_once_on_signals()
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def import_framework_quickly(command: "AgentCommand", import_framework: Callable[[], object]) -> None:
    """Import a framework with the start-up tricks. It is `perform`'s `importer` in a process of our own."""
    # Servers forked for reloads would each pay for whatever was put off.
    with nothing_to_clean_up(), nullcontext() if command.name == "reload" else startup.deferred_imports():
        import_framework()
    startup.freeze_gc()


def stop_as_orphan() -> NoReturn:
    """Stop this process, from the thread that finds its parent gone."""
    interrupts.signal_self(signal.SIGTERM)
    _leave_after(ORPHAN_SECONDS, 1)


def in_background(work: Callable[[], object]) -> None:
    """Run `work` in a thread that does not keep the process alive."""
    threading.Thread(target=work, daemon=True).start()


def _end_at_once_on_signals() -> dict[int, Any]:
    """Returns the handlers that were replaced."""
    heeded = [each for each in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(each) != signal.SIG_IGN]
    return {
        each: signal.signal(each, lambda number, _: startup.exit_now(128 + number, flush=False))
        for each in heeded
    }


def _leave_after(seconds: float, code: int) -> NoReturn:
    time.sleep(seconds)
    startup.exit_now(code, flush=False)  # A stuck thread may hold a stream's lock.
