"""The PostgreSQL store, under its own import name."""

from harnest.store import PostgresStore

__all__ = ["PostgresStore"]
