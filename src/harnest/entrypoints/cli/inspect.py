from pathlib import Path

import click

from harnest.entrypoints.console.context import CommandContext, pass_application


@click.command()
@click.argument("build", type=click.Path(path_type=Path))
@click.option(
    "--all", "everything", is_flag=True, help="List every package and agent file, not only the largest."
)
@click.option("--json", "as_json", is_flag=True, help="Print the whole report as JSON.")
@pass_application
def command(application: CommandContext, build: Path, everything: bool, as_json: bool) -> None:
    """Show what a build holds, why, and what is large.

    BUILD is a directory artifact, a runtime pack, an executable, an image, or the report of one.

    \b
    harnest inspect dist/helpdesk
    harnest inspect dist/runtime --all
    """
    from harnest.entrypoints.containers.runtime_packs import PacksContainer

    report = application.compose(PacksContainer).build_reports().read(build)
    if as_json:
        application.say_json(report.model_dump(mode="json"))
    else:
        from harnest.entrypoints.cli.pack_views import report_view

        application.out.print(report_view(report, everything=everything))
