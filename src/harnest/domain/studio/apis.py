"""Adds an HTTP API's operations to an agent, as `harnest add api` does, and keeps its token in `.env`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, ConfigDict, Field, SecretStr

from harnest.domain.common.errors import HarnestError
from harnest.domain.formats.layout import AGENT_FILE
from harnest.domain.project.editing.capabilities import python_name
from harnest.domain.project.edits import Edits
from harnest.domain.studio.builder import Builder
from harnest.domain.studio.dotenv import ignore_dotenv, is_in_dotenv, set_in_dotenv, with_private_dotenv

if TYPE_CHECKING:
    from harnest.domain.project.editing.apis import Apis


@dataclass(frozen=True)
class ApiOperation:
    """An operation that can be picked. One that writes will need approval."""

    name: str
    method: str
    path: str
    writes: bool


@dataclass(frozen=True)
class ApiSurvey:
    """What an OpenAPI description offers. `url` is the server that it names."""

    operations: list[ApiOperation]
    url: str | None


class ApiSource(BaseModel):
    """The URL of an OpenAPI description, or its path from the project's folder."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    source: Annotated[str, Field(min_length=1, max_length=4096)]

    def place(self, root: Path) -> str:
        is_url = self.source.lower().startswith(("http://", "https://"))
        return self.source if is_url else str(root / os.path.expanduser(self.source))  # noqa: PTH111


class NewApi(ApiSource):
    """The client to add. A token sent as `Authorization` is a bearer token."""

    name: str
    operations: Annotated[list[str], Field(min_length=1)]
    url: str
    owner: str = AGENT_FILE
    token: Annotated[SecretStr, Field(max_length=8192)] | None = None
    header: str = "Authorization"


class ApiClients:
    """Reads descriptions for the page, and writes the client that is chosen there."""

    def __init__(self, apis: "Apis", builder: Builder, edits: Edits) -> None:
        self._apis, self._builder, self._edits = apis, builder, edits

    def survey(self, root: Path, asked: ApiSource) -> ApiSurvey:
        operations, url = self._apis.survey(asked.place(root))
        return ApiSurvey([ApiOperation(o.name, o.method.upper(), o.path, o.writes) for o in operations], url)

    def add(self, root: Path, api: NewApi) -> str:
        """Write the client, its description and its token, all or nothing. Return the client's path."""
        token = api.token.get_secret_value() if api.token else ""
        if not token.isprintable():
            raise HarnestError("The token must be one line of printable text.")
        variable, draft = f"{python_name(api.name).upper()}_TOKEN", self._edits.draft(root)
        client = self._apis.client(
            root,
            api.place(root),
            name=api.name,
            patterns=api.operations,
            base_url=api.url,
            owner=self._builder.owner_folder(root, api.owner),
            token_env=variable if token else None,
            token_header=api.header,
            token_prefix="Bearer " if api.header.lower() == "authorization" else "",
        )
        if token:
            if is_in_dotenv(draft, variable):
                raise HarnestError(f".env already sets {variable}. Choose another name for the client.")
            ignore_dotenv(draft)
            set_in_dotenv(draft, {variable: token})
        self._edits.apply(root, [*client.writes, *with_private_dotenv(draft)])
        return client.writes[0].path
