"""harnest-deployment.yaml, which gets a reference for each variable of a new connection."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from harnest.domain.common.documents.reading import parse_yaml
from harnest.domain.common.documents.source import Key
from harnest.domain.common.errors import HarnestError
from harnest.domain.project.editing.yaml_edits import remove_key, set_value

DEPLOYMENT_FILE = "harnest-deployment.yaml"

Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,39}$")]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class _Secret(_Part):
    secret: str


Values = Annotated[dict[str, str | _Secret], Field(max_length=64)]


class _Healthcheck(_Part):
    command: list[str]
    interval: int = 5
    timeout: int = 3
    retries: int = 20


class _Persistence(_Part):
    mount: str
    size: str = "5Gi"
    storage_class: str | None = None


class _Resources(_Part):
    cpus: float = 1.0
    memory: str = "512Mi"


class _Network(_Part):
    hosts: Any = None
    dns: Any = None


class _Container(_Part):
    image: str
    healthcheck: _Healthcheck
    command: list[str] = []
    ports: dict[str, Annotated[int, Field(ge=1, le=65535)]] = {}
    publish: dict[str, Annotated[int, Field(ge=1024, le=65535)]] = {}
    environment: Values = {}
    depends_on: list[Name] = []
    persistence: _Persistence | None = None
    resources: _Resources | None = None
    network: _Network | None = None


class _Agent(_Container):
    replicas: Annotated[int, Field(le=100)] = 1


class _ProvisionedService(_Container):
    mode: Literal["provision"]
    type: str = "custom"
    provides: Values = {}


class _ConnectedService(_Part):
    mode: Literal["connect"]
    type: str = "custom"
    url: str | _Secret | None = None
    variable: str | None = None
    provides: Values = {}


Service = Annotated[_ProvisionedService | _ConnectedService, Field(discriminator="mode")]


class Deployment(_Part):
    """The content of harnest-deployment.yaml."""

    version: Literal[1] = 1
    name: Name
    release: str | None = None
    backend: Literal["local", "kubernetes"] = "local"
    context: str | None = None
    namespace: str | None = None
    services: Annotated[dict[Name, Service], Field(max_length=32)] = {}
    agents: Annotated[dict[Name, _Agent], Field(max_length=32)] = {}
    environments: dict[str, dict[str, Any]] = {}


def read_deployment(text: str) -> Deployment:
    """Parse and validate the deployment file."""
    return parse_yaml(text, DEPLOYMENT_FILE).validate(Deployment)


def with_references(text: str, agent: str | None, variables: Sequence[str]) -> str:
    """Return the deployment file's text, with a secret reference for each of the variables."""
    agents = read_deployment(text).agents
    if not agents:
        return text
    if not agent and len(agents) == 1:
        (agent,) = agents
    if agent not in agents:
        raise HarnestError(f"Select a deployment agent: {DEPLOYMENT_FILE} has {', '.join(agents)}.")
    for variable in variables:
        if variable not in agents[agent].environment:
            key = ("agents", agent, "environment", variable)
            text = set_value(text, key, {"secret": variable}, path=DEPLOYMENT_FILE)
    read_deployment(text)
    return text


def without_references(text: str, variables: Sequence[str]) -> str:
    """Return the file's text, with none of the variables in any agent's environment or its overrides."""
    deployment = read_deployment(text)
    settings: dict[Key, Any] = {("agents", name): dict(agent) for name, agent in deployment.agents.items()}
    for overlay, overrides in deployment.environments.items():
        agents = _mapping(overrides.get("agents"))
        settings |= {("environments", overlay, "agents", name): agent for name, agent in agents.items()}
    for key, agent in settings.items():
        for variable in variables:
            if variable in _mapping(_mapping(agent).get("environment")):
                text = remove_key(text, (*key, "environment", variable), path=DEPLOYMENT_FILE)
    return text


def _mapping(value: object) -> dict[str, Any]:
    """An overlay is not validated, so any part of it may be something else."""
    return value if isinstance(value, dict) else {}
