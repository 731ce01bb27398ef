"""The application under evaluation, as a run needs to know it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

from harnest.domain.common.errors import Diagnostic, did_you_mean
from harnest.domain.evals.metrics.scores import AgentDetails
from harnest.domain.formats.evals.criteria import CaseChecks
from harnest.domain.formats.evals.folder import CONFIG_FILE, FOLDER, Case, EvalFolder
from harnest.domain.formats.plan import FrameworkName
from harnest.domain.runtime.application.application import Application
from harnest.domain.runtime.application.components import BoundGraph, BoundNative, walk
from harnest.domain.runtime.application.handoff import HANDOFF
from harnest.domain.runtime.application.tools import Tool
from harnest.domain.runtime.turn.frameworks import NativeTarget
from harnest.domain.runtime.turn.remote_run import RemoteNode


@dataclass(frozen=True, kw_only=True)
class EvalSubject:
    """The agents and tools of the application under evaluation."""

    framework: FrameworkName
    agents: Sequence[AgentDetails]
    structured_input: bool
    tools: frozenset[str]
    """Those that a model may call."""
    node_tools: frozenset[str]
    """Those that graphs and authored code call."""
    remotes: frozenset[str]
    """The remote agents that are subagents or nodes. They are stubbed as tools are."""
    has_mcp: bool
    has_native_agents: bool

    @classmethod
    def of(cls, application: Application) -> "EvalSubject":
        graphs = [part for part in walk(application.root) if isinstance(part, BoundGraph)]
        agents = list(application.agents.values())
        nodes = [node for graph in graphs for node in graph.nodes.values()]
        tools = {name for agent in agents for name in agent.tools}
        natives = [part.target for part in walk(application.root) if isinstance(part, BoundNative)]
        tools = tools.union(*(cast(NativeTarget, target).tool_names for target in natives))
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
            remotes=frozenset(
                [name for agent in agents for name in agent.remotes]
                + [node.remote.name for node in nodes if isinstance(node, RemoteNode)]
            ),
            has_mcp=bool(application.clients),
            has_native_agents=application.has_native_agents,
        )

    def may_have(self, tool: str) -> bool:
        """Tell whether a stub may name this tool. An MCP server's tools are not known in advance."""
        return tool in self.tools | self.node_tools or (self.has_mcp and not self.has_native_agents)

    def unknown_tools(self, folder: EvalFolder) -> Iterator[Diagnostic]:
        """Report stubs and forbidden tools that name no tool of the application.

        A misspelt stub would let the real tool run, and a misspelt ban would always pass.
        """
        if checks := folder.config.checks:
            yield from self._check_bans(checks, f"{FOLDER}/{CONFIG_FILE}", "checks")
        for case in folder.cases:
            place = f"case {case.content.eval_id!r}"
            yield from self._check_stubs(case, f"{place}: toolStubs")
            if checks := case.content.checks:
                yield from self._check_bans(checks, case.suite.path, f"{place}: checks")

    def _check_bans(self, checks: CaseChecks, path: str, key: str) -> Iterator[Diagnostic]:
        if not (self.has_mcp or self.has_native_agents):  # Only they know their own tools.
            yield from _unknown(
                checks.forbidden_tools, self.tools | self.node_tools, path, f"{key}.forbiddenTools"
            )

    def _check_stubs(self, case: Case, key: str) -> Iterator[Diagnostic]:
        known = self.tools | self.node_tools | self.remotes
        faults = _unknown(case.content.tool_stubs, known, case.suite.path, key)
        if self.has_native_agents:
            repair = "Of a native agent's tools, only those in its `tools` or in a ToolNode can be stubbed."
            yield from (replace(fault, repair=fault.repair or repair) for fault in faults)
        elif not self.has_mcp:
            yield from faults


def _unknown(names: Iterable[str] | None, known: frozenset[str], path: str, key: str) -> Iterator[Diagnostic]:
    for name in sorted(set(names or ()) - known):
        cause = f"names {name!r}, which is not a tool of any managed agent"
        yield Diagnostic(path=path, key=key, cause=cause, repair=did_you_mean(name, known))
