"""Databases of each kind, and a way to write tests of them as coroutines."""

import asyncio
import functools
import time

from harnest.domain.conversation.databases import MemoryStore, PostgresStore, SqliteFile
from support.postgres import shared_postgres


def new_database(kind, folder):
    if kind == "postgres":
        return PostgresStore(shared_postgres().database())
    return SqliteFile(folder / "sessions.db") if kind == "sqlite" else MemoryStore()


def in_event_loop(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


async def eventually(condition, seconds=60):
    """The first true value of an async function."""
    deadline = time.monotonic() + seconds
    while not (value := await condition()):
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.01)
    return value
