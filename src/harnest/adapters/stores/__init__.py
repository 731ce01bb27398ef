"""The session stores. One body of SQL serves memory, SQLite and PostgreSQL; only the drivers differ."""
