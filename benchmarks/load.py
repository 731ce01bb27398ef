"""Servers under test, and a client that costs little beside them. Everything stays on loopback."""

import asyncio
import json
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

import httptools
import uvloop

from agents import QUESTION, write_agent
from measure import ENVIRONMENT, seconds
from model_server import ANSWER

CLIENTS = 32


class Client:
    """One keep-alive connection."""

    def __init__(self, port: int) -> None:
        self._port = port

    async def __aenter__(self) -> "Client":
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._writer.close()

    async def call(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] = {}
    ) -> bytes:
        """Send `body` as JSON, unless it is bytes."""
        content = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"host": "localhost", "content-type": "application/json", **headers}
        head = f"{method} {path} HTTP/1.1\r\n"
        head += "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._writer.write(f"{head}content-length: {len(content)}\r\n\r\n".encode() + content)
        parser = httptools.HttpResponseParser(self)
        self._chunks: list[bytes] = []
        self._complete = False
        while not self._complete:
            data = await self._reader.read(2**18)
            if not data:
                raise ConnectionResetError
            parser.feed_data(data)
        reply = b"".join(self._chunks)
        if parser.get_status_code() >= 300:
            raise RuntimeError(f"{method} {path} answered {parser.get_status_code()}: {reply[:500]!r}")
        return reply

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        self._complete = True


Turn = Callable[[Client], Awaitable[object]]


def checked(reply: bytes) -> bytes:
    """Only a turn that gave the whole answer counts, and the model gives it only after the tool's result."""
    if ANSWER.encode() not in reply:
        raise RuntimeError(f"The turn gave no answer: {reply[-500:]!r}")
    return reply


def harnest_turn(*, stream: bool = False, session: str | None = None) -> Turn:
    async def turn(client: Client) -> bytes:
        request = {"input": QUESTION, "stream": stream, "sessionId": session}
        return checked(await client.call("POST", "/responses", request))

    return turn


class Server:
    """A server's process. Its command takes `--port`."""

    def __init__(
        self, command: Sequence[str | Path], folder: Path, variables: Mapping[str, str], probe: str
    ) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._command = [*command, "--port", str(self.port)]
        self._folder = folder
        self._variables = ENVIRONMENT | dict(variables)
        self._probe = probe
        self._log = folder / f"{self.port}.log"

    def __enter__(self) -> "Server":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                self._command, cwd=self._folder, env=self._variables, stdout=log, stderr=log
            )
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.call("GET", self._probe)
                return
            except OSError:
                time.sleep(0.02)
        self.kill()
        raise RuntimeError(f"{self._command} did not start:\n{self._log.read_text()}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def call(self, method: str, path: str, body: object = None, headers: Mapping[str, str] = {}) -> bytes:
        async def once() -> bytes:
            async with Client(self.port) as client:
                return await client.call(method, path, body, headers)

        return uvloop.run(once())

    def rate(
        self, turn: Turn, *, turns: int = sys.maxsize, duration: float = 600, clients: int = CLIENTS
    ) -> float:
        """Turns per second. Clients begin new turns until there have been enough, or the time is up."""
        begun = 0

        async def keep_asking() -> None:
            nonlocal begun
            async with Client(self.port) as client:
                while begun < turns and time.perf_counter() - started < duration:
                    begun += 1
                    await turn(client)

        async def together() -> None:
            await asyncio.gather(*(keep_asking() for _ in range(clients)))

        started = time.perf_counter()
        uvloop.run(together())
        return begun / (time.perf_counter() - started)

    def megabytes(self) -> float:
        """Resident memory."""
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.process.pid)])) / 1024


def compiled(folder: Path, framework: str, files: Mapping[str, str] | None = None) -> Path:
    """The sample agent's artifact."""
    project, artifact = write_agent(folder / "project", framework, files), folder / "artifact"
    seconds([sys.executable, "-m", "harnest", "--python", sys.executable, "compile", project, "-o", artifact])
    return artifact


def harnest_server(artifact: Path, variables: Mapping[str, str], *options: str) -> Server:
    state = {"HARNEST_STATE_DIR": str(artifact.parent / uuid.uuid4().hex)}
    command = [sys.executable, "-I", artifact / "__main__.py", "serve", *options]
    return Server(command, artifact.parent, state | dict(variables), "/healthz")
