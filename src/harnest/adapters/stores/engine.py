"""What the SQL store asks of a database driver.

A transaction is a generator that yields statements and is sent their rows. It does no I/O itself, so the
same code runs on SQLite's blocking driver and on PostgreSQL's asynchronous one.

Statements number their parameters `$1`, `$2` and so on. Each driver fills in the few `{words}` of `Dialect`.
"""

from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple, Protocol, TypedDict, TypeVar

T = TypeVar("T")
Rows = Sequence[Sequence[Any]]


class Statement(NamedTuple):
    sql: str
    values: Sequence[Any] = ()
    many: bool = False
    """Run it once for each row of `values`."""


Transaction = Generator[Statement, Rows, T]


class Dialect(TypedDict):
    now: str
    """The database's clock, in seconds: replicas' own clocks may disagree."""
    bytewise: str
    """The collation that orders text by code point."""
    items_of_3: str
    """A table of the texts in parameter 3, a JSON array, in a column named `value`."""
    lock_schema: str
    """A statement that keeps two processes from migrating at once."""
    has_schema: str
    """A query with a row if the table harnest_schema exists."""


class Engine(Protocol):
    """Failures of the database itself are raised as `StoreUnavailable`."""

    @property
    def location(self) -> str: ...

    async def open(self) -> None: ...

    async def close(self) -> None: ...

    async def read(self, sql: str, *values: Any) -> Rows: ...

    async def write(self, transaction: Transaction[T], *, urgent: bool = False) -> T:
        """An exception from the transaction rolls it back. An `urgent` one has its own connection."""


def single(sql: str, *values: Any) -> Transaction[Rows]:
    return (yield Statement(sql, values))


def each(statements: Iterable[Statement]) -> Transaction[None]:
    for statement in statements:
        _ = yield statement
