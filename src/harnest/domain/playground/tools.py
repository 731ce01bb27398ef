from harnest.domain.application.application import Application


def waiting_tools(application: Application) -> set[str]:
    """The tools that are declared to wait for the caller, for an approval or for their output."""
    return {
        name
        for agent in application.agents.values()
        for name, tool in agent.tools.items()
        if tool.approval or tool.client_timeout_seconds
    }
