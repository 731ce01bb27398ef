"""The tables, as the list of migrations that builds them. A released migration never changes."""

from collections.abc import Callable

from harnest.adapters.stores import memories
from harnest.adapters.stores.admissions import ADMISSIONS_TABLE
from harnest.adapters.stores.approvals import APPROVAL_TABLES
from harnest.adapters.stores.engine import Statement, Transaction, single
from harnest.adapters.stores.ledger_writes import LEDGER_TABLES
from harnest.adapters.stores.migration_2 import framework_state_to_rows, turns_to_journals
from harnest.adapters.stores.migration_2_files import inline_files_to_rows
from harnest.domain.common.errors import HarnestError

MIGRATIONS: list[list[str | Callable[[], Transaction[None]]]] = [
    [
        """CREATE TABLE harnest_sessions (
            key TEXT PRIMARY KEY,
            app TEXT NOT NULL,
            user_id TEXT NOT NULL,
            id TEXT COLLATE {bytewise} NOT NULL,
            created_at DOUBLE PRECISION NOT NULL,
            updated_at DOUBLE PRECISION NOT NULL,
            length BIGINT NOT NULL,
            fence BIGINT NOT NULL,
            holder TEXT,
            lease_until DOUBLE PRECISION,
            cancel TEXT,
            state TEXT NOT NULL,
            UNIQUE (app, user_id, id)
        )""",
        "CREATE INDEX harnest_sessions_held ON harnest_sessions (app, lease_until) WHERE holder IS NOT NULL",
        "CREATE INDEX harnest_sessions_used ON harnest_sessions (app, updated_at)",
        "CREATE INDEX harnest_sessions_temporary ON harnest_sessions (app, updated_at)"
        " WHERE substr(id, 1, 6) = '_chat_'",
        """CREATE TABLE harnest_entries (
            session TEXT NOT NULL REFERENCES harnest_sessions ON DELETE CASCADE,
            position BIGINT NOT NULL,
            entry TEXT NOT NULL,
            PRIMARY KEY (session, position)
        )""",
        """CREATE TABLE harnest_turns (
            app TEXT NOT NULL,
            id TEXT NOT NULL,
            user_id TEXT NOT NULL,
            session TEXT NOT NULL REFERENCES harnest_sessions ON DELETE CASCADE,
            ended_at DOUBLE PRECISION,
            turn TEXT NOT NULL,
            PRIMARY KEY (app, id)
        )""",
        "CREATE INDEX harnest_turns_of_session ON harnest_turns (session, ended_at)",
        "CREATE INDEX harnest_turns_ended ON harnest_turns (app, ended_at) WHERE ended_at IS NOT NULL",
        """CREATE TABLE harnest_waits (
            app TEXT NOT NULL,
            id TEXT NOT NULL,
            turn_id TEXT NOT NULL,
            outcome TEXT NOT NULL,
            expires_at DOUBLE PRECISION NOT NULL,
            settled_at DOUBLE PRECISION,
            PRIMARY KEY (app, id),
            FOREIGN KEY (app, turn_id) REFERENCES harnest_turns ON DELETE CASCADE
        )""",
        "CREATE INDEX harnest_waits_of_turn ON harnest_waits (app, turn_id)",
        "CREATE INDEX harnest_waits_due ON harnest_waits (app, expires_at) WHERE outcome = 'pending'",
        """CREATE TABLE harnest_shared_state (
            app TEXT NOT NULL,
            user_id TEXT NOT NULL,
            key TEXT NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (app, user_id, key)
        )""",
    ],
    [
        # A process of the earlier release now fails at every write of a turn, and so can spoil nothing.
        "ALTER TABLE harnest_turns RENAME COLUMN turn TO header",
        "ALTER TABLE harnest_turns ADD input TEXT",
        "ALTER TABLE harnest_turns ADD caller TEXT",
        "ALTER TABLE harnest_turns ADD queued_until DOUBLE PRECISION",
        "CREATE INDEX harnest_turns_queued ON harnest_turns (app, queued_until)"
        " WHERE queued_until IS NOT NULL",
        """CREATE TABLE harnest_journal (
            app TEXT NOT NULL,
            turn_id TEXT NOT NULL,
            position BIGINT NOT NULL,
            fence BIGINT NOT NULL,
            items TEXT NOT NULL,
            PRIMARY KEY (app, turn_id, position),
            FOREIGN KEY (app, turn_id) REFERENCES harnest_turns ON DELETE CASCADE
        )""",
        """CREATE TABLE harnest_framework_state (
            session TEXT NOT NULL REFERENCES harnest_sessions ON DELETE CASCADE,
            owner TEXT NOT NULL,
            key TEXT NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (session, owner, key)
        )""",
        # Apart from the sessions, whose rows a blocked event loop may have locked.
        "CREATE TABLE harnest_renewals (name TEXT PRIMARY KEY, until DOUBLE PRECISION NOT NULL)",
        # A row has no turn if its job ended before any tool waited for it.
        """CREATE TABLE harnest_continuations (
            app TEXT NOT NULL,
            id TEXT COLLATE {bytewise} NOT NULL,
            provider TEXT NOT NULL,
            external_id TEXT NOT NULL,
            created_at DOUBLE PRECISION NOT NULL,
            turn_id TEXT,
            step TEXT,
            capability TEXT,
            schema_id TEXT,
            ending TEXT,
            PRIMARY KEY (app, id),
            FOREIGN KEY (app, turn_id) REFERENCES harnest_turns ON DELETE CASCADE
        )""",
        "CREATE INDEX harnest_continuations_of_turn ON harnest_continuations (app, turn_id)",
        "CREATE INDEX harnest_continuations_pending ON harnest_continuations (app, provider, id)"
        " WHERE ending IS NULL",
        *APPROVAL_TABLES,
        "CREATE TABLE harnest_agents (name TEXT PRIMARY KEY, id TEXT NOT NULL)",
        "ALTER TABLE harnest_schema ADD restored INTEGER NOT NULL DEFAULT 0",
        """CREATE TABLE harnest_files (
            key TEXT PRIMARY KEY,
            app TEXT NOT NULL,
            user_id TEXT NOT NULL,
            session_id TEXT NOT NULL,
            session TEXT REFERENCES harnest_sessions ON DELETE SET NULL,
            store TEXT NOT NULL,
            id TEXT NOT NULL,
            created_at DOUBLE PRECISION NOT NULL,
            expires_at DOUBLE PRECISION,
            pending_until DOUBLE PRECISION NOT NULL,
            size_bytes BIGINT NOT NULL,
            about TEXT NOT NULL
        )""",
        "CREATE INDEX harnest_files_named ON harnest_files (app, user_id, session_id, id)",
        "CREATE INDEX harnest_files_of_session ON harnest_files (session, app)",
        "CREATE INDEX harnest_files_due ON harnest_files (app, expires_at) WHERE expires_at IS NOT NULL",
        """CREATE TABLE harnest_file_chunks (
            file TEXT NOT NULL REFERENCES harnest_files ON DELETE CASCADE,
            start BIGINT NOT NULL,
            data BYTEA NOT NULL,
            PRIMARY KEY (file, start)
        )""",
        inline_files_to_rows,
        *LEDGER_TABLES,
        ADMISSIONS_TABLE,
        *memories.TABLES,
        turns_to_journals,
        framework_state_to_rows,
    ],
]


def migrate(location: str, *, may_change: bool) -> Transaction[None]:
    """Bring the schema and its data up to date, in one transaction."""
    latest = len(MIGRATIONS)
    yield Statement("{lock_schema}")
    exists = yield Statement("{has_schema}")
    version = (yield Statement("SELECT version FROM harnest_schema"))[0][0] if exists else 0
    if version == latest:
        return
    if version > latest:
        raise HarnestError(
            f"{location} has schema version {version}, from a newer Harnest; this one knows up to {latest}.\n"
            "  Nothing was changed. Upgrade Harnest, or use another database."
        )
    if not may_change:
        raise HarnestError(
            f"{location} has schema version {version}, and this release needs {latest}.\n"
            "  Start the agent once with setup_schema=True, as a role that may create tables."
        )
    if not exists:
        yield Statement("CREATE TABLE harnest_schema (version INTEGER NOT NULL)")
        yield Statement("INSERT INTO harnest_schema VALUES (0)")
    for migration in MIGRATIONS[version:]:
        for step in migration:
            yield from single(step) if isinstance(step, str) else step()
    yield Statement("UPDATE harnest_schema SET version = $1", [latest])
