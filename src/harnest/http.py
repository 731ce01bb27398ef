"""For `lifecycle.http` hooks and `lifecycle.http_routes` factories."""

from harnest.domain.authoring.hooks import HTTPCallRequest, HTTPHookContext, HTTPResponseHead
from harnest.entrypoints.server.invoker import AgentInvoker, AgentResponse

__all__ = ["AgentInvoker", "AgentResponse", "HTTPCallRequest", "HTTPHookContext", "HTTPResponseHead"]
