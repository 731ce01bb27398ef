"""What the SQL store asks of a database driver.

A transaction is a generator that yields statements and is sent their rows. It does no I/O itself, so the
same code runs on SQLite's blocking driver and on PostgreSQL's asynchronous one.

Statements number their parameters `$1`, `$2` and so on. Each driver fills in the few `{words}` of `Dialect`.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, TypedDict, TypeVar

T = TypeVar("T")
Rows = Sequence[Sequence[Any]]


class Statement(NamedTuple):
    """SQL and its parameters."""

    sql: str
    values: Sequence[Any] = ()
    many: bool = False
    """Run it once for each row of `values`."""


Transaction = Generator[Statement, Rows, T]


class Dialect(TypedDict):
    """The pieces of SQL in which the databases differ."""

    now: str
    """The database's clock, in seconds: replicas' own clocks may disagree."""
    bytewise: str
    """The collation that orders text by code point."""
    items_of_3: str
    """A table of the texts in parameter 3, a JSON array, in a column named `value`."""
    clustered: str
    """Ends the definition of a table whose rows are best stored in the order of their key."""
    whole: str
    """The function that rounds a positive number down."""
    lock_rows: str
    """Ends a query whose rows must not change until the transaction is over."""
    lock_name_1: str
    """A statement that waits for every other transaction that has run it with the same parameter."""
    lock_schema: str
    """A statement that keeps two processes from migrating at once."""
    has_schema: str
    """A query with a row if the table harnest_schema exists."""


class Engine(Protocol):
    """A database driver. Failures are raised as `StoreUnavailable`, or `StoreOutage` if they may pass."""

    @property
    def location(self) -> str: ...

    async def open(self) -> None: ...

    async def close(self) -> None: ...

    async def read(self, sql: str, *values: Any) -> Rows: ...

    async def write(self, transaction: Transaction[T], *, may_be_slow: bool = False) -> T:
        """Run a transaction. An exception from it rolls it back. A migration `may_be_slow`."""

    async def write_one(self, sql: str, *values: Any) -> Rows:
        """Run one statement as a transaction of its own."""

    async def write_if(self, first: Statement, rest: Sequence[Statement]) -> bool:
        """Write `only_if(first, rest)`, perhaps as one statement, so none may rely on another's changes."""

    def for_thread(self) -> AbstractContextManager[Callable[[str, Rows], None]]:
        """Give a thread a blocking function that runs a statement for each row, on its own connection."""


def single(sql: str, *values: Any) -> Transaction[Rows]:
    return (yield Statement(sql, values))


def each(statements: Iterable[Statement]) -> Transaction[None]:
    for statement in statements:
        _ = yield statement


def only_if(first: Statement, rest: Iterable[Statement]) -> Transaction[bool]:
    """Run the rest only if the first returns a row, and say whether it did."""
    if has_row := bool((yield first)):
        yield from each(rest)
    return has_row


def for_rows(sql: str, rows: Rows) -> list[Statement]:
    """Return a statement that runs once for each row, or no statement if there are none."""
    return [Statement(sql, rows, many=True)] if rows else []


async def reading(engine: Engine, queries: Transaction[T]) -> T:
    """Run queries that change nothing, one after another, outside any transaction."""
    rows: Any = None
    try:
        while True:
            sql, values, _ = queries.send(rows)
            rows = await engine.read(sql, *values)
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]
