"""The packages that an existing agent needs, less those that Harnest provides."""

import re
from collections.abc import Iterator
from copy import copy

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from pydantic import AliasPath, Field

from harnest.domain.common.documents.reading import read_text
from harnest.domain.formats.layout import join
from harnest.domain.project.importing.origin import Entrypoint, Origin
from harnest.domain.project.importing.own_sources import PackageSources
from harnest.domain.project.importing.poetry import poetry_requirements
from harnest.domain.project.reading.dependencies import OWNED_PACKAGES

REPLACED_SERVERS = frozenset({"langgraph-api", "langgraph-cli", "langgraph-runtime-inmem"})
FOLLOW_THE_FRAMEWORK = re.compile(r"google-genai|google-cloud-aiplatform|langchain-core|langgraph-.*")
"""Packages whose versions the framework decides, so that an upper bound fits only its old release."""


class _Pyproject(PackageSources):
    dependencies: list[str] = Field([], validation_alias=AliasPath("project", "dependencies"))


def carried_requirements(origin: Origin, entrypoint: Entrypoint, notes: list[str]) -> list[str]:
    """List the requirements to copy into the new project. Those needing a person go to `notes`."""
    has_file = "pyproject.toml" in origin.paths
    pyproject = origin.tree.document("pyproject.toml").validate(_Pyproject) if has_file else _Pyproject()
    declared = list(_declared(origin, entrypoint, pyproject))
    has_own_index = pyproject.has_own_index(text for _, text in declared)
    carried: list[str] = []
    left_out: list[str] = []
    for source, text in declared:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            # Not quoted: an index option may hold a password.
            notes.append(f"{source} is not a package requirement. Add what it installs to pyproject.toml.")
            continue
        name = canonicalize_name(requirement.name)
        if name not in OWNED_PACKAGES | REPLACED_SERVERS:
            if name == "google-cloud-aiplatform":
                requirement.extras.discard("adk")  # It would choose ADK's version.
            may_be_private = not requirement.url and (has_own_index or name in pyproject.with_own_source())
            (left_out if may_be_private else carried).append(
                relaxed(requirement, notes) if FOLLOW_THE_FRAMEWORK.fullmatch(name) else str(requirement)
            )
        elif name in OWNED_PACKAGES and requirement.extras:
            extras = ", ".join(sorted(requirement.extras))
            notes.append(
                f"Harnest installs {name} without its extras ({extras}). Add the packages that you use."
            )
        elif name in OWNED_PACKAGES and any(each.operator != ">=" for each in requirement.specifier):
            notes.append(f"{requirement} is dropped, since Harnest chooses that version. Run the tests.")
    if left_out:
        notes.append(
            "These may come from a source of your own, and the public index may have a stranger's package of "
            f"the same name, so they are left out: {', '.join(dict.fromkeys(left_out))}. Add them to "
            "pyproject.toml, with their [tool.uv.sources] or [[tool.uv.index]]."
        )
    return list(dict.fromkeys(carried))


def relaxed(requirement: Requirement, notes: list[str]) -> str:
    """Return a requirement without its upper bounds, and add a note if it had any."""
    floors = [
        str(bound) if bound.operator in (">", ">=", "!=") else f">={bound.version.removesuffix('.*')}"
        for bound in requirement.specifier
        if bound.operator not in ("<", "<=")
    ]
    wider = copy(requirement)
    wider.specifier = SpecifierSet(",".join(floors))
    if wider != requirement:
        notes.append(f"{requirement} is relaxed to {wider}, to fit the framework's version. Run the tests.")
    return str(wider)


def _declared(origin: Origin, entrypoint: Entrypoint, pyproject: _Pyproject) -> Iterator[tuple[str, str]]:
    """Each requirement, with where it stands."""
    yield from (("A dependency in langgraph.json", text) for text in entrypoint.requirements)
    yield from (("A dependency in pyproject.toml", text) for text in pyproject.dependencies)
    if not pyproject.dependencies:  # Beside that list, Poetry's table only adds to its entries.
        for name, text in poetry_requirements(pyproject.poetry):
            yield f"Poetry's entry for {name}", text
    package = join(entrypoint.code, entrypoint.module.partition(".")[0])
    for path in dict.fromkeys(join(folder, "requirements.txt") for folder in ("", entrypoint.code, package)):
        if path in origin.paths:
            for number, line in enumerate(
                read_text(origin.tree.files, origin.tree.root, path).splitlines(), 1
            ):
                if text := re.sub(r"(^|\s)(#|--hash).*|\\$", "", line).strip():
                    yield f"{path}:{number}", text
