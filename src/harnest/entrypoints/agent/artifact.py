"""The agent process as an artifact starts it, alone or inside an executable."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from harnest.domain.common.errors import HarnestError
from harnest.domain.toolchain.artifacts import layout
from harnest.entrypoints.agent.lifetime import import_framework_quickly, run_process
from harnest.entrypoints.agent.options import (
    backup_options,
    confirm_erasure,
    erase_user_options,
    export_user_options,
    list_runs_options,
    message_to_send,
    restore_options,
    run_options,
    serve_options,
    show_run_options,
    usage_options,
)
from harnest.entrypoints.console.process import run_command_line
from harnest.entrypoints.startup import import_injector

if TYPE_CHECKING:
    from harnest.domain.formats.plan import ApplicationPlan
    from harnest.domain.runtime.application.application import Application

SERVER_FILE_LIMIT = 64 * 1024


@dataclass
class _Artifact:
    folder: Path
    server_file: Path | None = None

    @cached_property
    def plan(self) -> "ApplicationPlan":
        from pydantic import ValidationError

        from harnest.domain.formats.plan import ApplicationPlan

        try:
            return ApplicationPlan.model_validate_json((self.folder / layout.PLAN).read_bytes())
        except ValidationError:
            cause = "is damaged, or was compiled by a newer Harnest"
            raise HarnestError(f"{self.folder / layout.PLAN} {cause}\n  Compile the agent again.") from None

    def prepare(self) -> Path:
        """Apply spec.environment, below the process's own variables. Returns the source's folder."""
        for name, value in self.plan.environment.items():
            os.environ.setdefault(name, value)
        return self.folder / layout.SOURCE

    def perform(self, name: str, **options: Any) -> Any:
        source = self.prepare()
        from harnest.domain.toolchain.agent_process.commands import parse_command
        from harnest.entrypoints.agent.commands import perform

        command = parse_command(name, options)
        return perform(command, self.plan, source, importer=import_framework_quickly, in_project=False)

    @property
    def pages(self) -> dict[str, Any]:
        folder = self.folder / layout.PAGES
        missing = "This build has no pages. Set server.operatorPages in config.yaml, and compile again."
        return {"in_artifact": True, **({"folder": folder} if folder.is_dir() else {"missing": missing})}

    def server_settings(self) -> Any:
        from harnest.domain.common.documents.reading import parse_yaml, read_text
        from harnest.domain.formats.server import ServerFile
        from harnest.entrypoints.containers.base import BaseContainer

        # Resolved, because a mounted configuration file is often a link.
        path = (self.server_file or self.folder / layout.SERVER).resolve()
        text = read_text(BaseContainer().files(), path.parent, str(path), SERVER_FILE_LIMIT)
        return parse_yaml(text, str(path)).validate(ServerFile).model_dump()


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--server-config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Serve with these settings in place of the packaged server.yaml.",
)
@click.pass_obj
def _launcher(artifact: _Artifact, server_config: Path | None) -> None:
    """An agent compiled by Harnest."""
    artifact.server_file = server_config
    import_injector()


@_launcher.command()
@run_options
@click.pass_obj
def run(artifact: _Artifact, /, message: str | None, **options: Any) -> Any:
    """Send the agent a message, or chat with it."""
    return artifact.perform("run", message=message_to_send(message, enabled=artifact.plan.cli), **options)


@_launcher.command()
@serve_options
@click.pass_obj
def serve(artifact: _Artifact, /, workers: int, **http: Any) -> Any:
    """Serve the agent over HTTP."""
    settings = artifact.server_settings()
    return artifact.perform("serve", settings=settings, http=http, workers=workers, pages=artifact.pages)


@_launcher.command()
@click.pass_obj
def mcp(artifact: _Artifact) -> Any:
    """Serve the agent to an MCP client, on standard input and output."""
    return artifact.perform("mcp-stdio")


@_launcher.command()
@backup_options
@click.pass_obj
def backup(artifact: _Artifact, /, file: str) -> Any:
    """Copy the agent's stored data to a file."""
    return artifact.perform("backup", file=file)


@_launcher.command()
@restore_options
@click.pass_obj
def restore(artifact: _Artifact, /, file: str) -> Any:
    """Replace the agent's stored data with a backup."""
    return artifact.perform("restore", file=file)


@_launcher.group()
def runs() -> None:
    """List the agent's runs, or show why one failed."""


@runs.command("list")
@list_runs_options
@click.pass_obj
def list_runs(artifact: _Artifact, /, **options: Any) -> Any:
    """List the latest runs."""
    return artifact.perform("runs-list", **options)


@runs.command("show")
@show_run_options
@click.pass_obj
def show_run(artifact: _Artifact, /, **options: Any) -> Any:
    """Show the steps of a run. ID is a response's id, or an errorId."""
    return artifact.perform("runs-show", **options)


@_launcher.command()
@usage_options
@click.pass_obj
def usage(artifact: _Artifact, /, **options: Any) -> Any:
    """Sum tokens and cost by day, user or model."""
    return artifact.perform("usage", **options)


@_launcher.group()
def users() -> None:
    """Export or erase all that is held for one user."""


@users.command("export")
@export_user_options
@click.pass_obj
def export_user(artifact: _Artifact, /, **options: Any) -> Any:
    """Write a user's data to a zip file."""
    return artifact.perform("users-export", **options)


@users.command("erase")
@erase_user_options
@click.pass_obj
def erase_user(artifact: _Artifact, /, id: str, yes: bool) -> Any:
    """Stop a user's turns and tasks, and delete their data."""
    if not yes:
        confirm_erasure(id)
    return artifact.perform("users-erase", id=id)


def main(folder: str) -> NoReturn:
    """Run the launcher of the artifact in `folder`."""
    program = os.environ.pop("HARNEST_AGENT_PROGRAM", layout.LAUNCHER)
    run_process(lambda: run_command_line(_launcher, program, obj=_Artifact(Path(folder))))


def load(folder: str) -> "Application":
    """Load the artifact in `folder` into this process, for its agent.py."""
    from harnest.entrypoints.containers.agent import AgentContainer

    artifact = _Artifact(Path(folder))
    return AgentContainer(root=artifact.prepare(), plan=artifact.plan).application()
