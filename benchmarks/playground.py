"""What the Playground costs `harnest serve`: the same agent with it on and off."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from json import dumps
from pathlib import Path

from agents import QUESTION, model_variables, write_agent
from measure import ENVIRONMENT, Row, medians, report
from model_server import model_server

TURNS = 50
SWITCH = {"on": "true", "off": "false"}


@contextmanager
def served(project: Path, variables: dict[str, str]) -> Iterator[HTTPConnection]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "harnest",
        "--python",
        sys.executable,
        "serve",
        project,
        f"--port={port}",
    ]
    with subprocess.Popen(command, env=ENVIRONMENT | variables, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionError):
                    connection = HTTPConnection("127.0.0.1", port)
                    connection.request("GET", "/healthz")
                    connection.getresponse().read()
                    break
                time.sleep(0.005)
            else:
                raise RuntimeError(f"{command} did not start")
            yield connection
        finally:
            process.terminate()


def start_up(project: Path, variables: dict[str, str]) -> float:
    started = time.perf_counter()
    with served(project, variables):
        return time.perf_counter() - started


def turn_milliseconds(connection: HTTPConnection) -> float:
    started = time.perf_counter()
    for _ in range(TURNS):
        connection.request(
            "POST", "/responses", dumps({"input": QUESTION}), {"Content-Type": "application/json"}
        )
        if b'"completed"' not in (reply := connection.getresponse().read()):
            raise RuntimeError(reply)
    return (time.perf_counter() - started) / TURNS * 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, model_server(delay=0) as url, ExitStack() as servers:
        projects, variables = {}, model_variables(url)
        for name, enabled in SWITCH.items():
            projects[name] = write_agent(Path(scratch, name))
            with (projects[name] / "config.yaml").open("a") as config:
                config.write(f"server: {{playground: {{enabled: {enabled}}}}}\n")
        starts = medians({name: partial(start_up, project, variables) for name, project in projects.items()})
        connections = {
            name: servers.enter_context(served(each, variables)) for name, each in projects.items()
        }
        turns = medians({name: partial(turn_milliseconds, each) for name, each in connections.items()}, 7)
    rows = [
        Row(work=f"{work}, Playground on", unit=unit, ours=found["on"], peer="off", theirs=found["off"])
        for work, unit, found in (("serve to ready", "s", starts), ("a turn with a tool call", "ms", turns))
    ]
    report("playground", rows)


if __name__ == "__main__":
    main()
