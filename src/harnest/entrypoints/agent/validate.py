from importlib.metadata import version
from typing import Any

from harnest.entrypoints.agent.streams import results_only
from harnest.entrypoints.containers.agent import AgentContainer


def main(container: AgentContainer, distribution: str) -> dict[str, Any]:
    """Import the authored code and build its target. Nothing is started, so no secret is needed."""
    with results_only():
        application = container.application()
    return {
        "name": application.name,
        "frameworkVersion": version(distribution),
        **application.background.manifest(),
    }
