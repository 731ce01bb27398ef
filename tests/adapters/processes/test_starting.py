import asyncio

import pytest

from harnest.adapters.processes.local import LocalProcesses
from harnest.domain.common.processes import Command, ProgramNotFound
from support.commands import is_running
from support.waiting import eventually


async def run(command):
    async with LocalProcesses().start(command) as process:
        await process.wait()


def test_a_command_that_is_cancelled_as_it_starts_is_asked_to_stop_with_its_whole_group(tmp_path):
    line = "trap 'touch asked' TERM; sleep 20 & echo $! > pid; wait"

    async def cancel_at_start():
        running = asyncio.create_task(run(Command(line, tmp_path)))
        for _ in range(2):  # The command has begun, and asyncio has yet to connect its pipe.
            await asyncio.sleep(0)
        eventually(lambda: (tmp_path / "pid").read_text().strip())
        running.cancel()
        await running

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_at_start())

    assert (tmp_path / "asked").exists()
    assert eventually(lambda: not is_running((tmp_path / "pid").read_text().strip()))


def test_a_missing_program_is_named():
    with pytest.raises(ProgramNotFound, match="no-such-program was not found"):
        asyncio.run(run(Command(["no-such-program"])))
