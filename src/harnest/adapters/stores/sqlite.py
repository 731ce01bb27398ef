"""SQLite, in a file or in memory.

Statements take microseconds and run on the event loop: in a thread, each would wait for the interpreter's
lock. Only the commit, which waits for the disk, has a thread. Writes that come meanwhile share the next one.
"""

import asyncio
import os
import random
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from harnest.adapters.stores.engine import (
    Dialect,
    Rows,
    Statement,
    T,
    Transaction,
    each,
    for_rows,
    only_if,
    single,
)
from harnest.domain.conversation.errors import StoreOutage, StoreUnavailable

DIALECT = Dialect(
    now="((julianday('now') - 2440587.5) * 86400.0)",
    bytewise="BINARY",
    items_of_3="json_each($3)",
    clustered="WITHOUT ROWID",
    whole="whole",
    lock_rows="",  # A write transaction already excludes all others.
    lock_name_1="SELECT $1",
    lock_schema="SELECT 1",
    has_schema="SELECT 1 FROM sqlite_master WHERE name = 'harnest_schema'",
)
BUSY_SECONDS = 10
"""How long another process may keep the database locked."""


@cache
def _translate(sql: str) -> str:
    return sql.format_map(DIALECT).replace("$", "?")


@contextmanager
def _as_unavailable() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise (StoreOutage if _is_busy(error) else StoreUnavailable) from error


def _is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _connect(target: Path | str, *, timeout: float = 0) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < (3, 35):  # For RETURNING.
        raise sqlite3.NotSupportedError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and Harnest needs 3.35 or later"
        )
    connection = sqlite3.connect(target, timeout=timeout, isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA foreign_keys = ON")
    connection.create_function("whole", 1, int, deterministic=True)  # Not every build has `floor`.
    return connection


def _run(connection: sqlite3.Connection, transaction: Transaction[T]) -> T:
    """All or nothing, by itself or inside a batch."""
    connection.execute("SAVEPOINT one")
    rows: Any = None
    try:
        while True:
            sql, values, many = transaction.send(rows)
            execute = connection.executemany if many else connection.execute
            rows = execute(_translate(sql), values).fetchall()
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]
    except BaseException:
        if connection.in_transaction:  # A full disk ends the whole transaction by itself.
            connection.execute("ROLLBACK TO one")
        raise
    finally:
        if connection.in_transaction:
            connection.execute("RELEASE one")


class MemoryEngine:
    """A database that lasts as long as its process."""

    location = "memory (lost when the process ends)"

    def __init__(self) -> None:
        self._opened = ExitStack()

    async def open(self) -> None:
        with _as_unavailable():
            self._connection = self._opened.enter_context(closing(_connect(":memory:")))

    async def close(self) -> None:
        self._opened.close()

    async def read(self, sql: str, *values: Any) -> Rows:
        with _as_unavailable():
            return self._connection.execute(_translate(sql), values).fetchall()

    async def write(self, transaction: Transaction[T], *, may_be_slow: bool = False) -> T:
        with _as_unavailable():
            return _run(self._connection, transaction)

    async def write_one(self, sql: str, *values: Any) -> Rows:
        return await self.read(sql, *values)

    async def write_if(self, first: Statement, rest: Sequence[Statement]) -> bool:
        return await self.write(only_if(first, rest))

    @contextmanager
    def for_thread(self) -> Iterator[Callable[[str, Rows], None]]:
        yield lambda sql, rows: None  # It renews leases, and no other process can see these.


class SqliteEngine:
    """A database file, which several processes on one machine may share."""

    def __init__(self, path: Path) -> None:
        self.location = str(path)
        self._path = path
        self._queue: list[tuple[Transaction[Any], asyncio.Future[Any]]] = []
        self._flushing: asyncio.Task[None] | None = None
        self._opened = ExitStack()

    async def open(self) -> None:
        with _as_unavailable():
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Opening and closing a file that exists would drop this process's locks on it.
            with suppress(FileExistsError):
                self._path.touch(mode=0o600, exist_ok=False)
            self._identity = self._path.stat()
            self._writer = self._opened.enter_context(closing(_connect(self._path)))
            self._reader = self._opened.enter_context(closing(_connect(self._path, timeout=BUSY_SECONDS)))
            self._committer = self._opened.enter_context(ThreadPoolExecutor(1, "harnest-commit"))
            await self._when_unlocked("PRAGMA journal_mode = WAL")
            await self._when_unlocked("PRAGMA synchronous = FULL")

    async def close(self) -> None:
        if self._flushing:
            await self._flushing
        self._opened.close()

    async def read(self, sql: str, *values: Any) -> Rows:
        with _as_unavailable():
            self._check_file()
            return self._reader.execute(_translate(sql), values).fetchall()

    async def write(self, transaction: Transaction[T], *, may_be_slow: bool = False) -> T:
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.append((transaction, done))
        self._flushing = self._flushing or asyncio.create_task(self._flush())
        with _as_unavailable():
            return await done

    async def write_one(self, sql: str, *values: Any) -> Rows:
        return await self.write(single(sql, *values))

    async def write_if(self, first: Statement, rest: Sequence[Statement]) -> bool:
        return await self.write(only_if(first, rest))

    @contextmanager
    def for_thread(self) -> Iterator[Callable[[str, Rows], None]]:
        def write(sql: str, rows: Rows) -> None:
            with _as_unavailable():
                self._check_file()
                with closing(_connect(self._path, timeout=BUSY_SECONDS)) as connection:
                    _run(connection, each(for_rows(sql, rows)))

        yield write

    async def _flush(self) -> None:
        while self._queue:
            batch, self._queue = self._queue, []
            try:
                self._check_file()
                await self._when_unlocked("BEGIN IMMEDIATE")
                answers = [(done, self._attempt(work, done)) for work, done in batch if not done.cancelled()]
                await asyncio.get_running_loop().run_in_executor(self._committer, self._writer.commit)
            except (sqlite3.Error, OSError) as error:
                with suppress(sqlite3.Error):
                    self._writer.rollback()
                answers = [(done, partial(done.set_exception, error)) for _, done in batch]
            for done, answer in answers:
                if not done.cancelled():
                    answer()
        self._flushing = None

    def _attempt(self, transaction: Transaction[Any], done: asyncio.Future[Any]) -> Callable[[], None]:
        """Run one transaction of the batch. Returns how to answer it once the batch is committed."""
        try:
            return partial(done.set_result, _run(self._writer, transaction))
        except Exception as error:
            if not self._writer.in_transaction:
                raise
            return partial(done.set_exception, error)

    async def _when_unlocked(self, sql: str) -> None:
        """SQLite's own wait for another process would stall the event loop."""
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._writer.execute(sql).fetchall()
                return
            except sqlite3.OperationalError as error:
                if not _is_busy(error) or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(random.uniform(0.001, 0.005))

    def _check_file(self) -> None:
        """SQLite would go on writing to a deleted file, and every turn it acknowledged would be lost."""
        if not os.path.samestat(self._path.stat(), self._identity):
            raise OSError(f"{self._path} was replaced while the agent ran; restart the agent to use it")


def drop_deleted_bytes(path: Path) -> None:
    """Rewrite a database and empty its log, since both keep the bytes of deleted rows."""
    with _as_unavailable(), closing(_connect(path, timeout=BUSY_SECONDS)) as connection:
        connection.execute("VACUUM")
        is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        raise StoreOutage
