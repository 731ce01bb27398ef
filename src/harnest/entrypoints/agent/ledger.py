"""The `runs` and `usage` commands. They read the store, so the agent need not be serving."""

import asyncio
import json
from collections.abc import Sequence
from textwrap import indent

import click

from harnest.domain.authoring.stores import MemoryStore
from harnest.domain.common.errors import HarnestError
from harnest.domain.common.text import printable, shortened
from harnest.domain.conversation.errors import NotFound
from harnest.domain.conversation.ledger import shapes
from harnest.domain.conversation.ledger.ports import RunFilter
from harnest.domain.conversation.ledger.runs import Run
from harnest.domain.conversation.ledger.service import ERASED, Ledger
from harnest.domain.conversation.ledger.totals import Totals
from harnest.domain.conversation.ports import Store
from harnest.domain.toolchain.agent_process.commands import (
    ListRunsCommand,
    RunFilters,
    ShowRunCommand,
    UsageCommand,
)
from harnest.entrypoints.containers.agent import AgentContainer

BAR_WIDTH = 24


def main(command: ListRunsCommand | ShowRunCommand | UsageCommand, container: AgentContainer) -> None:
    """Print the answer to a question about the ledger."""

    async def answer() -> str:
        async with lasting_store(container) as store:
            ledger = Ledger(store.ledger)
            if isinstance(command, ListRunsCommand):
                return await _list(ledger, command)
            if isinstance(command, UsageCommand):
                return await _usage(ledger, command)
            try:
                run = shapes.run_json(await ledger.run(command.id))
            except NotFound:
                raise HarnestError(f"{store.location} has no run or error with the id {command.id}") from None
            return json.dumps(run, indent=2) if command.as_json else _drawing(run)

    click.echo(printable(asyncio.run(answer())))


def lasting_store(container: AgentContainer) -> Store:
    """Return the agent's store, unless another process could have left nothing in it."""
    if isinstance(container.database(), MemoryStore):
        raise HarnestError("This agent keeps its sessions in memory, so it has no stored data")
    return container.store()


def run_filter(command: RunFilters) -> RunFilter:
    return RunFilter(
        user_id=command.user, **command.model_dump(include={"status", "rating", "since", "with_errors"})
    )


async def _list(ledger: Ledger, command: ListRunsCommand) -> str:
    found = await ledger.runs(run_filter(command), limit=command.limit)
    runs = [*map(shapes.summary_json, found)]
    if command.as_json:
        return json.dumps({"runs": runs}, indent=2)
    rows = [
        [
            run["id"],
            run["startedAt"][:19].replace("T", " "),
            run["userId"] or ERASED,
            run["status"] + (f" ({run['rating']})" if run["rating"] else ""),
            _duration(run["seconds"]),
            _tokens(run["usage"]),
            _cost(run["usage"]),
            shortened((run["error"] or _first_failed_call(each.run)).partition("\n")[0], 60),
        ]
        for each, run in zip(found, runs, strict=True)
    ]
    titles = ["RUN", "STARTED (UTC)", "USER", "STATUS", ">TIME", ">TOKENS", ">COST", "CAUSE"]
    return _table(titles, rows) if rows else "No runs."


def _first_failed_call(run: Run) -> str:
    return next((f"{step.name} raised {step.cause}" for step in run.failed_calls), "")


async def _usage(ledger: Ledger, command: UsageCommand) -> str:
    usage = await ledger.usage(command.by, since=command.since, user_id=command.user)
    groups = [shapes.totals_json(key, totals) for key, totals in usage.items()]
    total = shapes.totals_json("Total", sum(usage.values(), Totals()))
    if command.as_json:
        return json.dumps({"by": command.by, "groups": groups, "total": total}, indent=2)
    if not groups:
        return "No runs."
    of_runs = command.by != "model"  # A run may call several models.
    rows = [
        [
            each["key"],
            *([f"{each['runs']:,}", f"{each['failedRuns']:,}"] if of_runs else ()),
            *(f"{count:,}" for count in (each["modelCalls"], each["inputTokens"], each["outputTokens"])),
            _cost(each),
        ]
        for each in (*groups, total)
    ]
    titles = [command.by.upper(), *([">RUNS", ">FAILED"] if of_runs else ())]
    lines = [_table([*titles, ">CALLS", ">TOKENS IN", ">TOKENS OUT", ">COST"], rows)]
    if count := total["callsWithoutUsage"]:
        lines.append(
            f"Calls that were interrupted or reported no usage, whose tokens are left out: {count:,}"
        )
    if count := total["callsWithoutCost"] - total["callsWithoutUsage"]:
        lines.append(f"Calls to a model with no known price, which server.prices can give: {count:,}")
    return "\n".join(lines)


def _drawing(run: shapes.RunJson) -> str:
    facts = {
        "Run": run["id"],
        "Status": run["status"] + (f" ({run['reason']})" if run["reason"] else ""),
        "Error id": run["errorId"],
        "User": run["userId"] or ERASED,
        "Session": run["sessionId"],
        "Build": run["build"],
        "Started": f"{run['startedAt']} over {run['transport']}" if run["transport"] else run["startedAt"],
        "Time": _duration(run["seconds"]),
        "Tokens": _tokens(run["usage"]),
        "Cost": _cost(run["usage"]),
        "Rating": run["rating"],
        **{title: shortened(" ".join(text.split()), 300) for title, text in run["details"].items()},
    }
    lines = [f"{title:<9} {text}" for title, text in facts.items() if text]
    if steps := run["steps"]:
        length = run["seconds"] or max(step["start"] + _running_time(step) for step in steps) or 1
        title, *rows = _table(
            ["STEP", "", ">TIME", ">TOKENS", ">COST", "STATUS"], [_step_row(step, length) for step in steps]
        ).split("\n")
        lines += ["", title]
        for step, row in zip(steps, rows, strict=True):
            lines += [row, indent(step["error"], "    ")] if step["error"] else [row]
    if run["error"] and run["error"] not in (step["error"] for step in steps):
        lines += ["", run["error"]]
    return "\n".join(lines)


def _step_row(step: shapes.RunStepJson, length: float) -> list[str]:
    before = min(int(step["start"] / length * BAR_WIDTH), BAR_WIDTH - 1)
    width = min(max(round(_running_time(step) / length * BAR_WIDTH), 1), BAR_WIDTH - before)
    usage = step["usage"]
    return [
        f"{step['kind']} {step['name']}",
        f"|{' ' * before + '#' * width:<{BAR_WIDTH}}|",
        _duration(step["seconds"]),
        _tokens(usage) if usage else "",
        _cost(usage) if usage else "",
        step["status"],
    ]


def _running_time(step: shapes.RunStepJson) -> float:
    return 0 if step["kind"] == "wait" else step["seconds"] or 0


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def _tokens(spend: shapes.SpendJson) -> str:
    return _as_far_as_known(f"{spend['totalTokens']:,}", spend["callsWithoutUsage"], spend["modelCalls"])


def _cost(spend: shapes.SpendJson) -> str:
    dollars = spend["knownCostUsd"]
    known = f"${dollars:,.{6 if 0 < dollars < 0.01 else 4}f}"
    return _as_far_as_known(known, spend["callsWithoutCost"], spend["modelCalls"])


def _as_far_as_known(known: str, missing: int, calls: int) -> str:
    if not missing:
        return known
    return "unknown" if missing == calls else f"{known} + unknown"


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A title that starts with `>` has its column aligned to the right."""
    lines = [
        [title.lstrip(">") for title in titles],
        *([" ".join(c.splitlines()) for c in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    formats = [
        f"{'>' if title[:1] == '>' else '<'}{width}" for title, width in zip(titles, widths, strict=True)
    ]
    return "\n".join("  ".join(map(format, line, formats)).rstrip() for line in lines)
