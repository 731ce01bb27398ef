"""Starts a new interpreter on one of Harnest's entry points, with a socket to talk on."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harnest.domain.common.release import VERSION

UNSUITABLE = 78
"""The exit code of an interpreter that does not have this release of Harnest."""
# Run by whichever interpreter the user names, so it can assume nothing of it.
_BOOTSTRAP = """
import sys
sys.path[:] = {path}
try:
    from harnest.domain.common.release import VERSION
except ImportError:
    VERSION = None
if VERSION != {version!r}:
    sys.exit({unsuitable})
from {module} import main
main(int(sys.argv.pop()))
"""


def can_fork() -> bool:
    """Say whether a fork of this process can go on to run an agent.

    On macOS the system's libraries can crash in a fork, as when proxies are looked up (Python's bpo-33725).
    """
    return hasattr(os, "fork") and sys.platform != "darwin"


def spawn(
    python: Path, module: str, sockets: Sequence[int], *, path: list[str] | None = None, **options: Any
) -> subprocess.Popen[bytes]:
    """Call `module.main` with the first of the sockets, which all keep their numbers.

    `path` replaces the interpreter's own `sys.path`, and `options` go to `Popen`. The process starts with
    Ctrl-C held back, since Python would print a traceback for one that came while it starts.
    """
    paths = ascii(path) if path else "[path for path in sys.path if path]"
    program = _BOOTSTRAP.format(path=paths, version=VERSION, unsuitable=UNSUITABLE, module=module)
    with interrupts_held():
        return subprocess.Popen([python, "-c", program, str(sockets[0])], **_inheritance(sockets), **options)


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends. A process that starts in the block inherits that."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _inheritance(sockets: Sequence[int]) -> dict[str, Any]:
    if sys.platform == "win32":
        for handle in sockets:
            os.set_handle_inheritable(handle, True)
        return {"close_fds": False}
    return {"pass_fds": sockets}
