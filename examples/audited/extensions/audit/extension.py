"""Keeps a trail of tool calls. Each invocation gets a view of its own session's part."""

import os
import sqlite3

from harnest import context
from harnest.extensions import Extension, ExtensionContext


class AuditContext(ExtensionContext):
    def __init__(self, extension_name: str, database: sqlite3.Connection) -> None:
        super().__init__(extension_name)
        self._database = database

    def record(self, tool: str) -> None:
        self._require_active()
        with self._database:
            self._database.execute(
                "INSERT INTO trail VALUES (?, ?, ?)", (context.user_id, context.session_id, tool)
            )

    def trail(self) -> list[str]:
        self._require_active()
        query = "SELECT tool FROM trail WHERE user = ? AND session = ? ORDER BY rowid"
        return [tool for (tool,) in self._database.execute(query, (context.user_id, context.session_id))]


class Audit(Extension[AuditContext]):
    _database: sqlite3.Connection | None = None

    async def start(self, start_context) -> None:
        self._database = sqlite3.connect(os.environ.get("AUDIT_DATABASE", ":memory:"))
        self._database.execute("CREATE TABLE IF NOT EXISTS trail (user, session, tool)")

    async def stop(self) -> None:
        if self._database:
            self._database.close()

    def create_context(self, base: ExtensionContext) -> AuditContext:
        return AuditContext(base.extension_name, self._database)


extension = Audit()
