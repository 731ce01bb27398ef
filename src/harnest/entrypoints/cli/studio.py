from pathlib import Path

import click

from harnest.entrypoints.cli.options import project_folder
from harnest.entrypoints.console.context import CommandContext, pass_application


@click.command("studio")
@project_folder
@click.option("--workspace", type=click.Path(path_type=Path), metavar="DIR", help="Another way to give DIR.")
@click.option(
    "--port", type=click.IntRange(1, 65535), default=1940, show_default=True, help="The port to listen on."
)
@click.option("--python", metavar="EXE", help="Run Studio and its commands with this interpreter.")
@pass_application
def command(app: CommandContext, folder: Path, workspace: Path | None, port: int, python: str | None) -> None:
    """Open the visual builder: see, change, connect and test agents.

    DIR is an agent's folder, or a folder to find agents in. Studio listens on 127.0.0.1 and prints a private
    URL. Ctrl+C stops it, with everything that it started.

    \b
    harnest studio
    harnest studio examples --port 1941
    """
    from harnest.entrypoints.containers.studio import StudioContainer
    from harnest.entrypoints.studio.interpreter import continue_in

    if workspace and folder != Path():
        raise click.UsageError("Give DIR or --workspace, not both.")
    workspace = workspace or folder
    if python := python or app.python:
        arguments = ["studio", "--workspace", str(workspace), "--port", str(port)]
        app.python = continue_in(python, arguments, app.container.processes())

    from harnest.entrypoints.studio.server import serve

    container = app.compose(StudioContainer)
    container.folder.override(workspace)

    def announce(url: str) -> None:
        app.note(f"Harnest Studio is running on {container.workspace().folder}. Open this private URL:")
        app.say(url)
        app.note("Press Ctrl+C to stop it.")

    serve(container, port, announce)
