"""Decorators for the hooks and factories in `lifecycle/`."""

from harnest.domain.authoring.hooks import (
    DROP_EVENT,
    HookContext,
    ModelCallRequest,
    ModelCallResponse,
    ModelMessage,
)
from harnest.domain.authoring.lifecycle import (
    agent,
    authenticate,
    credential_provider,
    framework_extension,
    http,
    http_routes,
    mcp,
    model,
    output_policy,
    resource,
    storage,
    tool,
)

__all__ = [
    "DROP_EVENT",
    "HookContext",
    "ModelCallRequest",
    "ModelCallResponse",
    "ModelMessage",
    "agent",
    "authenticate",
    "credential_provider",
    "framework_extension",
    "http",
    "http_routes",
    "mcp",
    "model",
    "output_policy",
    "resource",
    "storage",
    "tool",
]


def __getattr__(name: str) -> object:
    if name in ("adk_plugin", "langgraph_middleware"):
        raise AttributeError(f"lifecycle.{name} is spelled lifecycle.framework_extension")
    if name in ("session", "skills", "telemetry_exporter"):
        raise AttributeError(f"lifecycle.{name} is not built in this release of Harnest")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
