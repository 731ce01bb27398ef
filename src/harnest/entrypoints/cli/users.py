"""The `users` commands."""

from pathlib import Path

import click

from harnest.entrypoints.agent.options import confirm_erasure, erase_user_options, export_user_options
from harnest.entrypoints.console.context import CommandContext, pass_application


@click.group("users")
def command() -> None:
    """Export or erase all that is held for one user."""


@command.command("export")
@export_user_options
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path())
@pass_application
def export_user(application: CommandContext, /, id: str, folder: str, file: str) -> None:
    """Write a user's data to a zip file.

    \b
    harnest users export ana helpdesk --to ana.zip
    """
    project = application.container.projects().load(Path(folder))
    application.container.agents().call(project, "users-export", {"id": id, "file": file})


@command.command("erase")
@erase_user_options
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path())
@pass_application
def erase_user(application: CommandContext, /, id: str, folder: str, yes: bool) -> None:
    """Stop a user's turns and tasks, and delete their data.

    The agent may be serving. The user's runs stay in the ledger, with no user.

    \b
    harnest users erase ana helpdesk --yes
    """
    project = application.container.projects().load(Path(folder))
    if not yes:
        confirm_erasure(id)
    application.container.agents().call(project, "users-erase", {"id": id})
