"""Durable waits on outside systems are not built. Extensions that offer them import this name to load."""

__all__ = ["ContinuationConflictError"]


class ContinuationConflictError(RuntimeError):
    """A durable wait was already settled another way."""
