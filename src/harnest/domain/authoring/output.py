from dataclasses import dataclass
from enum import StrEnum

from harnest.domain.common.errors import RunFailed
from harnest.domain.common.unbuilt import refuse_unbuilt


class StructuredOutputError(RunFailed, ValueError):
    """An answer or result does not fit its `output_schema`."""


class AgentMetadataMode(StrEnum):
    """Whether callers see each model call's model, finish reason and usage."""

    SUPPRESS = "suppress"
    NORMALIZED = "normalized"
    RAW = "raw"


@dataclass(frozen=True, kw_only=True)
class OutputPolicy:
    """What callers are shown besides the answer."""

    subagent_messages: bool | None = None
    """Whether to show what subagents and inner graph nodes say on the way to the answer.

    By default only a stream has any of it: the narration of the agent that answers the user, since nothing
    tells narration from an answer until the reply ends. False hides that too, so the answer comes whole.
    """
    tool_activity: bool = True
    thinking: bool = False
    decision_results: bool = False
    agent_metadata: AgentMetadataMode = AgentMetadataMode.NORMALIZED
    persist_raw_agent_metadata: bool = False

    def __post_init__(self) -> None:
        refuse_unbuilt(
            decision_results=self.decision_results,
            persist_raw_agent_metadata=self.persist_raw_agent_metadata,
            agent_metadata=self.agent_metadata == AgentMetadataMode.RAW and "RAW",
        )
