"""Which of an existing agent's packages may not come from the public index.

That index may have a stranger's package of the same name, which importing would install and run.
"""

import re
from collections.abc import Iterable
from typing import Any

from packaging.utils import canonicalize_name
from pydantic import AliasPath, BaseModel, Field

INDEX_OPTION = re.compile(r"(?:-i|-f|--index-url|--extra-index-url|--find-links)[\s=]*(.*)|--no-index")
PUBLIC_INDEX = re.compile(r"https://pypi\.(python\.)?org/simple/?")
UV_INDEX_KEYS = ("index-url", "extra-index-url", "find-links")


class PackageSources(BaseModel):
    """What a pyproject.toml says of where its packages come from."""

    uv: dict[str, Any] = Field({}, validation_alias=AliasPath("tool", "uv"))
    uv_sources: dict[str, Any] = Field({}, validation_alias=AliasPath("tool", "uv", "sources"))
    uv_indexes: list[dict[str, Any]] = Field([], validation_alias=AliasPath("tool", "uv", "index"))
    pdm_indexes: list[dict[str, Any]] = Field([], validation_alias=AliasPath("tool", "pdm", "source"))
    poetry_indexes: list[dict[str, Any]] = Field([], validation_alias=AliasPath("tool", "poetry", "source"))
    poetry: dict[str, Any] = Field({}, validation_alias=AliasPath("tool", "poetry", "dependencies"))

    def with_own_source(self) -> set[str]:
        """Name the packages that are tied to a path, a repository, a URL or an index."""
        in_poetry = (
            name
            for name, declared in self.poetry.items()
            for entry in (declared if isinstance(declared, list) else [declared])
            if isinstance(entry, dict) and entry.keys() & {"path", "source", "git", "url"}
        )
        return {canonicalize_name(name) for name in (*self.uv_sources, *in_poetry)}

    def has_own_index(self, requirement_lines: Iterable[str]) -> bool:
        """Say whether any package at all may come from another index than the public one."""
        urls = [
            index["url"]
            for index in (*self.uv_indexes, *self.pdm_indexes, *self.poetry_indexes)
            if "url" in index and not index.get("explicit") and index.get("priority") != "explicit"
        ]
        for given in filter(None, map(self.uv.get, UV_INDEX_KEYS)):
            urls += given if isinstance(given, list) else [given]
        urls += [option[1] for option in map(INDEX_OPTION.fullmatch, requirement_lines) if option]
        return not all(PUBLIC_INDEX.fullmatch(str(url)) for url in urls)
