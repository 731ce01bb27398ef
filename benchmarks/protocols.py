"""What a turn costs through each protocol, beside the same turn through the neutral API.

    python benchmarks/protocols.py [adk] [langgraph]

One server on SQLite, 32 clients, a new session each turn, and a model that answers at once, so that nothing
hides a protocol's own cost.
"""

import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from agents import NAME, QUESTION, model_variables, write_agent
from load import Client, Turn, checked, compiled, harnest_server, harnest_turn
from measure import Row, medians, report
from model_server import ANSWER, model_server

TARGET = round(1 / 1.3, 2)
"""Of the neutral API's rate."""
SAMPLE_SECONDS = 1
MCP_VERSION = "2026-07-28"
MCP_ACCEPT = "application/json, text/event-stream"


def posting(path: str, body: Callable[[], object], headers: Mapping[str, str] = {}, *, whole: bool) -> Turn:
    """Only some replies hold the answer `whole`. In the others its last word is looked for."""

    async def turn(client: Client) -> bytes:
        reply = await client.call("POST", path, body(), headers)
        if whole or ANSWER.split()[-1].encode() not in reply:
            checked(reply)
        return reply

    return turn


def openai_turn(*, stream: bool) -> Turn:
    body = {"model": NAME, "messages": [{"role": "user", "content": QUESTION}], "stream": stream}
    return posting("/v1/chat/completions", lambda: body, whole=not stream)


def agui_turn(*, stream: bool) -> Turn:
    def body() -> object:
        message = {"id": "1", "role": "user", "content": QUESTION}
        return {"threadId": uuid.uuid4().hex, "runId": "1", "messages": [message], "state": {}}

    return posting("/agui", body, whole=False)


def a2a_turn(*, stream: bool) -> Turn:
    def body() -> dict:
        # A message whose id was seen before would only be replayed.
        message = {"messageId": uuid.uuid4().hex, "role": "ROLE_USER", "parts": [{"text": QUESTION}]}
        method = "SendStreamingMessage" if stream else "SendMessage"
        return {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}}

    return posting("/a2a", body, {"a2a-version": "1.0"}, whole=not stream)


def mcp_turn(*, stream: bool) -> Turn:
    meta = {
        "io.modelcontextprotocol/protocolVersion": MCP_VERSION,
        "io.modelcontextprotocol/clientCapabilities": {},
        **({"progressToken": 1} if stream else {}),
    }
    params = {"name": NAME, "arguments": {"message": QUESTION}, "_meta": meta}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {
        "accept": MCP_ACCEPT,
        "mcp-protocol-version": MCP_VERSION,
        "mcp-method": "tools/call",
        "mcp-name": NAME,
    }
    return posting("/mcp", lambda: body, headers, whole=True)


def older_mcp_turn(*, stream: bool) -> Turn:
    params = {
        "name": NAME,
        "arguments": {"message": QUESTION},
        "_meta": {"progressToken": 1} if stream else {},
    }
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return posting(
        "/mcp", lambda: body, {"accept": MCP_ACCEPT, "mcp-protocol-version": "2025-11-25"}, whole=True
    )


def compare(folder: Path, framework: str, variables: Mapping[str, str]) -> Iterator[Row]:
    config = (write_agent(folder / "project", framework) / "config.yaml").read_text()
    artifact = compiled(
        folder, framework, {"config.yaml": config + "server: {a2a: true, mcp: true, openai: true}"}
    )
    with harnest_server(artifact, variables) as server:
        for stream in (False, True):
            makers = {
                "neutral": harnest_turn,
                "OpenAI": openai_turn,
                "A2A": a2a_turn,
                "MCP": mcp_turn,
                "MCP 2025": older_mcp_turn,
            }
            if stream:
                makers["AG-UI"] = agui_turn
            turns = {name: make(stream=stream) for name, make in makers.items()}
            for turn in turns.values():
                server.rate(turn, turns=64)
            rates = medians(
                {name: partial(server.rate, turn, duration=SAMPLE_SECONDS) for name, turn in turns.items()}
            )
            neutral = rates.pop("neutral")
            for name, rate in rates.items():
                yield Row(
                    work=f"{name} on {framework}{', streamed' if stream else ''}",
                    unit="turns/s",
                    ours=rate,
                    peer="the neutral API",
                    theirs=neutral,
                    target=TARGET,
                    higher_is_better=True,
                )


def main() -> None:
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as scratch, model_server(delay=0) as base_url:
        for framework in sys.argv[1:] or ("adk", "langgraph"):
            rows += compare(Path(scratch) / framework, framework, model_variables(base_url))
    report("protocols", rows)


if __name__ == "__main__":
    main()
