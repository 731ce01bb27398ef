"""What a person, or a model, asks to connect."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, model_validator

from harnest.domain.formats.layout import AGENT_FILE

_NUMBER = r"(0|[1-9]\d*)"
_LABELS = r"[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*"
SEMANTIC_VERSION = rf"^{_NUMBER}\.{_NUMBER}\.{_NUMBER}(-{_LABELS})?(\+{_LABELS})?$"
Name = Annotated[str, Field(max_length=200)]
CLIENT_NAME = r"^[a-z][a-z0-9_]{0,62}$"


def _client_name(name: str) -> str:
    if not re.fullmatch(CLIENT_NAME, name):
        raise ValueError("a client's name is a lower-case letter, then up to 62 of those, digits and '_'")
    return name


class _Closed(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        str_strip_whitespace=True,
        hide_input_in_errors=True,
        json_schema_serialization_defaults_required=True,
    )


class ServiceSelection(_Closed):
    """The operations of one Fused service that a new server offers."""

    slug: Name
    version: Name
    operations: Annotated[list[Name], Field(max_length=200)] = []
    select_all: bool = False

    @model_validator(mode="after")
    def _says_what_it_selects(self) -> Self:
        if bool(self.operations) == self.select_all:
            raise ValueError(f"choose either some operations of {self.slug}, or All operations")
        return self


class ConnectionPlan(_Closed):
    """A connection to make: to a URL, to an existing Fused server, or to a new one."""

    kind: Literal["http", "existing", "create"]
    resource: Annotated[str, Field(json_schema_extra={"pattern": CLIENT_NAME}), AfterValidator(_client_name)]
    """The name of the client's file."""
    owner: str = AGENT_FILE
    deployment_agent: Name | None = None
    name: Name = ""
    version: Name = "1.0.0"
    description: Annotated[str, Field(max_length=2000)] = ""
    bucket: Name = "default"
    owner_team: Name | None = None
    services: Annotated[list[ServiceSelection], Field(max_length=20)] = []
    url: Annotated[str, Field(max_length=2000)] = ""
    bearer: Annotated[SecretStr, Field(max_length=8192)] | None = None

    def provisioning(self) -> dict[str, Any]:
        """Return the configuration that is sent to the Engine to create the server."""
        return {
            "apiVersion": "fused/v1",
            "kind": "mcp",
            "name": self.name,
            "version": self.version,
            "description": self.description or self.name,
            "bucket": self.bucket,
            "services": {
                each.slug: {"version": each.version}
                | ({"select_all": True} if each.select_all else {"operations": sorted(set(each.operations))})
                for each in self.services
            },
        }
