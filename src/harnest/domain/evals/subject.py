"""The application under evaluation, as a run needs to know it."""

from collections.abc import Sequence
from dataclasses import dataclass

from harnest.domain.application.application import Application
from harnest.domain.application.parts import BoundGraph, walk
from harnest.domain.application.tools import Tool
from harnest.domain.compilation.plan import FrameworkName
from harnest.domain.evals.metrics.scores import AgentDetails
from harnest.domain.turn.handoff import HANDOFF


@dataclass(frozen=True, kw_only=True)
class Subject:
    framework: FrameworkName
    agents: Sequence[AgentDetails]
    structured_input: bool
    tools: frozenset[str] | None
    """None if there may be more, which only an MCP server or a framework's own agent knows."""

    @classmethod
    def of(cls, application: Application) -> "Subject":
        graphs = [part for part in walk(application.root) if isinstance(part, BoundGraph)]
        agents = list(application.agents.values())
        nodes = [node for graph in graphs for node in graph.nodes.values()]
        tools = {name for agent in agents for name in agent.tools} | set(application.tools)
        tools |= {node.name for node in nodes if isinstance(node, Tool)}
        if any(agent.delegates for agent in agents):
            tools.add(HANDOFF)
        is_open = application.has_native_agents or application.clients
        return cls(
            framework=application.plan.framework,
            agents=[
                AgentDetails(agent.name, agent.instruction, [tool.spec for tool in agent.tools.values()])
                for agent in agents
            ],
            structured_input=application.input_schema is not None,
            tools=None if is_open else frozenset(tools),
        )
