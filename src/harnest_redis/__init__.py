"""The Redis store, under its own import name. It is not built, and says so when it is called."""

from harnest.store import RedisStore

__all__ = ["RedisStore"]
