import shlex
from pathlib import Path

import click

from harnest.entrypoints.cli.application import Application, pass_application


@click.command("init")
@click.argument("folder", default=".", metavar="[DIR]", type=click.Path(path_type=Path))
@click.option("--framework", type=click.Choice(["adk", "langgraph"]), default="adk", show_default=True)
@click.option(
    "--mode",
    type=click.Choice(["managed", "advanced"]),
    default="managed",
    show_default=True,
    help="In advanced mode, agent.py builds the framework's own object.",
)
@click.option("--minimal", is_flag=True, help="Only the root files: no guides, tool or tests.")
@click.option(
    "--example", is_flag=True, help="Also a sample of each capability, named so that it is skipped."
)
@pass_application
def command(app: Application, folder: Path, framework: str, mode: str, minimal: bool, example: bool) -> None:
    """Create an agent project in DIR, a new or empty folder.

    Unless it is minimal, it runs and passes its tests straight away, with no key.

    \b
    harnest init helpdesk
    harnest init helpdesk --framework langgraph
    """
    if minimal and example:
        raise click.UsageError("--minimal and --example exclude each other")
    style = "minimal" if minimal else "example" if example else "guided"
    root = folder.resolve()
    app.container.edits().apply(root, app.container.scaffolds().project(root, framework, mode, style))

    app.say(f"Created {folder}, a{'n' if mode == 'advanced' else ''} {mode} {framework} agent. Next:\n")
    if root != Path.cwd():
        app.say(f"  cd {shlex.quote(str(folder))}")
    if minimal:
        app.say("  export OPENAI_MODEL=... OPENAI_API_KEY=...\n  harnest serve .")
    else:
        app.say('  harnest test . --smoke\n  harnest run . "Hello there"\n  harnest serve .')
        app.say("\nAn offline stand-in answers until you name a model: see .env.example.")
