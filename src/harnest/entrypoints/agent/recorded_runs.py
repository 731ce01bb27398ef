"""The `runs export` and `runs replay` commands."""

import asyncio
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

import click

from harnest.domain.authoring.lifecycle import ASSET_STORAGE
from harnest.domain.common.errors import HarnestError
from harnest.domain.common.text import printable, shortened
from harnest.domain.conversation.errors import NotFound
from harnest.domain.conversation.ledger.ports import RunFilter
from harnest.domain.evals.recorded.cases import Choices, case_of_run, case_to_replay, raised_tools, went_wrong
from harnest.domain.evals.recorded.changes import changes
from harnest.domain.evals.recorded.recorder import Recording
from harnest.domain.evals.recorded.saving import save_case
from harnest.domain.formats.evals.folder import read_evals
from harnest.domain.runtime import resources
from harnest.domain.toolchain.agent_process.commands import ExportRunsCommand, ReplayRunCommand
from harnest.entrypoints.agent.evals import without_log_noise
from harnest.entrypoints.agent.ledger import lasting_store, run_filter
from harnest.entrypoints.containers.agent import AgentContainer, running
from harnest.entrypoints.containers.evals import EVAL_LIMITS, EvalsContainer, recorder


def export(command: ExportRunsCommand, container: AgentContainer) -> None:
    """Save runs as eval cases. Nothing is written until every question about them has been answered."""
    files, root = container.files(), container.root()
    recordings = asyncio.run(_read(container, command.id or run_filter(command), command.limit))
    suites = [suite for suite in read_evals(files, root).suites if suite.id == command.set_id]
    saved = {case.recorded_from for suite in suites for case in suite.content.eval_cases}
    new = [each for each in recordings if each.turns[0].run.id not in saved]
    given = Choices(
        answer=command.answer, rubric=command.rubric, raised=command.raised, allowed=command.allow
    )
    cases = [case_of_run(each, _completed(given, each)) for each in new]
    for recording, case in zip(new, cases, strict=True):
        click.echo(f"Saved {case.eval_id} in {save_case(files, root, command.set_id, case)}")
        _say(recording.notes)
    if len(new) < len(recordings):
        click.echo(f"Runs that {command.set_id} has already: {len(recordings) - len(new)}")
    elif not recordings:
        click.echo("No runs.")


def replay(command: ReplayRunCommand, container: AgentContainer) -> int:
    """Play a stored run against today's code, and print what changed. Returns 1 if it could not finish."""
    (recording,) = asyncio.run(_read(container, command.id, 1, keeps_files=True))
    today = AgentContainer(plan=container.plan(), root=container.root())
    today.application.override(container.application())
    today.framework.override(container.framework())
    today.environment.override(container.environment())
    today.ephemeral.override(True)
    today.limits.override(EVAL_LIMITS)
    run = EvalsContainer(agent=today).evals().prepare_unscored(case_to_replay(recording, command.allow))

    async def play() -> None:
        async with running(today) as conversations:
            await run.execute(conversations, lambda case: None)

    with without_log_noise():
        asyncio.run(play())
    (result,) = run.result().cases
    _say([*recording.notes, *changes(recording.turns[0], result)])
    return 1 if result.error else 0


async def _read(
    container: AgentContainer, which: str | RunFilter, limit: int, *, keeps_files: bool = False
) -> list[Recording]:
    """Open the stores, but no model or connection, so that no key is needed."""
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(lasting_store(container))
        for authored in container.application().named(ASSET_STORAGE).values():
            await resources.start(authored, stack)
        await stack.enter_async_context(container.memories().running())
        ledger, reader = container.conversations().ledger, recorder(container)
        if isinstance(which, str):
            try:
                found = await ledger.run(which)
            except NotFound:
                raise HarnestError(f"{store.location} has no run or error with the id {which}") from None
            return [await reader.run(found, keeps_files=keeps_files)]
        recordings = []
        for each in reversed(await ledger.runs(which, limit=limit)):
            try:
                recordings.append(await reader.run(await ledger.run(each.run.id)))
            except HarnestError as error:
                _say([f"Skipped {each.run.id}: {error}"])
        return recordings


def _completed(choices: Choices, recording: Recording) -> Choices:
    """Ask for what the command line did not say."""
    record = recording.turns[0].record
    raised = (
        [] if choices.raised else [name for name in raised_tools(recording) if name not in choices.allowed]
    )
    needs_answer = went_wrong(recording) and not (choices.answer or choices.rubric)
    if not (raised or needs_answer):
        return choices
    if not sys.stdin.isatty():
        needs = [f"{', '.join(raised)} raised: give --raised stub or --raised run"] if raised else []
        needs += ["its answer is not one to expect: give --answer or --rubric"] if needs_answer else []
        raise HarnestError("\n  ".join([f"{record.id} went wrong", *needs]))
    said, answered = shortened(record.input_text, 500), shortened(record.output_text, 500)
    _say(["", record.id, f"  User:  {said}", f"  Agent: {answered or '(no answer)'}"])
    if raised:
        stub = click.confirm(
            f"{', '.join(raised)} raised. Stub it with that error? If not, it really runs", True
        )
        choices = replace(choices, raised="stub" if stub else "run")
    if needs_answer:
        answer = click.prompt("The right answer (or Enter, to give a rubric)", default="", show_default=False)
        rubric = None if answer.strip() else click.prompt("What is true of a right answer")
        choices = replace(choices, answer=answer, rubric=rubric)
    return choices


def _say(lines: Sequence[str]) -> None:
    for line in lines:
        click.echo(printable(line))
