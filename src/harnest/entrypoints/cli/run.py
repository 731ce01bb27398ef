import os
from pathlib import Path
from typing import Any

import click

from harnest.domain.common.errors import HarnestError
from harnest.domain.formats.layout import CONFIG_FILE
from harnest.entrypoints.agent.options import message_to_send, run_options
from harnest.entrypoints.console.context import CommandContext, pass_application


@click.command("run")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path())
@run_options
@pass_application
def command(application: CommandContext, /, folder: str, message: str | None, **options: Any) -> None:
    """Send the agent a message, or chat with it.

    The message is the argument or standard input. On a terminal, no message opens a chat, and approvals are
    asked for. The answer goes to standard output, and tool progress to standard error.

    \b
    harnest run helpdesk "Where is order 1042?"
    harnest run helpdesk --output json < question.txt
    harnest run helpdesk "What is broken here?" --attach photo.jpg
    harnest run helpdesk
    cd helpdesk && harnest run "Where is order 1042?"
    """
    # Inside a project, a lone argument is the message. Path.is_dir would raise on a long one.
    if Path(CONFIG_FILE).exists() and not os.path.isdir(folder):  # noqa: PTH112
        if message is not None:
            raise HarnestError(
                f"{folder} is not a folder\n  Inside an agent's folder, give only the message, in quotes."
            )
        folder, message = ".", folder
    project = application.container.projects().load(Path(folder))
    options["message"] = message_to_send(message, enabled=project.plan.cli)
    application.container.agents().call(project, "run", options)
