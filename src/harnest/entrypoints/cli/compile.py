from pathlib import Path

import click

from harnest.entrypoints.cli.options import project_folder
from harnest.entrypoints.console.context import CommandContext, pass_application

_PATH = click.Path(path_type=Path)


@click.command("compile")
@project_folder
@click.option(
    "-o",
    "--output",
    required=True,
    type=_PATH,
    help="Where to write the build: outside the project, or below its .harnest/.",
)
@click.option(
    "--entrypoint",
    metavar="agent:NAME",
    help="The agent to build, in place of spec.entrypoint in config.yaml.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["directory", "executable", "image"]),
    help="What to build. Default: directory.",
)
@click.option(
    "--runtime", type=_PATH, metavar="PACK", help="Build an executable, or an image, on this runtime pack."
)
@click.option("--embed-runtime", is_flag=True, help="Put Python and the packages inside the executable.")
@pass_application
def command(
    application: CommandContext,
    folder: Path,
    output: Path,
    entrypoint: str | None,
    form: str | None,
    runtime: Path | None,
    embed_runtime: bool,
) -> None:
    """Build a directory artifact, a native executable or a container image.

    Compiling needs no secrets. A directory build prints its manifest as one line of JSON.

    \b
    harnest compile helpdesk -o build/helpdesk
    harnest compile helpdesk -o dist/helpdesk --format executable
    harnest compile helpdesk -o dist/helpdesk.tar --format image
    harnest compile helpdesk -o dist/helpdesk --runtime dist/runtime
    """
    if form in ("executable", "image") or runtime or embed_runtime:
        if form == "directory":
            raise click.UsageError(
                "--runtime and --embed-runtime build an executable, not --format directory"
            )
        from harnest.entrypoints.containers.runtime_packs import PacksContainer

        packs = application.compose(PacksContainer)
        built = (
            packs.images().compile(folder, output, runtime=runtime, entrypoint=entrypoint)
            if form == "image"
            else packs.executables().compile(
                folder, output, runtime=runtime, embed=embed_runtime, entrypoint=entrypoint
            )
        )
        application.say(str(built))
        return

    project = application.container.projects().load(folder, thorough=True, entrypoint=entrypoint)
    artifact = application.container.compiler().compile(project, output)
    kept, left_out = len(artifact.manifest.files), len(artifact.report.left_out)
    missing = f" Project files left out: {left_out} (see `harnest inspect`)." if left_out else ""
    application.note(f"Wrote {kept} files to {output}.{missing}")
    application.say_json(artifact.manifest.model_dump(mode="json"), indent=None)
