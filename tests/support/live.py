"""A client of the /live WebSocket."""

import json
from contextlib import contextmanager

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from support.served import PATIENCE


class Live:
    def __init__(self, socket):
        self.socket = socket

    def send(self, type, **fields):
        self.socket.send(json.dumps({"type": type, **fields}))

    def until(self, type):
        frames = [json.loads(self.socket.recv(PATIENCE))]
        return frames if frames[0]["type"] == type else frames + self.until(type)

    def close_code(self):
        with pytest.raises(ConnectionClosed) as closed:
            self.until("nothing")
        return closed.value.rcvd.code


@contextmanager
def opened(server, **options):
    with connect(
        f"ws://127.0.0.1:{server.port}/live", proxy=None, open_timeout=PATIENCE, **options
    ) as socket:
        yield Live(socket)
