"""An OpenAI-compatible model that costs next to nothing, so that a benchmark measures the agent server.

It answers a user's message with a call of `lookup_order`, and a tool's result with `ANSWER` in 50 chunks.
"""

import asyncio
import itertools
import json
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import httptools
import uvloop

WORDS = [f"word{number} " for number in range(49)] + ["done."]
ANSWER = "".join(WORDS)
ARGUMENTS = {"order_id": "A-1001"}
USAGE = {"prompt_tokens": 40, "completion_tokens": 50, "total_tokens": 90}
CALL = {
    "id": "call_NUMBER",
    "type": "function",
    "function": {"name": "lookup_order", "arguments": json.dumps(ARGUMENTS)},
}
STREAM_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"


def _completion(kind: str, *choices: dict, **more: object) -> bytes:
    head = {"id": "chatcmpl-NUMBER", "object": kind, "created": 1, "model": "bench"}
    return json.dumps({**head, "choices": [{"index": 0, **choice} for choice in choices], **more}).encode()


def _whole(message: dict, finish: str) -> bytes:
    choice = {"message": {"role": "assistant", **message}, "finish_reason": finish}
    body = _completion("chat.completion", choice, usage=USAGE)
    return b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (
        len(body),
        body,
    )


def _streamed(deltas: list[dict], finish: str) -> bytes:
    kind = "chat.completion.chunk"
    events = [_completion(kind, {"delta": {"role": "assistant", **d}, "finish_reason": None}) for d in deltas]
    events += [
        _completion(kind, {"delta": {}, "finish_reason": finish}),
        _completion(kind, usage=USAGE),
        b"[DONE]",
    ]
    frames = [b"data: %s\n\n" % event for event in events]
    return STREAM_HEAD + b"".join(b"%x\r\n%s\r\n" % (len(frame), frame) for frame in [*frames, b""])


# By whether the last message is a tool's result, and whether to stream.
REPLIES = {
    (False, False): _whole({"content": None, "tool_calls": [CALL]}, "tool_calls"),
    (False, True): _streamed([{"tool_calls": [{"index": 0, **CALL}]}], "tool_calls"),
    (True, False): _whole({"content": ANSWER}, "stop"),
    (True, True): _streamed([{"content": word} for word in WORDS], "stop"),
}
NUMBERS = itertools.count()


class Connection(asyncio.Protocol):
    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._parser = httptools.HttpRequestParser(self)
        self._chunks: list[bytes] = []

    def connection_made(self, transport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        body, self._chunks = b"".join(self._chunks), []
        answered = body.rfind(b'"tool_call_id"') > body.rfind(b'"user"')
        streamed = b'"stream":true' in body or b'"stream": true' in body
        reply = REPLIES[answered, streamed].replace(b"NUMBER", b"%06x" % (next(NUMBERS) % 16**6))
        if self._delay:
            asyncio.get_running_loop().call_later(self._delay, self._send, reply)
        else:
            self._send(reply)

    def _send(self, reply: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(reply)


@contextmanager
def model_server(delay: float = 0) -> Iterator[str]:
    """Serves from a process of its own, and gives the base URL. Each reply takes `delay` seconds."""
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        command = [sys.executable, __file__, str(listener.fileno()), str(delay)]
        with subprocess.Popen(command, pass_fds=[listener.fileno()], stdin=subprocess.PIPE):
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"


async def _serve(descriptor: int, delay: float) -> None:
    listener = socket.socket(fileno=descriptor)
    await asyncio.get_running_loop().create_server(lambda: Connection(delay), sock=listener, backlog=4096)
    await asyncio.to_thread(sys.stdin.read)  # Until the benchmark ends, however it ends.


if __name__ == "__main__":
    uvloop.run(_serve(int(sys.argv[1]), float(sys.argv[2])))
