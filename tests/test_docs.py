"""The manual is held to the product: its commands run, and its links lead somewhere."""

import ast
import json
import re
import tarfile
from importlib import import_module
from urllib.parse import unquote

import click
import pytest

from harnest.entrypoints.cli import harnest as command_line
from support.manual import REPOSITORY, Page, Reader
from support.packs import Workbench

PAGES = sorted(
    path
    for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md")
    for path in REPOSITORY.glob(pattern)
    if ".harnest" not in path.relative_to(REPOSITORY).parts
)


def test_the_tutorial_works_as_written(tmp_path, monkeypatch):
    with Reader(tmp_path, Workbench(tmp_path / "bench", monkeypatch)) as reader:
        for block in Page(REPOSITORY / "docs/start/tutorial.md").blocks():
            reader.follow(*block)

    assert json.loads((tmp_path / "result.json").read_text())["summary"]["passedCases"] == 2
    assert (tmp_path / "dist/greenhouse").is_file()
    with tarfile.open(tmp_path / "dist/greenhouse.tar") as image:
        assert "index.json" in image.getnames()


def test_the_readmes_first_agent_works_as_written(tmp_path):
    blocks = [
        block for block in Page(REPOSITORY / "README.md").blocks() if block[1].startswith("harnest init")
    ]

    assert blocks
    for number, block in enumerate(blocks):
        (tmp_path / str(number)).mkdir()
        with Reader(tmp_path / str(number)) as reader:
            reader.follow(*block)


def leads_somewhere(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in Page(target).anchors())


def test_every_relative_link_leads_somewhere():
    links = [(page, link) for page in PAGES for link in Page(page).links()]

    assert links
    broken = [f"{page.name}: {link}" for page, link in links if not leads_somewhere(page, link)]
    assert not broken, "\n".join(broken)


def test_every_python_block_parses_and_what_it_imports_from_harnest_exists():
    projects_own = re.compile(r"harnest\.(lib|models|tasks|extensions)\.")
    blocks = [text for page in PAGES for language, text, _ in Page(page).blocks() if language == "python"]
    imports = [
        (node.module, alias.name)
        for text in blocks
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("harnest")
        if not projects_own.match(node.module)
        for alias in node.names
    ]

    assert imports
    for module, name in imports:
        assert hasattr(import_module(module), name) or import_module(f"{module}.{name}")


def unknown_word(words):
    """The first command or option among these that the command line does not have."""
    command, context = command_line, click.Context(command_line)
    for word in words:
        if word.startswith("-"):
            options = (
                name for each in command.get_params(context) for name in each.opts + each.secondary_opts
            )
            if word not in options:
                return word
        elif isinstance(command, click.Group) and re.fullmatch(r"[a-z-]+", word):
            command = command.get_command(context, word)
            if command is None:
                return word
    return None


@pytest.mark.parametrize("words", [["serve", "--prot"], ["add", "tools"]])
def test_a_misspelt_command_is_noticed(words):
    assert unknown_word(words) == words[-1]


def test_every_command_and_option_that_a_page_shows_exists():
    shown = re.compile(r"(?:^(?:\$ )?|`)harnest ((?:(?! -- )[^`#|<>\n])+)", re.MULTILINE)
    commands = [(page, line) for page in PAGES for line in shown.findall(page.read_text(encoding="utf-8"))]
    commands = [(page, line) for page, line in commands if not line.startswith("eval [")]  # a report's title

    assert commands
    assert [f"{page.name}: harnest {line}" for page, line in commands if unknown_word(line.split())] == []
