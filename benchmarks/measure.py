"""The one method behind every published figure: a ratio of medians from interleaved runs."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from json import dumps
from pathlib import Path

# Every contender gets compiled bytecode and no telemetry.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | {
    "DO_NOT_TRACK": "1",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}
NO_WARM_PROCESS = {"HARNEST_WARM_SECONDS": "0"}
WORKSPACE = Path(
    os.environ.get("HARNEST_BENCHMARK_DIR", Path(__file__).parents[1] / ".harnest" / "benchmarks")
)
"""Peers' environments are kept here between runs, with the results."""


@dataclass(frozen=True, kw_only=True)
class Row:
    work: str
    unit: str
    ours: float
    peer: str | None = None
    theirs: float | None = None
    target: float | None = None
    """The ratio aimed at."""
    higher_is_better: bool = False

    @property
    def ratio(self) -> float | None:
        if self.theirs is None:
            return None
        return self.ours / self.theirs if self.higher_is_better else self.theirs / self.ours

    def __str__(self) -> str:
        line = f"{self.work}: {self.ours:.4g} {self.unit}"
        if self.ratio is not None:
            line += f"; {self.peer} {self.theirs:.4g}; {self.ratio:.2f}x"
        return f"{line} (target {self.target}x)" if self.target else line


def medians(contenders: Mapping[str, Callable[[], float]], rounds: int = 5) -> dict[str, float]:
    """Take turns, so that a noisy moment on the machine falls on every contender alike."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, sample in contenders.items():
            samples[name].append(sample())
    return {name: statistics.median(values) for name, values in samples.items()}


def seconds(command: Sequence[str | Path], *, cwd: Path | None = None, **variables: str) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT | variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - started


def report(name: str, rows: Sequence[Row]) -> None:
    print(*rows, sep="\n")
    WORKSPACE.mkdir(parents=True, exist_ok=True)
    (WORKSPACE / f"{name}.json").write_text(dumps([asdict(row) for row in rows], indent=2))
