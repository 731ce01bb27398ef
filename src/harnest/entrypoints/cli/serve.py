from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harnest.domain.common.errors import HarnestError
from harnest.domain.progress import Notice
from harnest.entrypoints.agent.options import serve_options
from harnest.entrypoints.cli.options import project_folder
from harnest.entrypoints.console.context import CommandContext, pass_application

if TYPE_CHECKING:
    from harnest.domain.project.reading.project import Project
    from harnest.domain.toolchain.agent_process.commands import PlaygroundPages

RELOAD_DRAIN_SECONDS = 10


@click.command("serve")
@project_folder
@serve_options
@click.option("--reload", is_flag=True, help="Restart the agent when you save a file. Only on localhost.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Also compile an artifact into DIR.",
)
@pass_application
def command(
    application: CommandContext, /, folder: Path, reload: bool, output: Path | None, workers: int, **http: Any
) -> Any:
    """Serve the agent over HTTP, with the Playground.

    Options override the `server` block of config.yaml.

    \b
    harnest serve helpdesk
    harnest serve helpdesk --reload
    harnest serve helpdesk --host 0.0.0.0 --allow-remote --workers 4
    """
    from harnest.domain.toolchain.agent_process.commands import ServeCommand

    if reload:
        for flag, given in {
            "--allow-remote": http["allow_remote"],
            "--output": output,
            "--workers": workers > 1,
        }.items():
            if given:
                raise click.UsageError(f"--reload cannot be used with {flag}")
    container = application.container
    project = container.projects().load(folder)
    if reload:
        _serve_each_edit(application, project, http)
    if output:
        container.compiler().compile(project, output)
    settings = project.plan.server
    pages = (
        _pages(application)
        if settings.get("operatorPages") or settings.get("playground", {}).get("enabled") is not False
        else None
    )
    return container.agents().send(
        project, ServeCommand(settings=settings, http=http, workers=workers, pages=pages)
    )


def _pages(application: CommandContext) -> "PlaygroundPages":
    """The API is served even where the Playground cannot be built."""
    from harnest.domain.toolchain.agent_process.commands import PlaygroundPages

    try:
        return PlaygroundPages(folder=application.container.assets().pages("playground"))
    except (HarnestError, OSError) as error:
        missing = f"The Playground is off: {error}"
        application.container.progress()(Notice(missing, warning=True))
        return PlaygroundPages(missing=missing)


def _serve_each_edit(application: CommandContext, project: "Project", http: dict[str, Any]) -> None:
    from harnest.domain.formats.server import LOOPBACK_HOSTS, resolve_settings
    from harnest.entrypoints.server.listener import listen

    if http["host"] not in (None, *LOOPBACK_HOSTS):
        raise click.UsageError("--reload serves only on loopback")
    http |= {"host": http["host"] or "127.0.0.1", "allowed_hosts": [], "drain_seconds": RELOAD_DRAIN_SECONDS}
    variables = application.container.agents().variables(project, dotenv=True)
    settings = resolve_settings(project.plan.server, variables, **http)
    http["port"] = settings.http.port  # the socket stays, whatever an edit says
    pages = _pages(application) if settings.playground.enabled or settings.operator_pages else None
    with listen(settings) as listener:
        application.container.reloader().serve(project.root, listener.fileno(), http, pages)
