"""Agents and their tools."""

from typing import TYPE_CHECKING

from harnest.adapters.authored_code.instructions import instruction_file
from harnest.domain.authoring.agent import Agent
from harnest.domain.authoring.client_input import client_input
from harnest.domain.authoring.hooks import ToolCallRequest
from harnest.domain.authoring.permissions import AgentRuntimePermissionError, AgentRuntimePrincipal
from harnest.domain.authoring.tool import ClientToolError, client_tool, tool
from harnest.domain.common.late_names import imported_on_first_use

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

if not TYPE_CHECKING:  # `SubAgent` brings the whole runtime.
    __getattr__ = imported_on_first_use(__name__, __all__, source="harnest.domain.runtime.sub_agent")
