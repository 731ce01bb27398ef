"""What callers are shown besides the answer."""

from harnest.domain.authoring.output import AgentMetadataMode, OutputPolicy

__all__ = ["AgentMetadataMode", "OutputPolicy"]
