"""`harnest test --evals` beside `adk eval`: the same eval file, the default metrics, four cases at a time."""

import json
import re
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from agents import NAME, QUESTION, model_variables, peer_environment, write_adk_peer, write_agent
from measure import ENVIRONMENT, NO_WARM_PROCESS, Row, medians, report, seconds
from model_server import ANSWER, ARGUMENTS, model_server

TARGETS = {20: 4, 200: 5}
LARGE = 2000
ROUNDS = 3
SET = "evals/orders.evalset.json"


def eval_set(count: int) -> str:
    turn = {
        "userContent": {"role": "user", "parts": [{"text": QUESTION}]},
        "finalResponse": {"role": "model", "parts": [{"text": ANSWER}]},
        "intermediateData": {"toolUses": [{"name": "lookup_order", "args": ARGUMENTS}]},
    }
    cases = [{"evalId": f"case_{number}", "conversation": [turn]} for number in range(count)]
    return json.dumps({"eval_set_id": "orders", "eval_cases": cases}, indent=2)


def ours(folder: Path, count: int, framework: str = "adk") -> list:
    project = write_agent(folder / f"{framework}-{count}", framework, {SET: eval_set(count)})
    return [sys.executable, "-m", "harnest", "test", project, "--evals"]


def theirs(folder: Path, count: int) -> list:
    adk = peer_environment("adk", "google-adk[eval]") / "adk"
    return [adk, "eval", write_adk_peer(folder / "peer") / NAME, folder / f"adk-{count}" / SET]


def megabytes(command: list, count: int, variables: dict[str, str]) -> float:
    """The sum of each process's peak, with no warm process. It also checks that every case passed."""
    seconds(command, **variables)  # A first run installs the project's environment.
    variables = variables | NO_WARM_PROCESS
    peaks: dict[int, int] = {}

    def look(pid: int) -> None:
        with suppress(OSError, TypeError):  # The process has just ended.
            peaks[pid] = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
            for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                look(int(child))

    with TemporaryFile("w+") as output:
        process = subprocess.Popen(command, env=ENVIRONMENT | variables, stdout=output, stderr=output)
        while process.poll() is None:
            look(process.pid)
            time.sleep(0.01)
        output.seek(0)
        text = output.read()
    if not re.search(rf'(Tests passed|"passedCases"): {count}\b', text):
        raise RuntimeError(f"{command} did not pass {count} cases:\n{text[-3000:]}")
    return sum(peaks.values()) / 1024


def main() -> None:
    rows = []
    with TemporaryDirectory() as name, model_server() as base_url:
        folder, variables = Path(name), model_variables(base_url) | {"NO_GCE_CHECK": "true"}
        for count, target in TARGETS.items():
            commands = {"adk": ours(folder, count), "langgraph": ours(folder, count, "langgraph")}
            commands["peer"] = theirs(folder, count)
            memory = {who: megabytes(command, count, variables) for who, command in commands.items()}
            times = medians(
                {who: partial(seconds, each, **variables) for who, each in commands.items()}, ROUNDS
            )
            for framework in ("adk", "langgraph"):
                for unit, figures, aim in (("s", times, target), ("MB", memory, 2)):
                    work = f"{count} cases on {framework}"
                    mine, peer = figures[framework], figures["peer"]
                    rows.append(
                        Row(work=work, unit=unit, ours=mine, peer="adk eval", theirs=peer, target=aim)
                    )

        sizes = {count: ours(folder, count) for count in (1, LARGE // 10, LARGE)}
        for command in sizes.values():
            seconds(command, **variables)
        times = medians({count: partial(seconds, each, **variables) for count, each in sizes.items()}, ROUNDS)
        rows.append(Row(work=f"{LARGE} cases on adk", unit="s", ours=times[LARGE]))
        rows.append(
            Row(work=f"{LARGE} cases on adk", unit="MB", ours=megabytes(sizes[LARGE], LARGE, variables))
        )
        for count in (LARGE // 10, LARGE):
            each = (times[count] - times[1]) / (count - 1) * 1000
            rows.append(Row(work=f"One more case, at {count} cases", unit="ms", ours=each))
    report("evals", rows)


if __name__ == "__main__":
    main()
