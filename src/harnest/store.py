"""Stores for `@lifecycle.storage` factories. With no factory, sessions live in SQLite."""

from harnest.domain.conversation.databases import MemoryStore, PostgresStore, RedisStore

__all__ = ["MemoryStore", "PostgresStore", "RedisStore"]
