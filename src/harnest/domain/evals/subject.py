"""The application under evaluation, as a run needs to know it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from harnest.domain.application.application import Application
from harnest.domain.application.parts import BoundGraph, walk
from harnest.domain.application.tools import Tool
from harnest.domain.compilation.plan import FrameworkName
from harnest.domain.errors import Diagnostic, did_you_mean
from harnest.domain.evals.folder import CONFIG_FILE, FOLDER, EvalFolder
from harnest.domain.evals.metrics.scores import AgentDetails
from harnest.domain.turn.handoff import HANDOFF


@dataclass(frozen=True, kw_only=True)
class Subject:
    framework: FrameworkName
    agents: Sequence[AgentDetails]
    structured_input: bool
    tools: frozenset[str]
    """Those that a model may call."""
    node_tools: frozenset[str]
    """Those that only graphs and authored code call, which are in no trajectory."""
    may_have_more_tools: bool
    """Only an MCP server, or a framework's own agent, knows its tools."""

    @classmethod
    def of(cls, application: Application) -> "Subject":
        graphs = [part for part in walk(application.root) if isinstance(part, BoundGraph)]
        agents = list(application.agents.values())
        nodes = [node for graph in graphs for node in graph.nodes.values()]
        tools = {name for agent in agents for name in agent.tools}
        if any(agent.delegates for agent in agents):
            tools.add(HANDOFF)
        return cls(
            framework=application.plan.framework,
            agents=[
                AgentDetails(agent.name, agent.instruction, [tool.spec for tool in agent.tools.values()])
                for agent in agents
            ],
            structured_input=application.input_schema is not None,
            tools=frozenset(tools),
            node_tools=frozenset(
                [*application.tools, *(node.name for node in nodes if isinstance(node, Tool))]
            ),
            may_have_more_tools=application.has_native_agents or bool(application.clients),
        )

    def unknown_tools(self, folder: EvalFolder) -> Iterator[Diagnostic]:
        """A misspelt stub would let the real tool run, and a misspelt ban would always pass."""
        if self.may_have_more_tools:
            return
        if checks := folder.config.checks:
            yield from _unknown(
                checks.forbidden_tools, self.tools, f"{FOLDER}/{CONFIG_FILE}", "checks.forbiddenTools"
            )
        for case in folder.cases:
            path, content, place = case.suite.path, case.content, f"case {case.content.eval_id!r}"
            yield from _unknown(content.tool_stubs, self.tools | self.node_tools, path, f"{place}: toolStubs")
            if checks := content.checks:
                yield from _unknown(
                    checks.forbidden_tools, self.tools, path, f"{place}: checks.forbiddenTools"
                )


def _unknown(names: Iterable[str] | None, known: frozenset[str], path: str, key: str) -> Iterator[Diagnostic]:
    for name in sorted(set(names or ()) - known):
        cause = f"names {name!r}, which is not a tool of any agent"
        yield Diagnostic(path=path, key=key, cause=cause, repair=did_you_mean(name, known))
