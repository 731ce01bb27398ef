"""Durable tool calls are not built. Extensions that offer them import this name to load."""

__all__ = ["current_native_durable_call"]


def current_native_durable_call() -> None:
    """None: the caller is not inside a durable call, since `@tool(durable=True)` is refused."""
