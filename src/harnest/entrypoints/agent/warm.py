"""A warm process: it imports a framework once, and each of its forks goes on as an agent process."""

from collections.abc import Sequence
from typing import NoReturn

from harnest.adapters.agent_process.warm.server import forked_for_a_command
from harnest.entrypoints.agent.child import answer
from harnest.entrypoints.agent.lifetime import prefer_own_programs, run_process
from harnest.entrypoints.agent.preloading import preload
from harnest.entrypoints.startup import deferred_imports, import_injector


def main(descriptor: int) -> NoReturn:
    """Fork for each command that connects to the listening socket with this descriptor."""

    def work() -> None:
        channel = forked_for_a_command(descriptor, _load)
        prefer_own_programs()  # The command has brought its own PATH.
        answer(channel)

    run_process(work)


def _load(parts: Sequence[str]) -> None:
    framework, *features = parts
    import_injector()
    preload(["commands"])
    with deferred_imports():
        preload([framework])
    preload(["turns", "tests", *features])
