"""Throughput beside Agno's AgentOS and Aegra, the fastest servers that a user might pick instead.

    python benchmarks/fastest_peers.py [agno] [aegra]

Each turn makes a new session, and only one server works at a time. Aegra needs uv to find Python 3.12.
"""

import sys
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

from agents import NAME, QUESTION, model_variables, peer_environment, write_agno_peer, write_langgraph_peer
from load import Client, Server, checked, compiled, harnest_server, harnest_turn
from measure import Row, report
from model_server import model_server
from serving import langgraph_turn, throughput

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.postgres import postgres_server

QUIET_UVICORN = ("--log-level", "error", "--no-access-log")


async def agno_turn(client: Client) -> bytes:
    form = urlencode({"message": QUESTION, "stream": "false", "session_id": uuid.uuid4().hex}).encode()
    headers = {"content-type": "application/x-www-form-urlencoded"}
    return checked(await client.call("POST", f"/agents/{NAME}/runs", form, headers))


def beside_agno(folder: Path, variables: dict[str, str]) -> Iterator[Row]:
    command = [peer_environment("agentos") / "uvicorn", "agent:app", *QUIET_UVICORN]
    artifact = compiled(folder, "adk")
    serve = [sys.executable, "-m", "harnest", "--python", sys.executable, "serve", folder / "project"]
    with Server(command, write_agno_peer(folder / "peer"), variables, "/health") as theirs:
        for work, target, ours in (
            ("ADK artifact, SQLite", 5, harnest_server(artifact, variables)),
            ("The same under `harnest serve`", 4, Server(serve, folder, variables, "/healthz")),
        ):
            with ours:
                yield throughput(work, "Agno AgentOS", target, (ours, harnest_turn()), (theirs, agno_turn))


def beside_aegra(folder: Path, variables: dict[str, str]) -> Iterator[Row]:
    command = [peer_environment("aegra", python="3.12") / "uvicorn", "aegra_api.main:app", *QUIET_UVICORN]
    with postgres_server(durable=True) as postgres:
        settings = {
            "AEGRA_CONFIG": "langgraph.json",
            "DATABASE_URL": f"postgresql://harnest@127.0.0.1:{postgres.port}/postgres",
            "LOG_LEVEL": "ERROR",
        }
        database = {"HARNEST_DATABASE_URL": postgres.database()}
        with (
            harnest_server(compiled(folder, "langgraph"), variables | database) as ours,
            Server(command, write_langgraph_peer(folder / "peer"), variables | settings, "/live") as theirs,
        ):
            contenders = (ours, harnest_turn()), (theirs, langgraph_turn)
            yield throughput("LangGraph artifact, PostgreSQL", "Aegra", 6, *contenders)


PARTS = {"agno": beside_agno, "aegra": beside_aegra}

if __name__ == "__main__":
    rows: list[Row] = []
    with model_server() as url:
        for part in sys.argv[1:] or PARTS:
            with tempfile.TemporaryDirectory() as scratch:
                rows += PARTS[part](Path(scratch), model_variables(url))
    report("fastest_peers", rows)
