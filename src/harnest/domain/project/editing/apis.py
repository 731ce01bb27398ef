"""The files of a client for an HTTP API: a copy of its description, and the operations that were picked."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from string import Template
from typing import Any

from harnest.domain.common.errors import HarnestError, with_suggestion
from harnest.domain.formats.openapi.document import ApiDocument, UnsupportedSpec
from harnest.domain.formats.openapi.operations import Operation, operations_of, server_of
from harnest.domain.project.editing.capabilities import HttpEndpoint, literal, python_name
from harnest.domain.project.editing.scaffolds import Scaffolds
from harnest.domain.project.editing.templates import capabilities as templates
from harnest.domain.project.edits import Write

MAX_UNPICKED = 30
"""A model chooses badly among more tools, and pays for each in every request."""
_SAMPLE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w+/=\\\s.]*?-----END [A-Z ]*PRIVATE KEY-----")
"""Some descriptions have one as an example, and no file with a private key enters a build."""


@dataclass(frozen=True)
class ApiClient:
    """A planned client: the writes that add it, the address that it calls, and its operations."""

    writes: list[Write]
    url: str
    operations: list[Operation]


class Apis:
    """Lists an API's operations and plans its client, for `harnest add api` and for Studio."""

    def __init__(self, read: Callable[[str], bytes], scaffolds: Scaffolds) -> None:
        self._read, self._scaffolds = read, scaffolds

    def survey(self, source: str, patterns: Sequence[str] = ()) -> tuple[list[Operation], str | None]:
        """Return the operations that match, or all of them, and the address that the description names."""
        with _explained():
            document = ApiDocument(self._read(source))
            return picked(document, patterns or ["*"]), server_of(document, source)

    def client(
        self,
        root: Path,
        source: str,
        *,
        name: str,
        patterns: Sequence[str],
        base_url: str | None,
        owner: str,
        **token: Any,
    ) -> ApiClient:
        """Plan a client. `token` has the fields of `HttpEndpoint` that say how a token is sent."""
        with _explained():
            content = self._read(source)
            document = ApiDocument(content)
            operations = picked(document, patterns)
            if not (url := base_url or server_of(document, source)):
                raise UnsupportedSpec("names no server with a whole address. Give --base-url")
            files = api_files(name, content, document, operations, HttpEndpoint(url=url, **token))
        return ApiClient(self._scaffolds.api_client(root, *files, owner), url, operations)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnsupportedSpec as error:
        raise HarnestError(f"the API's description {error}") from None


def picked(document: ApiDocument, patterns: Sequence[str]) -> list[Operation]:
    """Return the operations whose names match. With no pattern, return all of a small API's."""
    offered = operations_of(document)
    if not patterns and len(offered) > MAX_UNPICKED:
        raise HarnestError(
            f"the API has {len(offered):,} operations, too many to give a model\n"
            "  See them with --list, and pick some with --operation."
        )
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in offered):
            raise HarnestError(with_suggestion(f"the API has no operation {pattern!r}.", pattern, offered))
    return [each for name, each in offered.items() if any(fnmatchcase(name, p) for p in patterns or "*")]


def api_files(
    name: str, content: bytes, document: ApiDocument, operations: Sequence[Operation], endpoint: HttpEndpoint
) -> tuple[dict[str, str], dict[str, bytes]]:
    """Return the client's source, for an agent's folder, and the description, for the project's."""
    name = python_name(name)
    for operation in operations:
        operation.arguments()  # A fault is better met now than when the agent starts.
    copy = f"mcp/_specs/{name}.{'json' if document.is_json else 'yaml'}"
    names = "".join(f"            {literal(each.name)},\n" for each in operations)
    arguments = [literal(copy), f"base_url={literal(endpoint.url)}", *endpoint.header_arguments()]
    lines = "".join(f"        {argument},\n" for argument in (*arguments, f"tools=[\n{names}        ]"))
    source = Template(templates.MCP_CLIENT).substitute(name=name, constructor="from_openapi", arguments=lines)
    if writing := "".join(f"        {literal(each.name)},\n" for each in operations if each.writes):
        guard = Template(templates.API_APPROVAL).substitute(name=name, tools=writing)
        source = templates.APPROVAL_IMPORT + source.replace("def client():", f"{guard}def client():", 1)
    return {f"mcp/{name}.py": source}, {copy: _SAMPLE_KEY.sub(b"(a private key)", content)}
