"""Agents and their tools."""

from typing import TYPE_CHECKING

from harnest.adapters.authored_code.instructions import instruction_file
from harnest.domain.authoring.agent import Agent
from harnest.domain.authoring.client_input import client_input
from harnest.domain.authoring.hooks import ToolCallRequest
from harnest.domain.authoring.permissions import AgentRuntimePermissionError, AgentRuntimePrincipal
from harnest.domain.authoring.tool import ClientToolError, client_tool, tool

if TYPE_CHECKING:
    from harnest.domain.runtime.sub_agent import (
        SubAgent,
        SubAgentClosedError,
        SubAgentDepthError,
        SubAgentError,
        SubAgentUnavailableError,
    )

__all__ = [
    "Agent",
    "AgentDefinition",
    "AgentRuntimePermissionError",
    "AgentRuntimePrincipal",
    "ClientToolError",
    "SubAgent",
    "SubAgentClosedError",
    "SubAgentDepthError",
    "SubAgentError",
    "SubAgentUnavailableError",
    "ToolCallRequest",
    "client_input",
    "client_tool",
    "instruction_file",
    "tool",
]

AgentDefinition = Agent

if not TYPE_CHECKING:  # A type checker would take any name for one of this module's.

    def __getattr__(name: str) -> object:
        """Import the names of `SubAgent` on first use, since they bring the whole runtime."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from harnest.domain.runtime import sub_agent

        return getattr(sub_agent, name)
