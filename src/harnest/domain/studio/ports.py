from typing import Protocol


class Loopback(Protocol):
    """This machine's own network, on which previews listen."""

    def free_port(self) -> int: ...

    async def is_healthy(self, url: str) -> bool:
        """Whether a GET of it succeeds just now."""
