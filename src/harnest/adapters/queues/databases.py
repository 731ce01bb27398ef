"""From a declared database to the engine that DBOS works on."""

import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sqlalchemy as sa
from filelock import FileLock

from harnest.domain.authoring.stores import Database, MemoryStore, PostgresStore
from harnest.domain.common.errors import HarnestError
from harnest.domain.common.postgres_url import PostgresUrl, read_postgres_url
from harnest.domain.conversation.tasks.layout import FILE, schema_beside

TIMEOUT_SECONDS = 15
MIGRATION_SECONDS = 300
IDLE_TIMEOUT = "idle_in_transaction_session_timeout"
POOL_SIZE = 10
SMALLEST_POOL = 3
"""DBOS keeps one connection for its leader's lock."""

# `pool_options` are asyncpg's keywords, and DBOS connects through libpq.
LIBPQ_NAMES = {"database": "dbname", "ssl": "sslmode"} | {
    name: name for name in ("host", "port", "user", "password", "passfile")
}
ASYNCPG_TUNING = {
    "command_timeout",
    "max_cacheable_statement_size",
    "max_cached_statement_lifetime",
    "max_inactive_connection_lifetime",
    "max_queries",
    "max_size",
    "min_size",
    "statement_cache_size",
    "timeout",
}


@dataclass(frozen=True)
class SystemDatabase:
    engine: sa.Engine
    location: str
    schema: str | None = None
    may_migrate: bool = True
    is_pooled: bool = False
    """Whether a pooler such as PgBouncer may give each transaction another server connection."""

    @contextmanager
    def migrating(self) -> Iterator[None]:
        """Let one process at a time start DBOS. Its own lock is a session's, which a pooler does not keep."""
        with ExitStack() as stack:
            if self.is_pooled and self.may_migrate:
                connection = stack.enter_context(self.engine.begin())
                connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('harnest_tasks'))")
                # This also drops the query's snapshot, which an index that is being built would wait for.
                connection.exec_driver_sql(f"SET LOCAL {IDLE_TIMEOUT} = '{MIGRATION_SECONDS}s'")
            yield


@contextmanager
def opened(database: Database) -> Iterator[SystemDatabase]:
    with ExitStack() as stack:
        if isinstance(database, PostgresStore):
            yield _postgres(database, stack)
        elif isinstance(database, MemoryStore):  # DBOS's threads cannot share an in-memory SQLite.
            folder = stack.enter_context(TemporaryDirectory(prefix="harnest-tasks-"))
            yield SystemDatabase(
                _sqlite(Path(folder, FILE), stack), "a temporary file, until this process ends"
            )
        else:
            path = database.path.absolute().with_name(FILE)
            yield SystemDatabase(_sqlite(path, stack), str(path))


def _sqlite(path: Path, stack: ExitStack) -> sa.Engine:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"isolation_level": "IMMEDIATE", "timeout": TIMEOUT_SECONDS},
        hide_parameters=True,
        pool_size=POOL_SIZE,
    )
    stack.callback(engine.dispose)

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")

    with FileLock(f"{path}.lock"):  # SQLite does not wait for its turn to change the journal mode.
        if not path.exists():
            path.touch(mode=0o600)
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    return engine


def _postgres(store: PostgresStore, stack: ExitStack) -> SystemDatabase:
    options, url = store.pool_options or {}, read_postgres_url(store.dsn)
    settings = _libpq_settings(url, options)
    engine = sa.create_engine(
        "postgresql+psycopg://",
        connect_args={"connect_timeout": TIMEOUT_SECONDS, **settings},
        hide_parameters=True,
        max_overflow=0,
        pool_pre_ping=True,
        pool_size=max(options.get("max_size", POOL_SIZE), SMALLEST_POOL),
        pool_timeout=TIMEOUT_SECONDS,
    )
    stack.callback(engine.dispose)

    with engine.connect() as connection:
        current, pid = connection.exec_driver_sql("SELECT current_schema(), pg_backend_pid()").one()
        driver: Any = connection.connection.driver_connection
        is_pooled = pid != driver.info.backend_pid  # A pooler greets its client with an id of its own making.
        connection.invalidate()  # It lacks the settings below.
    _prepare_connections(engine, is_pooled)
    return SystemDatabase(engine, url.location, schema_beside(current), store.setup_schema, is_pooled)


def _prepare_connections(engine: sa.Engine, is_pooled: bool) -> None:
    # A frozen replica must not keep its row locks, or its tasks could not be taken over.
    timeout = f"{IDLE_TIMEOUT} = '{TIMEOUT_SECONDS}s'"

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        if is_pooled:  # Nothing may outlast a transaction: no prepared statement, and no setting.
            connection.prepare_threshold = None
        else:
            connection.execute(f"SET {timeout}")
            connection.commit()

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        driver: Any = connection.connection.driver_connection
        if is_pooled and not driver.autocommit:
            connection.exec_driver_sql(f"SET LOCAL {timeout}")


def _libpq_settings(url: PostgresUrl, options: Mapping[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {**url.connection, "client_encoding": "UTF8"}
    for name, value in url.server_settings.items():
        escaped = re.sub(r"[\\\s]", r"\\\g<0>", value)
        settings["options"] = f"{settings.get('options', '')} -c {name}={escaped}".lstrip()
    for name, value in options.items():
        if name in LIBPQ_NAMES and type(value) in (str, int):
            settings[LIBPQ_NAMES[name]] = value
        elif name not in ASYNCPG_TUNING:
            raise HarnestError(
                f"Tasks cannot connect with pool_options[{name!r}]. Say it in the URL, "
                "or give tasks a PostgresTaskStore of their own."
            )
    return settings
