"""The `server` block of config.yaml, and the server.yaml that an artifact carries.

Any value may be exactly `${NAME}`. Plain validation keeps such a reference in the value's place;
`resolve_settings` replaces it, so only its result is fit to serve with.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from harnest.domain.common.errors import HarnestError

LOOPBACK_HOSTS = frozenset({"127.0.0.1", "::1", "localhost"})

_REFERENCE = re.compile(r"^\$\{([A-Za-z_][A-Za-z0-9_]*)\}$")
_NUMBER = r"(0|[1-9][0-9]{0,15})(\.[0-9]+)?"
_UNITS = {"GiB": 2**30, "MiB": 2**20, "KiB": 2**10, "B": 1}
_SIZE = re.compile(rf"^([0-9]+)({'|'.join(_UNITS)})$")
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://[^/\s*]+")
_HOST = re.compile(r"(\*\.)?[a-z0-9_.-]+|\[[0-9a-f:]+\]")


def _fault(message: str) -> PydanticCustomError:
    return PydanticCustomError("setting", "{message}", {"message": message})


def _readings(text: str) -> Iterator[Any]:
    """What a variable's text may mean: itself, a number or boolean, or a list with commas."""
    yield text
    if re.fullmatch(f"true|false|{_NUMBER}", text):
        yield json.loads(text)
    yield [item.strip() for item in text.split(",")]


def _follow_reference(value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    if isinstance(value, str) and re.fullmatch(_NUMBER, value):
        try:
            return validate(value)
        except ValidationError:  # A quoted number, where no text will do.
            return validate(json.loads(value))
    if not isinstance(value, str) or "${" not in value:
        return validate(value)
    reference = _REFERENCE.fullmatch(value)
    if not reference:
        raise _fault("a reference must be the whole value, as in ${NAME}")
    environment = (info.context or {}).get("server_environment")
    if environment is None:
        return value
    name = reference[1]
    if not environment.get(name):
        raise _fault(f"the variable {name} is not set, or is empty")
    for reading in _readings(environment[name]):
        try:
            return validate(reading)
        except ValidationError:
            continue
    raise _fault(f"the variable {name} does not hold a valid value for this setting")


@dataclass(frozen=True)
class _OrReference:
    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        as_it_is = core_schema.plain_serializer_function_ser_schema(lambda value: value)
        return core_schema.with_info_wrap_validator_function(
            _follow_reference, handler(source), serialization=as_it_is
        )

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> Any:
        return {"anyOf": [handler(schema), {"type": "string", "pattern": _REFERENCE.pattern}]}


def _parse_size(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if size := _SIZE.fullmatch(value):
        return int(size[1]) * _UNITS[size[2]]
    raise _fault("expected a number of bytes, or digits followed by B, KiB, MiB or GiB")


def size_text(size: int) -> str:
    """Write a number of bytes in the largest unit that divides it."""
    return next(f"{size // factor}{unit}" for unit, factor in _UNITS.items() if size % factor == 0)


def _matching(pattern: re.Pattern[str], expected: str) -> AfterValidator:
    def check(text: str) -> str:
        if not pattern.fullmatch(text.lower()):
            raise _fault(f"expected {expected}")
        return text.lower()

    return AfterValidator(check)


_T = TypeVar("_T")
Setting = Annotated[_T, _OrReference()]
_TotalSize = Annotated[
    int,
    Field(ge=2**10, le=2**60),
    BeforeValidator(_parse_size),
    WithJsonSchema(
        {"anyOf": [{"type": "integer", "minimum": 2**10}, {"type": "string", "pattern": _SIZE.pattern}]}
    ),
]
_Size = Annotated[
    int,
    Field(ge=2**10, le=2**30),
    BeforeValidator(_parse_size),
    WithJsonSchema(
        {
            "anyOf": [
                {"type": "integer", "minimum": 2**10, "maximum": 2**30},
                {"type": "string", "pattern": _SIZE.pattern},
            ]
        }
    ),
]
_HostName = Annotated[str, _matching(_HOST, "a host name with no scheme or port, such as agent.example.com")]
_Origin = Annotated[str, _matching(_ORIGIN, "an origin with no path, such as https://app.example.com")]


class _Block(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        defer_build=True,
        extra="forbid",
        frozen=True,
        serialize_by_alias=True,
        strict=True,
    )


class HttpSettings(_Block):
    """How the server listens, and whom it answers."""

    host: Setting[Annotated[str, Field(min_length=1)]] = Field(
        default="127.0.0.1", description="The address to listen on. Any but loopback needs allowRemote."
    )
    port: Setting[Annotated[int, Field(ge=1, le=65535)]] = 1907
    allow_remote: Setting[bool] = Field(default=False, description="Permit callers from other machines.")
    allowed_hosts: Setting[list[Setting[_HostName]]] = Field(
        default=[], description="The names by which a reverse proxy reaches this server."
    )
    allowed_origins: Setting[list[Setting[_Origin]]] = Field(
        default=[], description="The web pages, besides this server's own, that may call it."
    )
    request_timeout_seconds: Setting[Annotated[float, Field(gt=0, le=86400)]] = Field(
        default=300, description="The longest a turn may take, its wait for the session included."
    )
    background_timeout_seconds: Setting[Annotated[float, Field(gt=0, le=7 * 86400)]] = Field(
        default=3600, description="The longest a background turn may take."
    )
    max_concurrent_requests: Setting[Annotated[int, Field(ge=1, le=100_000)]] = Field(
        default=256, description="Agent runs in flight in one process."
    )
    drain_seconds: Setting[Annotated[float, Field(ge=0, le=86400)]] = Field(
        default=25, description="How long running turns may go on once the server is told to stop."
    )

    @property
    def remote(self) -> bool:
        """Whether other machines can reach the server, directly or through a proxy."""
        return self.host not in LOOPBACK_HOSTS or bool(self.allowed_hosts)


_Count = Annotated[int, Field(ge=1, le=2**53)]
_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class DailyLimits(_Block):
    """What may be spent in one day, in UTC."""

    tokens_per_day: Setting[_Count | None] = Field(default=None, description="Input and output together.")
    usd_per_day: Setting[_Dollars | None] = Field(
        default=None, description="Dollars. The price of every model must be known."
    )


class UserLimits(DailyLimits):
    """What one user may use, over all transports and replicas."""

    turns_per_minute: Setting[_Count | None] = Field(default=None, description="New turns in any 60 seconds.")
    concurrent_turns: Setting[_Count | None] = Field(
        default=None, description="Turns that are running or queued. One that waits does not count."
    )
    file_bytes: Setting[_TotalSize] = Field(default=5 * 2**30, description="All the files of their sessions.")


class Price(_Block):
    """A model's price, in dollars for a million tokens."""

    input: Setting[_Dollars]
    output: Setting[_Dollars]
    cached_input: Setting[_Dollars | None] = Field(default=None, description="By default, as `input`.")


class LimitSettings(_Block):
    """The limits on a request, on a user and on the whole agent."""

    max_request_bytes: Setting[_Size] = Field(
        default=2**20, description="The largest body or socket frame, apart from the files in it."
    )
    max_file_bytes: Setting[_Size] = Field(
        default=32 * 2**20, description="The largest file, and the most that one request may carry inline."
    )
    per_user: UserLimits = Field(default_factory=UserLimits)
    per_agent: DailyLimits = Field(default_factory=DailyLimits)

    @property
    def max_bytes_with_files(self) -> int:
        """The largest body that carries files. Base64 makes them a third larger, and line breaks a little."""
        return self.max_request_bytes + self.max_file_bytes * 7 // 5

    @property
    def has_cap_in_dollars(self) -> bool:
        return self.per_user.usd_per_day is not None or self.per_agent.usd_per_day is not None


def is_secure_url(url: str) -> bool:
    """Say whether what this address sends can be trusted: it is https, or on this machine."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return bool(parts.hostname) and parts.scheme in (
        ("https", "http") if parts.hostname in LOOPBACK_HOSTS else ("https",)
    )


def _only_a_reference(text: str | None) -> str | None:
    """Unlike other references, this one is never replaced, so that the settings hold no secret."""
    if text is not None and not _REFERENCE.fullmatch(text):
        raise _fault("expected ${NAME}, since a secret does not belong in this file")
    return text


_Name = Annotated[str, Field(min_length=1)]
_Algorithm = Literal[
    "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA",
    "HS256", "HS384", "HS512",
]  # fmt: skip


class LoginSettings(_Block):
    """Which JSON Web Tokens the server accepts as Bearer tokens."""

    issuer: Setting[_Name] = Field(
        description="The token's `iss`. Without jwksUrl or secret, OIDC discovery finds its keys."
    )
    audience: Setting[_Name] = Field(description="What the token's `aud` must be or include.")
    jwks_url: Setting[_Name | None] = Field(default=None, description="Where the issuer's public keys are.")
    secret: Annotated[str | None, AfterValidator(_only_a_reference)] = Field(
        default=None, description="`${NAME}` of a secret shared with the issuer, in place of its keys."
    )
    algorithms: Setting[Annotated[list[Setting[_Algorithm]], Field(min_length=1)] | None] = Field(
        default=None, description="By default RS256 and ES256, or HS256 with a secret."
    )
    user_claim: Setting[_Name] = Field(default="sub", description="The claim that is the user's id.")
    permissions_claim: Setting[_Name] = Field(
        default="permissions", description="The claim that lists permissions. Dots lead into an object."
    )
    key_cache_seconds: Setting[Annotated[float, Field(ge=1, le=3600)]] = Field(
        default=300, description="How long the keys are used before they are fetched again."
    )

    @model_validator(mode="after")
    def _one_source_of_keys(self) -> Self:
        if self.secret and self.jwks_url:
            raise _fault("give jwksUrl or secret, not both")
        source = "" if self.secret else self.jwks_url or self.issuer
        if source and not (_REFERENCE.match(source) or is_secure_url(source)):
            raise _fault(f"{'jwksUrl' if self.jwks_url else 'issuer'} must be an https address")
        for name in self.algorithms if isinstance(self.algorithms, list) else ():
            if not _REFERENCE.match(name) and name.startswith("HS") != bool(self.secret):
                raise _fault(f"{name} needs {'public keys, not a secret' if self.secret else 'a secret'}")
        return self


class SessionSettings(_Block):
    """How long sessions are kept."""

    retention_days: Setting[Annotated[float, Field(ge=0, le=36500)]] = Field(
        default=0, description="Delete sessions left unused for this long. 0 keeps them for ever."
    )


class LedgerSettings(_Block):
    """How long the ledger keeps runs."""

    retention_days: Setting[Annotated[float, Field(ge=0, le=36500)]] = Field(
        default=90, description="Delete runs that are older than this. 0 keeps them for ever."
    )


class PlaygroundSettings(_Block):
    """The settings of the Playground."""

    enabled: Setting[bool] = Field(default=True, description="Serve the Playground under `harnest serve`.")


class ServerSettings(_Block):
    """The settings of an agent's server."""

    http: HttpSettings = Field(default_factory=HttpSettings)
    limits: LimitSettings = Field(default_factory=LimitSettings)
    sessions: SessionSettings = Field(default_factory=SessionSettings)
    ledger: LedgerSettings = Field(default_factory=LedgerSettings)
    prices: dict[str, Price] = Field(
        default={}, description="By model, prices in place of the built-in ones."
    )
    playground: PlaygroundSettings = Field(default_factory=PlaygroundSettings)
    operator_pages: Setting[bool] = Field(
        default=False,
        description="In an artifact or on a remote address, show traces and usage to callers with the "
        "permission harnest.operator.",
    )
    metrics: Setting[Literal["auto", "operators", "public", "none"]] = Field(
        default="auto",
        description="Who may read /metrics. `auto`: anyone on loopback, and otherwise operators.",
    )
    auth: Setting[Literal["required", "none"]] = Field(
        default="required", description="`none` lets a remote server run with no authenticator."
    )
    login: LoginSettings | None = None
    agent_principal: Setting[Literal["optional", "required"]] = Field(
        default="optional", description="`required` refuses a turn that has no AgentRuntimePrincipal."
    )
    live: Setting[bool] = Field(default=False, description="Serve the /live WebSocket.")
    openapi: Setting[bool] = Field(default=True, description="Serve /docs and the OpenAPI document.")
    a2a: Setting[bool | Literal["auto"]] = Field(
        default="auto", alias="a2a", description="Speak A2A. `auto`: if the agent's card lists interfaces."
    )
    agui: Setting[bool] = Field(default=True, description="Speak AG-UI.")
    mcp: Setting[bool] = Field(default=False, description="Serve the agent as an MCP server.")
    openai: Setting[bool] = Field(default=False, description="Speak OpenAI's Chat Completions API.")
    adk_app: Setting[_Name | None] = Field(
        default=None, description="Speak the API of `adk api_server`, as the app of this name."
    )
    langgraph_assistant: Setting[_Name | None] = Field(
        default=None, description="Speak the API of LangGraph's server, as the assistant of this name."
    )

    def protocols(self, card: Mapping[str, Any]) -> tuple[str, ...]:
        """Name the protocols that are on, or that a variable may switch on."""
        a2a = card.get("supportedInterfaces") if self.a2a == "auto" else self.a2a
        switches = {"a2a": a2a, "agui": self.agui, "mcp": self.mcp, "openai": self.openai}
        return tuple(name for name, on in switches.items() if on)


class ServerFile(ServerSettings):
    """server.yaml: the settings of an artifact, which an operator may replace."""

    api_version: Literal["harnest.dev/v1alpha1"]
    kind: Literal["Server"]


def resolve_settings(
    block: Mapping[str, Any], environment: Mapping[str, str], **http: str | float | None
) -> ServerSettings:
    """Combine the `server` block, the environment and a command's options into final settings.

    `http` holds the options by field name, with None for one that was not given.
    """
    given = {to_camel(name): value for name, value in http.items() if value is not None}
    merged = {key: value for key, value in block.items() if key not in ("apiVersion", "kind")}
    merged["http"] = {**block.get("http", {}), **given}
    try:
        return ServerSettings.model_validate(merged, context={"server_environment": environment})
    except ValidationError as error:
        faults = (f"server.{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise HarnestError("\n".join(faults)) from None
