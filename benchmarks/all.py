"""Runs every benchmark, then writes the tables and the chart of docs/reference/performance.md.

python benchmarks/all.py [NAME...]    only those; the other tables stay as they are
"""

import json
import re
import subprocess
import sys
from html import escape
from math import log10
from pathlib import Path
from typing import NamedTuple

from measure import ENVIRONMENT, WORKSPACE, Row

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "reference" / "performance.md"
CHART = HERE.parent / "docs" / "images" / "performance.svg"
NAMES = (
    "fastest_peers",
    "serving",
    "commands",
    "evals",
    "optimize",
    "executables",
    "protocols",
    "connectors",
    "large_project",
    "everyday",
    "studio",
    "playground",
    "providers",
    "long_sessions",
    "uploads",
    "ledger",
    "knowledge",
    "tasks",
)
CHARTED = NAMES[:5]


def results(name: str) -> list[Row]:
    return [Row(**row) for row in json.loads((WORKSPACE / f"{name}.json").read_text())]


def figure(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def table(rows: list[Row]) -> str:
    compared = any(row.peer for row in rows)
    lines = [["Work", "Harnest", "Beside", "Ratio", "Target"], ["---", "--:", "---", "--:", "--:"]]
    for row in rows:
        peer = f"{row.peer}: {figure(row.theirs, row.unit)}" if row.peer else ""
        target = f"{row.target:g}x" if row.target else ""
        missed = " **missed**" if row.target and row.ratio < row.target else ""
        lines.append(
            [
                row.work,
                figure(row.ours, row.unit),
                peer,
                f"{row.ratio:.2f}x" if row.peer else "",
                target + missed,
            ]
        )
    return "\n".join(f"| {' | '.join(line if compared else line[:2])} |" for line in lines)


class Bar(NamedTuple):
    work: str
    unit: str
    peer: str
    ratio: float
    target: float


def bars(table: str) -> list[Bar]:
    """Read the rows that have a target back from a table."""
    cells = r"^\| (.+?) \| \S+ (.+?) \| (.+): .+? \| ([\d.]+)x \| ([\d.]+)x"
    found = re.findall(cells, table, re.MULTILINE)
    return [Bar(work, unit, peer, float(ratio), float(target)) for work, unit, peer, ratio, target in found]


def chart(rows: list[Bar]) -> str:
    """One bar for each ratio, on a log scale from 1x, with a tick at its target."""
    origin, decade, pitch = 560, 190, 22

    def x(ratio: float) -> float:
        return round(origin + decade * log10(ratio), 1)

    height = pitch * len(rows) + 44
    parts = [f'<rect width="920" height="{height}" rx="8" fill="#fff"/>']
    for tick in (1, 2, 5, 10, 20, 50):
        parts.append(f'<path d="M{x(tick)} 10V{height - 26}" stroke="#e3e3e8"/>')
        parts.append(f'<text x="{x(tick)}" y="{height - 10}" text-anchor="middle" fill="#777">{tick}x</text>')
    for place, row in enumerate(rows):
        y, (left, right) = 14 + place * pitch, sorted((origin, x(row.ratio)))
        colour = "#0f8a6c" if row.ratio >= row.target else "#d9822b"
        label = f"{escape(row.work)} <tspan fill='#777'>({row.unit}) · {escape(row.peer)}</tspan>"
        parts += [
            f'<text x="{origin - 50}" y="{y + 11}" text-anchor="end">{label}</text>',
            f'<rect x="{left}" y="{y}" width="{right - left:.1f}" height="14" rx="2" fill="{colour}"/>',
            f'<path d="M{x(row.target)} {y - 2}v18" stroke="#222" stroke-width="2"/>',
            f'<text x="{max(right, x(row.target)) + 6}" y="{y + 11}">{row.ratio:.1f}x</text>',
        ]
    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 920 {height}" style="font: 12px sans-serif"'
    return f"<svg {frame}>\n" + "\n".join(parts) + "\n</svg>\n"


def section(page: str, name: str) -> re.Match[str]:
    return re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", page, re.DOTALL)


def publish(name: str) -> None:
    page = PAGE.read_text()
    old = section(page, name)
    page = f"{page[: old.start(1)]}{table(results(name))}\n{page[old.end(1) :]}"
    PAGE.write_text(page)
    CHART.write_text(chart([bar for each in CHARTED for bar in bars(section(page, each)[1])]))


if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        subprocess.run([sys.executable, HERE / f"{name}.py"], env=ENVIRONMENT, check=True)
        publish(name)
