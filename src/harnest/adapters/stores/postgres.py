"""PostgreSQL through asyncpg. Concurrent commits share the server's own flush of its log."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache, lru_cache
from typing import Any

import asyncpg

from harnest.adapters.stores.engine import Dialect, Rows, Statement, T, Transaction, only_if
from harnest.adapters.stores.postgres_connections import Connector
from harnest.domain.authoring.stores import PostgresStore
from harnest.domain.common.postgres_url import read_postgres_url
from harnest.domain.conversation.errors import StoreOutage, StoreUnavailable

DIALECT = Dialect(
    now="CAST(extract(epoch FROM statement_timestamp()) AS DOUBLE PRECISION)",
    bytewise='"C"',
    items_of_3="json_array_elements_text($3)",
    clustered="",
    whole="floor",
    lock_rows="FOR NO KEY UPDATE",
    lock_name_1="SELECT pg_advisory_xact_lock(hashtextextended($1, 0))",
    lock_schema="SELECT pg_advisory_xact_lock(hashtext('harnest_schema'))",
    has_schema="""SELECT 1 FROM pg_tables
        WHERE tablename = 'harnest_schema' AND schemaname = ANY (current_schemas(false))""",
)
TIMEOUT_SECONDS = 15
"""For one read or transaction, the wait for a connection included."""
# A frozen replica must not keep its row locks, or its sessions could not be taken over.
BEGIN = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '{TIMEOUT_SECONDS}s'"""
FAILURES = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)
MAX_JOINED = 16
"""Statements in one. Each different join is prepared anew."""
LASTING_FAILURES = ("22", "23", "28", "3D", "42", "53100", "54")
"""The SQLSTATEs that waiting does not mend: bad data, a refused login or statement, and a full disk."""


@cache
def _translate(sql: str) -> str:
    return sql.format_map(DIALECT)


@lru_cache
def _joined(parts: tuple[tuple[str, int], ...]) -> str:
    """Make one statement of several, each given with its number of parameters, to save their round trips.

    It divides by zero, and so changes nothing, unless the first returns a row.
    """
    clauses, before = [], 0
    for number, (sql, parameters) in enumerate(parts):
        start, *pieces = re.split(r"\$(\d+)", sql)
        shifted = (f"${int(n) + before}{text}" for n, text in zip(pieces[::2], pieces[1::2], strict=True))
        clauses.append(f"part{number} AS ({start}{''.join(shifted)})")
        before += parameters
    # PostgreSQL runs the unread parts last to first, and rows must be locked in their usual order.
    return _translate(f"WITH {', '.join(reversed(clauses))} SELECT 1 / COUNT(*) FROM part0")


async def _nothing_to_reset(connection: asyncpg.Connection) -> None:
    """No statement here changes a connection's settings, and asyncpg's own reset costs a round trip."""


class PostgresEngine:
    def __init__(self, declared: PostgresStore) -> None:
        self._declared = declared
        self._pools: list[asyncpg.Pool] = []
        url = read_postgres_url(declared.dsn)
        self._connector = Connector(url)
        self.location = url.location

    async def open(self) -> None:
        self._pools.append(await self._pool(10, self._declared.pool_options or {}))
        # The thread that renews leases makes its own pool. Bad options for it should show at start-up.
        (await self._pool(1, self._declared.lease_pool_options or {})).terminate()

    async def _pool(self, size: int, options: Mapping[str, Any]) -> asyncpg.Pool:
        defaults = {"min_size": 0, "max_size": size, "reset": _nothing_to_reset, "connect": self._connector}
        try:
            return await asyncpg.create_pool(self._connector.dsn, **{**defaults, **options})
        except (*FAILURES, TypeError, ValueError) as error:  # The last two are for options it does not take.
            raise StoreUnavailable from error

    async def close(self) -> None:
        for pool in self._pools:
            pool.terminate()  # Every write has been answered, and a lost server would never say goodbye.

    async def read(self, sql: str, *values: Any) -> Rows:
        async with self._connection(self._pools[0]) as connection:
            rows: Rows = await connection.fetch(_translate(sql), *values)
            return rows

    write_one = read  # Outside a transaction a statement commits by itself, in one round trip.

    async def write_if(self, first: Statement, rest: Sequence[Statement]) -> bool:
        parts = [(sql, row) for sql, values, many in (first, *rest) for row in (values if many else [values])]
        if len(parts) > MAX_JOINED:
            return await self.write(only_if(first, rest))
        sql = _joined(tuple((sql, len(row)) for sql, row in parts))
        async with self._connection(self._pools[0]) as connection:
            with suppress(asyncpg.DivisionByZeroError):
                return bool(await connection.fetch(sql, *(value for _, row in parts for value in row)))
        return False

    @contextmanager
    def for_thread(self) -> Iterator[Callable[[str, Rows], None]]:
        pools: list[asyncpg.Pool] = []

        async def write(sql: str, rows: Rows) -> None:
            if not pools:
                pools.append(await self._pool(1, self._declared.lease_pool_options or {}))
            async with self._connection(pools[0]) as connection:
                await connection.executemany(_translate(sql), rows)

        with asyncio.Runner() as runner:
            try:
                yield lambda sql, rows: runner.run(write(sql, rows))
            finally:
                for pool in pools:
                    pool.terminate()

    async def write(self, transaction: Transaction[T], *, may_be_slow: bool = False) -> T:
        async with self._connection(self._pools[0], may_be_slow=may_be_slow) as connection:
            await connection.execute(BEGIN)
            try:
                result = await _run(connection, transaction)
            except Exception as error:
                if not isinstance(error, FAILURES):
                    await connection.execute("ROLLBACK")
                raise
            await connection.execute("COMMIT")
            return result

    @asynccontextmanager
    async def _connection(
        self, pool: asyncpg.Pool, *, may_be_slow: bool = False
    ) -> AsyncIterator[asyncpg.Connection]:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS) as limit, pool.acquire() as connection:
                if may_be_slow:
                    limit.reschedule(None)
                try:
                    yield connection
                except (*FAILURES, asyncio.CancelledError):
                    with suppress(asyncpg.InterfaceError):  # A lost connection has already left the pool.
                        connection.terminate()  # Rolls back, without waiting for a server that may be gone.
                    raise
        except FAILURES as error:
            is_lasting = (getattr(error, "sqlstate", None) or "").startswith(LASTING_FAILURES)
            raise (StoreUnavailable if is_lasting else StoreOutage) from error


async def _run(connection: asyncpg.Connection, transaction: Transaction[T]) -> T:
    rows: Any = None
    while True:
        try:
            sql, values, many = transaction.send(rows)
        except StopIteration as finished:
            return finished.value  # type: ignore[no-any-return]
        if many:
            rows = await connection.executemany(_translate(sql), values)
        else:
            rows = await connection.fetch(_translate(sql), *values)
