from dataclasses import dataclass
from enum import StrEnum


class StructuredOutputError(ValueError):
    """An answer or result does not fit its `output_schema`."""


class AgentMetadataMode(StrEnum):
    SUPPRESS = "suppress"
    NORMALIZED = "normalized"
    RAW = "raw"


@dataclass(frozen=True, kw_only=True)
class OutputPolicy:
    """What callers are shown besides the answer."""

    subagent_messages: bool = False
    """What subagents and inner graph nodes say on the way to the answer."""
    tool_activity: bool = True
    thinking: bool = False
    decision_results: bool = False
    agent_metadata: AgentMetadataMode = AgentMetadataMode.NORMALIZED
    persist_raw_agent_metadata: bool = False
