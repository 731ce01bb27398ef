"""The agent process as the tool starts it: it answers each request on its channel, until that closes."""

import os
import socket
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NoReturn

from harnest.adapters.agent_process.channel import Channel
from harnest.domain.common.errors import HarnestError
from harnest.domain.toolchain.agent_process.replies import reply_of
from harnest.entrypoints.agent.lifetime import (
    import_framework_quickly,
    in_background,
    nothing_to_clean_up,
    run_process,
    stop_as_orphan,
)
from harnest.entrypoints.startup import import_injector


def main(descriptor: int) -> NoReturn:
    """Answer the tool on the socket with this descriptor, as the whole of this process."""
    run_process(lambda: answer(descriptor))


def answer(descriptor: int) -> None:
    """Carry out the tool's requests for the agent in the working folder."""
    connection = socket.socket(fileno=descriptor)
    connection.set_inheritable(False)
    channel = Channel(connection)
    if hasattr(os, "register_at_fork"):  # or the tool would not notice our end while a forked copy lives
        os.register_at_fork(after_in_child=channel.close)
    root = Path.cwd()
    requests: SimpleQueue[Any] = SimpleQueue()
    working = threading.Event()

    def listen() -> None:
        while request := channel.receive():
            working.set()
            requests.put(request)
        requests.put(None)
        if working.is_set():
            stop_as_orphan()

    in_background(listen)
    while request := requests.get():
        reply = reply_of(partial(_perform, request, root))
        working.clear()
        with suppress(ConnectionError):
            channel.send(reply)


def _perform(request: dict[str, Any], root: Path) -> Any:
    try:
        with nothing_to_clean_up():
            import_injector()
            from harnest.domain.formats.plan import ApplicationPlan
            from harnest.domain.toolchain.agent_process.commands import parse_command
            from harnest.entrypoints.agent.commands import perform
    except ModuleNotFoundError as error:
        raise HarnestError(f"the agent's interpreter lacks {error.name}, which Harnest needs") from None
    command, plan = (
        parse_command(request["command"], request["fields"]),
        ApplicationPlan.model_validate(request["plan"]),
    )
    return perform(command, plan, root, importer=import_framework_quickly)
