import json
import os
import select
import socket
from typing import Any


class Channel:
    """JSON lines on a socket of their own, so that nothing an agent prints can corrupt them."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._unread = b""

    def send(self, message: Any) -> None:
        self._connection.sendall(json.dumps(message, default=os.fspath).encode() + b"\n")

    def receive(self) -> Any:
        """Wait for a message. It is None once the other side has gone."""
        while b"\n" not in self._unread:
            try:
                chunk = self._connection.recv(1 << 20)
            except OSError:
                return None
            if not chunk:
                return None
            self._unread += chunk
        line, _, self._unread = self._unread.partition(b"\n")
        return json.loads(line)

    def has_news(self, seconds: float | None) -> bool:
        """Wait up to that long for a message, or for the other side to go."""
        return b"\n" in self._unread or bool(select.select([self._connection], [], [], seconds)[0])

    def close(self) -> None:
        self._connection.close()
