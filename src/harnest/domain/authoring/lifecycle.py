"""The decorators that mark functions in `lifecycle/` as hooks and factories."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, overload

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Role:
    """A kind of hook or factory, such as `tool.before`. Use it as a decorator, bare or with `order=`."""

    name: str
    capability: str
    """What an extension's manifest must declare to use it."""
    single: bool = False
    """At most one function in the application may have it."""

    @overload
    def __call__(self, function: Function, /) -> Function: ...
    @overload
    def __call__(self, /, *, order: int = 0) -> Callable[[Function], Function]: ...
    def __call__(self, function: Any = None, /, *, order: int = 0) -> Any:
        mark = Mark(self, order)
        return mark if function is None else mark(function)


@dataclass(frozen=True)
class Mark:
    """The record that a lifecycle decorator leaves on a function: its role, order and name."""

    role: Role
    order: int = 0
    name: str | None = None
    sample_rate: float | None = None

    def __call__(self, function: Function) -> Function:
        if not inspect.isfunction(function):
            raise TypeError(f"{self.role.name} decorates a function, not {function!r}")
        function.__dict__["__harnest_marks__"] = (*marks(function), self)
        return function


def marks(function: object) -> tuple[Mark, ...]:
    """Return the marks that lifecycle decorators left on a function."""
    return getattr(function, "__harnest_marks__", ()) if inspect.isfunction(function) else ()


def _named(role: Role) -> Callable[..., Mark]:
    def decorator(name: str, *, order: int = 0) -> Mark:
        if not (isinstance(name, str) and name.strip()):
            raise TypeError(f"{role.name} needs a name: @{role.name}('...')")
        return Mark(role, order, name)

    return decorator


class Interception:
    """The hooks around one kind of operation."""

    def __init__(self, name: str) -> None:
        self.before = Role(f"{name}.before", f"lifecycle.{name}")
        self.after = Role(f"{name}.after", f"lifecycle.{name}")
        self.on_error = Role(f"{name}.on_error", f"lifecycle.{name}")


class _AgentInterception(Interception):
    on_event = Role("agent.on_event", "lifecycle.agent")


class _HttpInterception(Interception):
    agent_principal = Role("http.agent_principal", "lifecycle.http", single=True)
    scope = Role("http.scope", "lifecycle.http")


CUSTOM_STORAGE = Role("storage.custom", "storage.custom")
ASSET_STORAGE = Role("storage.assets", "storage.assets")
EVAL_CAPTURE = Role("evals.capture", "evals.capture", single=True)
PROVIDER = Role("context.provider", "context.resources")


class _Storage:
    sessions = Role("storage.sessions", "storage.sessions", single=True)
    checkpoints = Role("storage.checkpoints", "storage.checkpoints", single=True)
    tasks = Role("storage.tasks", "storage.tasks", single=True)
    cron = Role("storage.cron", "storage.cron", single=True)
    custom = staticmethod(_named(CUSTOM_STORAGE))
    assets = staticmethod(_named(ASSET_STORAGE))
    memory = Role("storage.memory", "storage.memory", single=True)


class _Evals:
    redact = Role("evals.redact", "evals.capture", single=True)

    @staticmethod
    def capture(*, store: str, sample_rate: float | None = None) -> Mark:
        """Mark the rule that says which turns to keep in a custom store. Others are kept at `sample_rate`."""
        if sample_rate is not None and not 0 <= sample_rate <= 1:
            raise ValueError("sample_rate must be from 0 to 1")
        return Mark(EVAL_CAPTURE, name=store, sample_rate=sample_rate)


agent = _AgentInterception("agent")
model = Interception("model")
tool = Interception("tool")
mcp = Interception("mcp")
http = _HttpInterception("http")
storage = _Storage()
evals = _Evals()
authenticate = Role("authenticate", "lifecycle.http")
resource = Role("resource", "context.resources")
provider = _named(PROVIDER)
credential_provider = Role("credential_provider", "context.credentials", single=True)
output_policy = Role("output_policy", "policy.output", single=True)
http_routes = Role("http_routes", "http.routes")
telemetry_exporter = Role("telemetry_exporter", "telemetry.exporter")
framework_extension = Role("framework_extension", "framework.extension")
