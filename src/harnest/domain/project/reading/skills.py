"""Agent Skills: folders whose SKILL.md starts with a name and a description."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Annotated

from pydantic import ConfigDict, Field

from harnest.domain.common.documents.reading import Document, Faults, Format, Text, parse_yaml, read_text
from harnest.domain.common.documents.source import line_at, refusal
from harnest.domain.common.errors import InvalidProject
from harnest.domain.formats.config import Matching
from harnest.domain.formats.layout import is_skipped, join
from harnest.domain.formats.plan import SkillPlan
from harnest.domain.project.reading.tree import SourceTree

SKILL_FILE = "SKILL.md"
SKILL_TOOLS = frozenset({"list_skills", "load_skill", "load_skill_resource", "run_skill_script"})
"""An agent that has skills keeps these names for them."""

SKILL_NAME = Matching(r"(?!.{65})[a-z0-9]+(-[a-z0-9]+)*", "must be up to 64 characters in kebab-case")
_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_CUT_DESCRIPTION = re.compile(
    r"""^description:\s++[^\s"'|>#](?:.|\n(?=[ \t]))*?(?<=\S)[ \t]++#""", re.MULTILINE
)
"""An unquoted description, which may go on in indented lines, up to a comment."""


class FrontMatter(Format):
    """The head of SKILL.md. Other agents' keys may stand beside these."""

    model_config = ConfigDict(extra="ignore")

    name: Annotated[str, SKILL_NAME]
    description: Text = Field(max_length=1024, description="When the agent should load the skill.")


def skills_in(tree: SourceTree, folder: str, faults: Faults) -> Iterator[tuple[SkillPlan, bool]]:
    """Yield each skill in a folder, and whether it is free of faults.

    `faults` is given apart from the tree, since a plugin only skips a bad skill.
    """
    for path in _loose_files(tree, folder):
        faults.add(
            path, "does not belong here: a skill is a folder", f"Make it {folder}/<name>/{SKILL_FILE}."
        )
    for entry in tree.discoverable(folder):
        if entry.kind == "file":
            continue
        path = join(folder, entry.name)
        description = None
        with faults.collecting():
            description = _front_matter(tree, path, entry.name).description.strip()
        skill = SkillPlan(
            name=entry.name, description=description or "", path=path, version=tree.digest(path)
        )
        yield skill, description is not None


def _loose_files(tree: SourceTree, folder: str) -> Iterator[str]:
    """Markdown is passed over as notes, unless its front matter shows that it was meant as a skill."""
    for name, entry in tree.listing(folder).items() if tree.is_folder(folder) else ():
        path = join(folder, name)
        if entry.kind == "file" and not name.startswith(("_", ".")):
            with suppress(InvalidProject):
                if not is_skipped(name) or _OPENING.match(read_text(tree.files, tree.root, path)):
                    yield path


def _front_matter(tree: SourceTree, folder: str, name: str) -> FrontMatter:
    path = join(folder, SKILL_FILE)
    if tree.entry(path) is None:
        raise refusal(path, "is missing", tree.rename_to(path) or "Every skill's folder needs one.")
    document = read_front_matter(tree, path, f"'name: {name}', 'description: ...'")
    front_matter = document.validate(FrontMatter)
    if front_matter.name != name:
        cause = f"is {front_matter.name!r}, but the folder is {name!r}"
        raise InvalidProject([document.fault(("name",), cause, "Make the two the same.")])
    return front_matter


_parse_once = lru_cache(maxsize=4096)(parse_yaml)
"""An edit reads the project before and after, and skills' YAML is most of that time."""


def read_front_matter(tree: SourceTree, path: str, lines: str) -> Document:
    """Parse the YAML at the head of a Markdown file. `lines` is what an error suggests putting there."""
    text = read_text(tree.files, tree.root, path)
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not closing:
        repair = f"Start it with the lines '---', {lines} and '---'."
        raise refusal(path, "has no front matter between two '---' lines", repair, line=1)
    head = text[: closing.start()]
    document = _parse_once(head, path)
    if cut := _CUT_DESCRIPTION.search(head):
        cause = "is cut short at '#', which starts a comment in YAML"
        repair = "Put the description in quotation marks, or the comment on a line of its own."
        line = line_at(head, cut.end() - 1)
        tree.faults.append(
            replace(document.fault(("description",), cause, repair), line=line, severity="warning")
        )
    return document
