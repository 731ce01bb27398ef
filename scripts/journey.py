"""Does what a new user does, with the installed Harnest: init, add, test, run, serve and compile.

    python scripts/journey.py FRAMEWORK NEW_FOLDER

It needs only the standard library, so CI runs it from a wheel on the systems where the tests cannot run.
"""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

HARNEST = [sys.executable, "-m", "harnest"]
MESSAGE = "Grüße 世界"
ANSWER = "Words in your message: 2."
"""What a new project's stand-in model says, once it has called a tool."""
SECONDS = 600


def run(*command: str | Path) -> str:
    print("$", *(ascii(str(word)) for word in command), flush=True)
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True, timeout=SECONDS
    )
    return done.stdout.decode()


def expect_answer(text: str) -> None:
    if ANSWER not in text:
        sys.exit(f"Expected {ANSWER!r} in {text!a}")


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def serve(*command: str | Path) -> None:
    """Start a server, take a turn, and check that stopping the command stops the server."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    print("$", *command, flush=True)
    with subprocess.Popen([*command, "--port", str(port)], stdin=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not listens(port):
                time.sleep(0.2)
            body, headers = json.dumps({"input": MESSAGE}).encode(), {"Content-Type": "application/json"}
            request = urllib.request.Request(f"http://127.0.0.1:{port}/responses", body, headers)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(request, timeout=SECONDS) as reply:
                expect_answer(json.load(reply)["outputText"])
        finally:
            server.terminate()
    deadline = time.monotonic() + 30
    while listens(port):
        if time.monotonic() > deadline:
            sys.exit("The server outlived its command.")
        time.sleep(0.2)


def main(framework: str, folder: str) -> None:
    Path(folder).mkdir()
    os.chdir(folder)
    os.environ["HARNEST_STATE_DIR"] = str(Path("state").resolve())
    os.environ["HARNEST_AGENT_CACHE"] = str(Path("launch-cache").resolve())

    run(*HARNEST, "init", "shop", "--framework", framework)
    run(*HARNEST, "add", "tool", "find_order", "--project", "shop")
    run(*HARNEST, "test", "shop", "--smoke")
    expect_answer(run(*HARNEST, "run", "shop", MESSAGE))
    serve(*HARNEST, "serve", "shop")

    run(*HARNEST, "compile", "shop", "-o", "artifact")
    python = Path(
        "shop/.harnest/environments/agent", "Scripts/python.exe" if os.name == "nt" else "bin/python"
    )
    expect_answer(run(python.absolute(), "artifact/__main__.py", "run", MESSAGE))

    executable = Path("shop-agent.exe" if os.name == "nt" else "shop-agent").absolute()
    run(*HARNEST, "compile", "shop", "--format", "executable", "-o", executable)
    expect_answer(run(executable, "run", MESSAGE))
    serve(executable, "serve")
    print("The journey is complete.")


if __name__ == "__main__":
    main(*sys.argv[1:])
