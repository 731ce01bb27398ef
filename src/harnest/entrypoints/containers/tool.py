from harnest.entrypoints.containers import providers
from harnest.entrypoints.containers.base import BaseContainer


class ToolContainer(BaseContainer):
    """The tool process: the command line and Studio. It never imports an agent's code or a framework."""

    python: providers.Object[str | None] = providers.Object(None)
    """An interpreter to use in place of managed environments."""
