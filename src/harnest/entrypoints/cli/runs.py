"""The `runs` commands."""

from pathlib import Path
from typing import Any

import click

from harnest.entrypoints.agent.options import list_runs_options, run_filter_options, show_run_options
from harnest.entrypoints.console.context import CommandContext, pass_application

allow_option = click.option(
    "--allow", multiple=True, metavar="TOOL", help="Let this tool really run. Repeatable."
)


@click.group("runs")
def command() -> None:
    """List, show and replay the agent's runs, or make eval cases of them."""


@command.command("list")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path())
@list_runs_options
@pass_application
def list_runs(application: CommandContext, /, folder: str, **options: Any) -> None:
    """List the latest runs.

    \b
    harnest runs list helpdesk --with-errors --since 24h
    """
    project = application.container.projects().load(Path(folder))
    application.container.agents().call(project, "runs-list", options)


@command.command("show")
@show_run_options
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path())
@pass_application
def show_run(application: CommandContext, /, folder: str, **options: Any) -> None:
    """Show the steps of a run, and the line at which it failed.

    ID is a response's id, or the errorId that a caller was given.

    \b
    harnest runs show err_5d41402abc4b2a76 helpdesk
    """
    project = application.container.projects().load(Path(folder))
    application.container.agents().call(project, "runs-show", options)


@command.command("export")
@click.argument("id", required=False)
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path())
@click.option("--to", required=True, metavar="evals/NAME", help="The eval set to add to, or to make.")
@click.option("--answer", metavar="TEXT", help="The right answer, in place of the run's own.")
@click.option("--rubric", metavar="TEXT", help="What a judge should find true of the answer.")
@click.option(
    "--raised",
    type=click.Choice(["stub", "run"]),
    help="For a tool that raised: stub it with that error, or let it really run.",
)
@allow_option
@run_filter_options
@pass_application
def export_runs(
    application: CommandContext, /, id: str | None, folder: str | None, to: str, **options: Any
) -> None:
    """Save a run, or those that pass the filters, as eval cases.

    \b
    harnest runs export err_5d41402abc4b2a76 helpdesk --to evals/regressions
    harnest runs export helpdesk --rating bad --since 7d --to evals/rated-down
    """
    if any(options[name] for name in ("status", "with_errors", "rating", "user", "since")):
        if folder or (id and id.startswith(("resp_", "err_"))):
            raise click.UsageError("give a run's id or filters, not both")
        id, folder = None, id
    elif id is None:
        raise click.UsageError("give a run's id, or a filter such as --status failed")
    set_id = to.removeprefix("evals/").removesuffix(".evalset.json")
    project = application.container.projects().load(Path(folder or "."))
    application.container.agents().call(project, "runs-export", {"id": id, "set_id": set_id, **options})


@command.command("replay")
@click.argument("id")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path())
@allow_option
@pass_application
def replay_run(application: CommandContext, /, folder: str, **options: Any) -> Any:
    """Play a past run against today's code, and show what changed.

    It calls the real model. Tools give their recorded results, and do not run.

    \b
    harnest runs replay err_5d41402abc4b2a76 helpdesk --allow find_order
    """
    project = application.container.projects().load(Path(folder))
    return application.container.agents().call(project, "runs-replay", options)
