"""How long the command line keeps a developer waiting, beside `adk` and uv.

Every start is timed from launching the process to the end of its first turn, which has a tool call.
"""

import http.client
import json
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from agents import NAME, QUESTION, TOOL, model_variables, peer_environment, write_adk_peer, write_agent
from measure import ENVIRONMENT, NO_WARM_PROCESS, WORKSPACE, Row, medians, report, seconds
from model_server import ANSWER, model_server

HARNEST, UV = (Path(sys.executable).with_name(name) for name in ("harnest", "uv"))
POLL_SECONDS = 0.01
UNIT_TEST = {
    "tests/unit/test_tools.py": 'def test_the_tool_is_there(tools):\n    assert "lookup_order" in tools\n'
}
Ask = Callable[[int], str]


def post(port: int, path: str, body: dict) -> str:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
        return connection.getresponse().read().decode()
    finally:
        connection.close()


def ask_harnest(port: int) -> str:
    return post(port, "/responses", {"input": QUESTION})


def ask_adk(port: int) -> str:
    message = {"role": "user", "parts": [{"text": QUESTION}]}
    return post(port, "/run", {"appName": NAME, "userId": "u", "sessionId": "s", "newMessage": message})


def wait_for(text: str, ask: Ask, port: int) -> None:
    deadline, reply = time.monotonic() + 60, ""
    while time.monotonic() < deadline:
        with suppress(ConnectionError):
            if text in (reply := ask(port)):
                return
        time.sleep(POLL_SECONDS)
    raise TimeoutError(f"no answer held {text!r}; the last was {reply!r}")


@contextmanager
def server(command: Sequence[str | Path], variables: dict[str, str]) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen([*command, "--port", str(port)], env=ENVIRONMENT | variables, **quiet) as process:
        try:
            yield port
        finally:
            process.terminate()


def first_answer(command: Sequence[str | Path], ask: Ask, variables: dict[str, str]) -> float:
    started = time.perf_counter()
    with server(command, variables) as port:
        wait_for(ANSWER, ask, port)
        return time.perf_counter() - started


def answer_after_edit(project: Path, port: int, edit: int) -> float:
    """The edit changes what the tool returns, which shows in the response."""
    time.sleep(0.5)
    tool = TOOL.replace("shipped", f"shipped-{edit}")
    started = time.perf_counter()
    (project / "tools/lookup_order.py").write_text(f"from harnest.agent import tool\n\n\n@tool{tool}")
    wait_for(f"shipped-{edit}", ask_harnest, port)
    return time.perf_counter() - started


def run_adk(adk: Path, peer: Path, variables: dict[str, str]) -> float:
    return seconds([adk, "run", peer / NAME, QUESTION], **variables)


def first_run(project: Path, variables: dict[str, str]) -> float:
    """Of a copy that has the project's locks, and no environment yet."""
    with TemporaryDirectory(dir=project.parent) as scratch:
        copy = shutil.copytree(project, Path(scratch, "copy"), ignore=shutil.ignore_patterns(".harnest"))
        return seconds([HARNEST, "run", copy, QUESTION], **variables)


def inner_loop(
    project: Path, other: Path, adk_run: Callable[[], float], variables: dict[str, str]
) -> Iterator[Row]:
    def command(*arguments: str | Path, **more: str) -> Callable[[], float]:
        return lambda: seconds([HARNEST, *arguments], **variables, **more)

    repeated = {
        "A repeated harnest run": command("run", project, QUESTION),
        "A repeated harnest run on LangGraph": command("run", other, QUESTION),
        "A repeated harnest test": command("test", project),
    }
    for once in repeated.values():
        once()
    times = medians(repeated | {"adk run": adk_run}, 9)
    for work in repeated:
        yield Row(work=work, unit="s", ours=times[work], peer="adk run", theirs=times["adk run"], target=5)

    # A first run has no warm process to use, so neither has the run beside it.
    times = medians(
        {
            "first": lambda: first_run(project, variables | NO_WARM_PROCESS),
            "later": command("run", project, QUESTION, **NO_WARM_PROCESS),
        }
    )
    yield Row(
        work="First run of a second project with the same lock",
        unit="s",
        ours=times["first"],
        peer="a later run, with no warm process",
        theirs=times["later"],
        target=0.5,
    )


def rows(variables: dict[str, str]) -> Iterator[Row]:
    adk = peer_environment("adk") / "adk"
    peer = write_adk_peer(WORKSPACE / "commands/peer")
    project, other = (
        write_agent(WORKSPACE / "commands" / name, name, UNIT_TEST) for name in ("adk", "langgraph")
    )
    for root in (project, other):
        seconds([HARNEST, "compile", root, "--output", root / ".harnest/build"])
    launcher = project / ".harnest/build/harnest-agent"

    times = medians(
        {"ours": lambda: seconds([HARNEST, "--help"]), "adk": lambda: seconds([adk, "--help"])}, 15
    )
    yield Row(work="--help", unit="s", ours=times["ours"], peer="adk --help", theirs=times["adk"], target=2)

    with TemporaryDirectory() as scratch:
        seconds([UV, "venv", "--python", sys.executable, scratch])
        sync = [UV, "pip", "sync", "--system-certs", "--python", scratch, project / "harnest-runtime.lock"]
        seconds([*sync, "--compile-bytecode"])
        times = medians(
            {
                "ours": lambda: seconds([HARNEST, "env", "sync", project]),
                "uv pip sync --compile-bytecode": lambda: seconds([*sync, "--compile-bytecode"]),
                "uv pip sync": lambda: seconds(sync),
            },
            9,
        )
    ours = times.pop("ours")
    for name, theirs in times.items():
        yield Row(work="env sync with nothing to do", unit="s", ours=ours, peer=name, theirs=theirs, target=1)

    yield from inner_loop(project, other, lambda: run_adk(adk, peer, variables), variables)

    api_server = [adk, "api_server", "--no-reload", "--auto_create_session", "--no_use_local_storage", peer]
    edits = count()
    with server([HARNEST, "serve", project, "--reload"], variables) as port:
        wait_for(ANSWER, ask_harnest, port)
        times = medians(
            {
                "artifact": lambda: first_answer([launcher, "serve"], ask_harnest, variables),
                "langgraph": lambda: first_answer(
                    [other / ".harnest/build/harnest-agent", "serve"], ask_harnest, variables
                ),
                "serve": lambda: first_answer([HARNEST, "serve", project], ask_harnest, variables),
                "api_server": lambda: first_answer(api_server, ask_adk, variables),
                "run": lambda: seconds([launcher, "run", QUESTION], **variables),
                "adk run": lambda: run_adk(adk, peer, variables),
                "reload": lambda: answer_after_edit(project, port, next(edits)),
            }
        )
    for work, name, theirs, target in (
        ("Start to first answer, harnest-agent serve", "artifact", "api_server", 2),
        ("Start to first answer, harnest-agent serve on LangGraph", "langgraph", "api_server", None),
        ("Start to first answer, harnest serve", "serve", "api_server", None),
        ("Start to exit, harnest-agent run", "run", "adk run", 2),
        ("Saved edit to first answer", "reload", "api_server", 6),
    ):
        peer_name = "adk api_server" if theirs == "api_server" else theirs
        yield Row(work=work, unit="s", ours=times[name], peer=peer_name, theirs=times[theirs], target=target)


def main() -> None:
    with model_server() as base_url, TemporaryDirectory() as state:
        report("commands", list(rows(model_variables(base_url) | {"HARNEST_STATE_DIR": state})))


if __name__ == "__main__":
    main()
