"""`harnest test --evals`, in the agent process."""

import asyncio
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from typing import TextIO

from harnest.domain.common.errors import HarnestError
from harnest.domain.common.files import Files
from harnest.domain.evals.baseline import Baseline
from harnest.domain.evals.reports.data import as_json
from harnest.domain.evals.reports.html import as_html
from harnest.domain.evals.reports.junit import as_junit
from harnest.domain.evals.reports.report import Report
from harnest.domain.evals.reports.text import as_text
from harnest.domain.evals.results import CaseResult
from harnest.domain.evals.run import EvalRun, end_current_case
from harnest.domain.evals.stubs import ToolError
from harnest.domain.formats.evals.options import EvalOptions
from harnest.domain.toolchain.agent_process.commands import EvalsCommand
from harnest.entrypoints.agent.comparison import compare
from harnest.entrypoints.agent.recordings import use_tapes
from harnest.entrypoints.agent.streams import results_only, silenced
from harnest.entrypoints.agent.watchdog import watchdog
from harnest.entrypoints.containers.agent import AgentContainer, running
from harnest.entrypoints.containers.evals import EVAL_LIMITS, EvalsContainer
from harnest.entrypoints.interrupts import INTERRUPTED

SHORTEST_BLOCK = 5
"""Seconds. A library's first import may hold the event loop for nearly that long."""
MARKS = {"passed": ".", "failed": "F", "error": "E", "not_evaluated": "?"}
MARKS_PER_LINE = 70


def main(command: EvalsCommand, container: AgentContainer) -> int:
    """Run the evals and return the exit code. A piped standard output gets the result's JSON alone."""
    with silenced() if command.quiet else nullcontext(), results_only() as out:
        return _evaluate(container, command.options, None if command.quiet or out.isatty() else out)


def _evaluate(container: AgentContainer, options: EvalOptions, out: TextIO | None) -> int:
    files = container.files()
    baseline = Baseline(files, options.baseline, options.baseline_tolerance) if options.baseline else None
    container.ephemeral.override(True)
    container.limits.override(EVAL_LIMITS)
    tapes = options.recording and use_tapes(container, options.recording)
    evals = EvalsContainer(agent=container, tapes=tapes).evals()
    folder = evals.folder()
    run = evals.prepare(folder, options)
    for warning in folder.diagnostics:
        _note(f"warning: {warning}")
    if not run.cases:
        _note("harnest eval: none of these cases failed last time")
        return 0
    if options.models:
        runs = {model: evals.prepare(folder, options) for model in options.models}
        with without_log_noise():
            comparison = compare(container, runs, _Progress(len(runs) * len(run.cases)))
        _note(f"\n{comparison.as_text()}")
        if out:
            out.write(comparison.as_json())
        if options.output:
            files.write(options.output, comparison.as_json().encode())
        return int(any(each.result().error for each in runs.values()))

    @cache
    def publish() -> Report:
        result = run.result()
        evals.remember(result)
        report = Report(
            result=result,
            name=container.plan().name,
            paths={suite.id: suite.path for suite in folder.suites},
            changes=baseline.changes(result, {case.key for case in folder.cases}) if baseline else None,
        )
        _deliver(report, options, files, out)
        return report

    runner = asyncio.Runner()
    try:
        with without_log_noise():
            runner.run(_execute(container, run, publish))
    except KeyboardInterrupt:
        publish()
        return INTERRUPTED
    finally:
        # Closing the loop would wait for ever on a tool that ignores its cancellation.
        if not asyncio.all_tasks(runner.get_loop()):
            runner.close()
    return 0 if publish().passed else 1


async def _execute(container: AgentContainer, run: EvalRun, publish: Callable[[], object]) -> None:
    async with running(container) as conversations:
        try:
            with watchdog(max(run.timeout, SHORTEST_BLOCK), end_current_case):
                await run.execute(conversations, _Progress(len(run.cases)))
        finally:
            publish()  # Before the application stops, which may be slow or may fail.


@contextmanager
def without_log_noise() -> Iterator[None]:
    """The report gives each failed turn with its case, which asked for each approval and stub's error."""

    def is_news(record: logging.LogRecord) -> bool:
        return record.name == "harnest.tools" and not (record.exc_info and record.exc_info[0] is ToolError)

    with ExitStack() as restore:
        for logger in map(logging.getLogger, ("harnest.conversation", "harnest.approvals", "harnest.tools")):
            logger.addFilter(is_news)
            restore.callback(logger.removeFilter, is_news)
        yield


def _deliver(report: Report, options: EvalOptions, files: Files, out: TextIO | None) -> None:
    """The run may have been costly, so a file that cannot be written does not keep back the rest."""
    document = as_json(report) if out or options.output else ""
    failures = []
    for path, render in (
        (options.output, lambda _: document),
        (options.junit, as_junit),
        (options.html, as_html),
    ):
        try:
            if path:
                files.write(path, render(report).encode())
        except OSError as error:
            failures.append(f"cannot write {path}: {error.strerror}")
    if out:
        with suppress(BrokenPipeError):
            out.write(document)
            out.flush()
    _note(f"\n{as_text(report)}")
    if failures:
        raise HarnestError("\n".join(failures))


class _Progress:
    def __init__(self, total: int) -> None:
        self._total = total
        self._done = 0

    def __call__(self, case: CaseResult) -> None:
        self._done += 1
        ends_line = self._done % MARKS_PER_LINE == 0 or self._done == self._total
        _note(MARKS[case.final_eval_status], end=f" {self._done}/{self._total}\n" if ends_line else "")


def _note(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)
