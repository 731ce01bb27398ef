"""The two programs of an image: the one that starts the agent, and its health check. Both import little."""

import os
import signal
import socket
import sys
from typing import NoReturn


def start(folder: str) -> NoReturn:
    """Run the artifact in `folder`."""
    if os.getpid() == 1:
        _fork_from_init()
    from harnest.entrypoints.agent.artifact import main

    main(folder)


def check_health(port: str) -> NoReturn:
    """Exit with 0 if the server on this port, which may be a `${NAME}`, is ready."""
    try:
        with socket.create_connection(("127.0.0.1", int(os.path.expandvars(port)))) as server:
            server.sendall(b"GET /readyz HTTP/1.0\r\nHost: localhost\r\n\r\n")
            status = server.makefile().readline().strip()
    except (OSError, ValueError) as error:
        sys.exit(f"port {port}: {error}")
    sys.exit(0 if " 200 " in status else f"port {port}: {status}")


def _fork_from_init() -> None:
    """Return in a child. A container's first process inherits every orphan, so it stays to wait for them."""
    awaited = {signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    if not (agent := os.fork()):
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        return
    while True:
        received = signal.sigwaitinfo(awaited)
        # A positive code is the kernel's: a terminal's Ctrl-C has reached the agent already.
        if received.si_signo != signal.SIGCHLD and received.si_code <= 0:
            os.kill(agent, received.si_signo)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == agent:
                code = os.waitstatus_to_exitcode(ended[1])
                os._exit(code if code >= 0 else 128 - code)
