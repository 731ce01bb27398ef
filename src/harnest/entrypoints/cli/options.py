from pathlib import Path

import click

project_folder = click.argument("folder", metavar="[DIR]", default=".", type=click.Path(path_type=Path))
