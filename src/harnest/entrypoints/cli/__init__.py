"""The `harnest` command. A command's module is imported only when that command runs."""

from importlib import import_module
from keyword import iskeyword

import click

from harnest.domain.common.release import VERSION
from harnest.entrypoints.console.context import CommandContext, run_tool

# Section -> command -> summary. Each command is `command` in the module of its name.
COMMANDS = {
    "Build": {
        "init": "Create an agent project.",
        "import": "Bring in an existing ADK or LangGraph agent.",
        "add": "Add a tool, subagent, MCP client, eval or other capability.",
        "check": "Find faults in a project without running it.",
        "knowledge": "Search the agent's knowledge bases.",
        "studio": "Open the visual builder.",
    },
    "Run": {
        "test": "Run unit tests, smoke tests and evals.",
        "optimize": "Improve the agent's instructions against its evals.",
        "run": "Send the agent a message, or chat with it.",
        "serve": "Serve the agent over HTTP, with the Playground.",
        "runs": "List, show and replay the agent's runs, or make eval cases of them.",
        "usage": "Sum tokens and cost by day, user or model.",
        "users": "Export or erase all that is held for one user.",
        "backup": "Copy the agent's stored data to a file.",
        "restore": "Replace the agent's stored data with a backup.",
    },
    "Ship": {
        "compile": "Build an artifact, a native executable or an image.",
        "runtime": "Build a runtime pack that executables share.",
        "inspect": "Show what a build holds, and why.",
        "cache": "List or remove what executables have unpacked.",
    },
    "Reuse": {
        "extensions": "Create, find and install extensions.",
        "plugins": "Install Agent Plugins.",
        "mcp": "Query a project's MCP servers, or serve its agent over MCP.",
        "pack": "Check a project pack of company defaults.",
        "upgrade": "Apply a newer project pack to a project.",
    },
    "More": {
        "env": "Prepare an agent's locked environment.",
        "doctor": "Check that this machine can run Harnest.",
        "skills": "Give a coding assistant Harnest's manual.",
        "completion": "Print the completion script for a shell.",
        "harness": "Build a feature from a spec and have it judged.",
    },
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in COMMANDS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = f"{cmd_name}_" if iskeyword(cmd_name) else cmd_name
        command: click.Command = import_module(f"{__name__}.{module}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:  # click suggests only from the commands that it has loaded.
            raise click.NoSuchCommand(args[0], possibilities=self.list_commands(ctx), ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(10), summary) for name, summary in section.items()])


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="harnest", message="%(prog)s %(version)s")
@click.option(
    "--python",
    envvar="HARNEST_PYTHON",
    metavar="EXE",
    help="Run agents with this interpreter in place of a managed environment.",
)
@click.pass_context
def harnest(ctx: click.Context, python: str | None) -> None:
    """Turn a folder into a tested, served and shippable ADK or LangGraph agent.

    \b
    harnest init helpdesk
    harnest test helpdesk
    harnest serve helpdesk
    """
    ctx.ensure_object(CommandContext).python = python


def main() -> None:
    """Run the `harnest` program."""
    run_tool(harnest, "harnest")
