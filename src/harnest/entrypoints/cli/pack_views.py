"""Build reports and the launch cache, laid out for people."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from harnest.domain.toolchain.artifacts.manifest import AgentReport
from harnest.domain.toolchain.runtime_packs.caches import Caches
from harnest.domain.toolchain.runtime_packs.inspection import Report, needed_by
from harnest.domain.toolchain.runtime_packs.ports import CachedTree
from harnest.domain.toolchain.runtime_packs.reports import (
    TRANSITIVE,
    ExecutableReport,
    ImageReport,
    RuntimeReport,
)
from harnest.domain.toolchain.runtime_packs.sizes import readable

LARGEST = 12


def report_view(report: Report, *, everything: bool) -> RenderableType:
    """Lay out a build's report for the terminal."""
    limit = None if everything else LARGEST
    match report:
        case AgentReport():
            return Group(*_agent(report, limit))
        case RuntimeReport():
            return Group(*_runtime(report, limit))
        case ExecutableReport():
            runtime = "embedded" if report.embedded_runtime else "attached at launch with --runtime"
            heading = _heading("Executable", f"{readable(report.executable_bytes)}, runtime {runtime}")
            return Group(heading, "", *_agent(report.agent, limit), "", *_runtime(report.runtime, limit))
        case ImageReport():
            heading = _heading("Image", f"{report.reference}, {readable(report.image_bytes)}")
            rows = [(layer.size, layer.name, layer.digest[:19]) for layer in report.layers]
            image = (heading, report.digest, _by_size(("Layer", "Digest"), rows, None))
            return Group(*image, "", *_agent(report.agent, limit), "", *_runtime(report.runtime, limit))


def cache_view(caches: Caches) -> RenderableType:
    """Lay out the launch cache for the terminal."""
    trees, folder = caches.named_trees(), caches.cache.folder
    if not trees:
        return Text(f"Nothing is cached in {folder}.")
    table = _table("Kind", "Name", "Digest", "Size", "Last launch", "State")
    for name, tree in trees:
        launched = f"{tree.last_used.astimezone():%Y-%m-%d %H:%M}"
        digest = tree.digest.removeprefix("sha256:")[:12]
        table.add_row(tree.kind, name, digest, readable(tree.size), launched, _state(tree))
    return Group(table, f"{readable(caches.cache.size())} in {folder}, counting shared files once.")


def cache_as_json(caches: Caches) -> dict[str, Any]:
    """Describe the launch cache, for `--json`."""
    entries = [
        {
            "kind": tree.kind,
            "name": name,
            "digest": tree.digest,
            "bytes": tree.size,
            "lastLaunch": tree.last_used.isoformat(timespec="seconds"),
            "state": _state(tree),
        }
        for name, tree in caches.named_trees()
    ]
    return {"folder": str(caches.cache.folder), "bytes": caches.cache.size(), "entries": entries}


def _state(tree: CachedTree) -> str:
    if tree.in_use:
        return "in use"
    return "idle" if tree.complete else "interrupted"


def _agent(report: AgentReport, limit: int | None) -> Iterator[RenderableType]:
    yield _heading("Agent", f"{len(report.files):,} files, {readable(report.logical_bytes)}")
    if report.selection.extras:
        yield f"Extras: {', '.join(report.selection.extras)} ({', '.join(report.selected_requirements)})"
    rows = [(file.size, file.path, ", ".join(file.reasons)) for file in report.files]
    yield _by_size(("File", "Why"), rows, limit)
    if report.left_out:
        yield "Left out:"
        for path in report.left_out[:limit]:
            yield Text(": ".join(filter(None, (f"  {path}", report.left_out_reasons.get(path)))))
        if more := len(report.left_out) - len(report.left_out[:limit]):
            yield f"  and {more:,} more"


def _runtime(report: RuntimeReport, limit: int | None) -> Iterator[RenderableType]:
    sizes = f"{readable(report.logical_bytes)} ({readable(report.unique_object_bytes)} stored)"
    yield _heading(
        "Runtime", f"Python {report.python} for {report.platform}, {len(report.files):,} files, {sizes}"
    )
    yield report.digest
    dependents = needed_by(report)
    rows = []
    for package in report.packages:
        why = "; ".join(package.reasons)
        if why == TRANSITIVE and dependents[package.name]:
            why = f"needed by {', '.join(dependents[package.name])}"
        rows.append((package.size, f"{package.name} {package.version}", why))
    rest = report.logical_bytes - sum(package.size for package in report.packages)
    yield _by_size(
        ("Package", "Why"), [*rows, (max(rest, 0), "Python", "the interpreter and its libraries")], limit
    )
    files = sorted(report.files, key=lambda file: -file.size)[: LARGEST // 2]
    yield ""
    yield _by_size(
        ("Largest files",), [(file.size, file.path.rpartition("-packages/")[2]) for file in files], None
    )


def _by_size(titles: Sequence[str], rows: Sequence[tuple[int, *tuple[str, ...]]], limit: int | None) -> Table:
    table = _table("Size", *titles)
    ordered = sorted(rows, key=lambda row: -row[0])
    for size, *cells in ordered[:limit]:
        table.add_row(readable(size), *cells)
    if limit and (others := ordered[limit:]):
        table.add_row(
            readable(sum(row[0] for row in others)), f"{len(others):,} more (see --all)", style="dim"
        )
    return table


def _heading(title: str, facts: str) -> Text:
    return Text.assemble((title, "bold"), ": ", facts)


def _table(*titles: str) -> Table:
    columns = (
        Column(title, justify="right", no_wrap=True) if title == "Size" else Column(title, overflow="fold")
        for title in titles
    )
    return Table(*columns, box=None, pad_edge=False, header_style="dim")
