"""The packages that an existing agent needs, less those that Harnest provides."""

import re
from collections.abc import Iterator

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from harnest.domain.adoption.origin import Entrypoint, Origin
from harnest.domain.documents import read_text
from harnest.domain.project.dependencies import OWNED_PACKAGES
from harnest.domain.project.layout import join

REPLACED_SERVERS = frozenset({"langgraph-api", "langgraph-cli", "langgraph-runtime-inmem"})


def carried_requirements(origin: Origin, entrypoint: Entrypoint, notes: list[str]) -> list[str]:
    carried = []
    for source, text in _declared(origin, entrypoint, notes):
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            # Not quoted: an index option may hold a password.
            notes.append(f"{source} is no plain requirement. Add what it stood for to pyproject.toml.")
            continue
        name = canonicalize_name(requirement.name)
        if name not in OWNED_PACKAGES | REPLACED_SERVERS:
            carried.append(str(requirement))
        elif name in OWNED_PACKAGES and requirement.extras:
            extras = ", ".join(sorted(requirement.extras))
            notes.append(
                f"Harnest installs {name} without its extras ({extras}). Add the packages that you use."
            )
        elif name in OWNED_PACKAGES and any(each.operator != ">=" for each in requirement.specifier):
            notes.append(f"{requirement} is dropped, since Harnest chooses that version. Run the tests.")
    return list(dict.fromkeys(carried))


def _declared(origin: Origin, entrypoint: Entrypoint, notes: list[str]) -> Iterator[tuple[str, str]]:
    """Each requirement, with where it stands."""
    yield from (("A dependency in langgraph.json", text) for text in entrypoint.requirements)
    if "pyproject.toml" in origin.paths:
        data = origin.tree.document("pyproject.toml").data
        yield from (
            ("A dependency in pyproject.toml", str(text))
            for text in data.get("project", {}).get("dependencies", ())
        )
        tools = data.get("tool", {})
        if tools.get("poetry", {}).get("dependencies") or tools.get("uv", {}).get("sources"):
            notes.append("Copy what [tool.poetry.dependencies] or [tool.uv.sources] held to pyproject.toml.")
    package = join(entrypoint.code, entrypoint.module.partition(".")[0])
    for path in dict.fromkeys(join(folder, "requirements.txt") for folder in ("", entrypoint.code, package)):
        if path in origin.paths:
            for number, line in enumerate(
                read_text(origin.tree.files, origin.tree.root, path).splitlines(), 1
            ):
                if text := re.sub(r"(^|\s)(#|--hash).*|\\$", "", line).strip():
                    yield f"{path}:{number}", text
