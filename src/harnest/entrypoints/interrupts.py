"""Makes Ctrl-C end one of Harnest's own processes without a traceback, wherever it lands.

A program calls `silence` before it imports anything else, so this module imports only what Python has
loaded already.
"""

import os
import sys

INTERRUPTED = 130
RETRY_SECONDS = 0.01

_received = False


def silence() -> None:
    """Deal quietly with an interrupt that nothing catches, or that lands where Python would drop it."""

    def on_uncaught(kind: type[BaseException], error: BaseException, traceback: object) -> None:
        if explains(error):
            os._exit(INTERRUPTED)
        sys.__excepthook__(kind, error, error.__traceback__)

    def on_dropped(report: "sys.UnraisableHookArgs") -> None:
        if issubclass(report.exc_type, KeyboardInterrupt):  # It landed in a finaliser or a callback.
            _interrupt_again()
        else:
            sys.__unraisablehook__(report)

    sys.excepthook, sys.unraisablehook = on_uncaught, on_dropped


def interrupt(number: int, frame: object) -> None:
    """Handle a signal as Python handles Ctrl-C, and remember it for `explains`."""
    global _received
    _received = True
    raise KeyboardInterrupt


def explains(error: BaseException | None) -> bool:
    """Whether Ctrl-C is the cause. A library that it lands in may raise an error of its own."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return _received or error is not None


def signal_self(number: int) -> None:
    """Have the main thread handle a signal, from any thread."""
    import signal

    if sys.platform == "win32":  # There, `kill` ends the process whatever the signal.
        signal.raise_signal(number)
    else:
        os.kill(os.getpid(), number)


def _interrupt_again() -> None:
    import _thread
    import signal
    import time

    def later() -> None:
        time.sleep(RETRY_SECONDS)
        signal_self(signal.SIGINT)

    _thread.start_new_thread(later, ())  # `threading` may be the module that is being imported.
