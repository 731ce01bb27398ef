from pathlib import Path
from typing import Any

import click

from harnest.entrypoints.agent.options import message_to_send, run_options
from harnest.entrypoints.cli.application import Application, pass_application
from harnest.entrypoints.cli.options import project_folder


@click.command("run")
@project_folder
@run_options
@pass_application
def command(application: Application, /, folder: Path, message: str | None, **options: Any) -> None:
    """Send the agent a message, or chat with it.

    The message is the argument or standard input. On a terminal, no message opens a chat, and approvals are
    asked for. The answer goes to standard output, and tool progress to standard error.

    \b
    harnest run helpdesk "Where is order 1042?"
    harnest run helpdesk --output json < question.txt
    harnest run helpdesk
    """
    project = application.container.projects().load(folder)
    options["message"] = message_to_send(message, enabled=project.plan.cli)
    application.container.agents().call(project, "run", options)
