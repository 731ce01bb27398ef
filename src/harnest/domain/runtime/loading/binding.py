"""Joining declarations with what their location gives them, and having the framework build each part."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from harnest.domain.authoring.agent import AdvancedAgent, Agent
from harnest.domain.authoring.graph import Graph, Join
from harnest.domain.authoring.mcp.client import MCPClient
from harnest.domain.authoring.remote import Remote
from harnest.domain.authoring.sandboxes.declaration import Sandbox
from harnest.domain.authoring.skills.library import SkillLibrary
from harnest.domain.authoring.skills.tools import skill_tools
from harnest.domain.authoring.tool import tool_declaration
from harnest.domain.common.authored_errors import report_as_project_error
from harnest.domain.common.errors import did_you_mean, with_suggestion
from harnest.domain.common.files import Files
from harnest.domain.formats.plan import AgentPlan, Mode
from harnest.domain.runtime.application.components import (
    AgentResources,
    BoundAgent,
    BoundClient,
    BoundFunction,
    BoundGraph,
    BoundNative,
    Component,
    Found,
    Node,
    walk,
)
from harnest.domain.runtime.application.handoff import handoff_tool
from harnest.domain.runtime.application.tools import Tool, function_tool
from harnest.domain.runtime.knowledge_access import search_tool
from harnest.domain.runtime.loading.declarations import AgentFolder, fault
from harnest.domain.runtime.loading.generation import generation_settings
from harnest.domain.runtime.memory_access import memory_tools
from harnest.domain.runtime.turn.frameworks import Framework
from harnest.domain.runtime.turn.remote_run import RemoteNode

Value = TypeVar("Value")
Names = tuple[str, ...]
Sandboxes = Sequence[Found[Sandbox]]


class Binder:
    """Joins each declared agent or graph to its tools and subagents, and has the framework build it."""

    def __init__(self, root: Path, files: Files, framework: Framework) -> None:
        self._root = root
        self._files = files
        self._framework = framework

    def bind(self, folder: AgentFolder, mode: Mode) -> Component:
        declared, file = folder.declared, folder.plan.path
        if isinstance(declared, AdvancedAgent) != (mode == "advanced"):
            needed = "Agent.advanced(...)" if mode == "advanced" else "an Agent or a Graph"
            repair = "Change it, or change spec.framework.mode in config.yaml."
            raise fault(file, f"in {mode} mode, {folder.plan.name} must be {needed}", repair)
        component = self._part(declared, folder, (), ())
        if isinstance(declared, Graph):  # Last, as a mistyped node leaves its tool unused too.
            _refuse_unused(folder)
        return component

    def without_folder(self, root: AgentPlan, declared: Agent, above: Names) -> BoundAgent:
        """Bind an agent that has only what its own arguments give it."""
        agent = self._agent(declared, _bare(root), (*above, declared.name), ())
        self._build(agent, root.path)
        return agent

    def _part(self, declared: Any, folder: AgentFolder, above: Names, visible: Sandboxes) -> Component:
        with report_as_project_error(folder.plan.path, self._root):
            if isinstance(declared, Graph):
                return self._graph(declared, folder, above)
            part = self._delegate(declared, folder, above, visible)
            _by_name("agent", (Found(p.name, "/".join(p.path), p) for p in walk(part)), folder.plan.path)
            self._build(part, folder.plan.path)
            return part

    def _build(self, part: BoundAgent | BoundNative, file: str) -> None:
        """Children first. An agent's tools are complete only now that its whole family is known."""
        if isinstance(part, BoundAgent):
            for subagent in part.subagents.values():
                self._build(subagent, file)
            if part.delegates:
                handoff = handoff_tool(part)
                if part.tools.setdefault(handoff.name, handoff) is not handoff:
                    raise fault(
                        file,
                        f"{part.name} has a tool named {handoff.name}, which subagents need",
                        "Rename it.",
                    )
            part.target = self._framework.agent(part)

    def _delegate(
        self, declared: Any, folder: AgentFolder, above: Names, visible: Sandboxes
    ) -> BoundAgent | BoundNative:
        file = folder.plan.path
        if isinstance(declared, Agent):
            return self._agent(declared, folder, (*above, declared.name), [*visible, *folder.sandboxes])
        if not isinstance(declared, AdvancedAgent):
            raise fault(
                file, f"{declared!r} is not an Agent", "Wrap a framework's own agent in Agent.advanced(...)."
            )
        if above and (declared.input_adapter or declared.output_adapter):
            raise fault(file, f"{declared.name} is not the root, so it takes no input or output adapter")
        path = (*above, declared.name)
        return BoundNative(
            declared=declared,
            path=path,
            target=self._framework.native(declared, is_root=not above),
            resources=AgentResources(knowledge=folder.plan.knowledge),
        )

    def _agent(self, declared: Agent, folder: AgentFolder, path: Names, visible: Sandboxes) -> BoundAgent:
        file = folder.plan.path
        instruction = declared.instruction or folder.instructions
        if not instruction:
            repair = "Give it instruction=..., or a folder of its own with an instructions.md."
            raise fault(file, f"agent {declared.name!r} has no instructions", repair)
        resources = self._resources(folder, declared.mcp)
        resources.sandboxes = _granted(declared, _by_name("sandbox", visible, file), file)
        tools = [Found(t.name, file, t) for t in (self._tool(value, file) for value in declared.tools)]
        tools += folder.tools
        if resources.skills:
            built_in = [function_tool(f, has_effects=False) for f in skill_tools(resources.skills)]
            tools += [Found(tool.name, "the tools for skills", tool) for tool in built_in]
        if declared.memory:
            tools += [Found(tool.name, "memory=True", tool) for tool in memory_tools()]
        if resources.knowledge:
            search = search_tool(resources.knowledge)
            tools.append(Found(search.name, resources.knowledge[0].path, search))
        bare = _bare(folder.plan)
        children = [(value, bare) for value in declared.subagents] + [
            (f.declared, f) for f in folder.subagents
        ]
        remotes = [
            Found(value.name, home.plan.path, value) for value, home in children if isinstance(value, Remote)
        ]
        subagents = [
            (self._delegate(value, home, path, visible), home.plan.path)
            for value, home in children
            if not isinstance(value, Remote)
        ]
        agent = BoundAgent(
            declared=declared,
            path=path,
            instruction=instruction,
            instruction_file=None if declared.instruction else folder.plan.instructions,
            settings=generation_settings(declared.generate_content_config),
            tools=_by_name("tool", tools, file),
            resources=resources,
            subagents=_by_name("subagent", (Found(s.name, source, s) for s, source in subagents), file),
            remotes=_by_name("subagent", remotes, file),
        )
        if shared := agent.remotes.keys() & {part.name for part in walk(agent)}:
            raise fault(file, f"two agents are named {min(shared)!r}", "Rename one of them.")
        for subagent in agent.subagents.values():
            subagent.parent = agent
        return agent

    def _tool(self, value: Any, file: str) -> Tool:
        if native := self._framework.tool(value):
            return native
        if not callable(value):
            raise fault(
                file, f"{type(value).__name__} is not a tool", "Give a function, or use advanced mode."
            )
        return function_tool(value)

    def _resources(self, folder: AgentFolder, explicit: Sequence[Any] = ()) -> AgentResources:
        file = folder.plan.path
        if not all(isinstance(client, MCPClient) for client in explicit):
            raise fault(file, "mcp= takes MCPClient values")
        clients = [BoundClient(c.prefix or f"mcp_{n}", c, file) for n, c in enumerate(explicit, 1)]
        clients += folder.clients
        connections: dict[object, BoundClient] = {}
        for client in clients:
            if (first := connections.setdefault(client.declared.connection, client)) is not client:
                raise fault(
                    client.source,
                    f"it connects to the same MCP server as {first.source}",
                    "Keep one of them.",
                )
        skills = folder.plan.skills
        return AgentResources(
            clients=_by_name("MCP client", (Found(c.name, c.source, c) for c in clients), file),
            skills=SkillLibrary(skills, self._files, self._root) if skills else None,
            knowledge=folder.plan.knowledge,
        )

    def _graph(self, declared: Graph, folder: AgentFolder, above: Names) -> BoundGraph:
        path = (*above, declared.name)
        nodes = {}
        for name, value in declared.nodes.items():
            try:
                nodes[name] = self._node(name, value, folder, path)
            except TypeError as error:
                raise fault(folder.plan.path, f"node {name!r} of graph {declared.name!r}: {error}") from None
        graph = BoundGraph(declared=declared, path=path, nodes=nodes, resources=self._resources(folder))
        graph.target = self._framework.graph(graph)
        return graph

    def _node(self, name: str, value: Any, folder: AgentFolder, above: Names) -> Node:
        if isinstance(value, str):
            return self._named_node(value, folder, above)
        if isinstance(value, Agent):
            # It shares the root's folder, except for the subagents that are nodes themselves.
            nodes = _node_values(folder.declared)
            delegates = [subagent for subagent in folder.subagents if subagent.plan.name not in nodes]
            return self._part(value, replace(folder, subagents=delegates), above, ())
        if isinstance(value, Graph | AdvancedAgent):
            return self._part(value, folder, above, ())
        if isinstance(value, Remote):
            return RemoteNode(value)
        if isinstance(value, Join):
            return value
        if self._framework.is_native(value):
            return self._part(AdvancedAgent(value, name), folder, above, ())
        if not callable(value):
            raise TypeError(f"{type(value).__name__} cannot be a node")
        return function_tool(value) if tool_declaration(value) else BoundFunction(value)

    def _named_node(self, name: str, folder: AgentFolder, above: Names) -> Node:
        found: list[Found[Any]] = [
            *folder.tools,
            *(Found(f.plan.name, f.plan.path, f) for f in folder.subagents),
        ]
        known = _by_name("tool or subagent", found, folder.plan.path)
        if name not in known:
            raise TypeError(with_suggestion(f"no tool or subagent is named {name!r}.", name, known))
        node: Tool | AgentFolder = known[name]
        if isinstance(node, AgentFolder) and isinstance(node.declared, Remote):
            return RemoteNode(node.declared)
        return node if isinstance(node, Tool) else self._part(node.declared, node, above, folder.sandboxes)


def _bare(plan: AgentPlan) -> AgentFolder:
    """An agent that is written inside other code has no folder, so it is given nothing."""
    return AgentFolder(plan=plan.model_copy(update={"skills": (), "knowledge": ()}), declared=None)


def _by_name(kind: str, found: Iterable[Found[Value]], file: str) -> dict[str, Value]:
    seen: dict[str, Found[Value]] = {}
    for item in found:
        if (first := seen.setdefault(item.name, item)) is not item:
            cause = f"the {kind} {item.name!r} comes from both {first.source} and {item.source}"
            raise fault(file, cause, "Rename or remove one of them.")
    return {name: item.value for name, item in seen.items()}


def _granted(agent: Agent, visible: Mapping[str, Sandbox], file: str) -> dict[str, Sandbox]:
    for name in agent.sandboxes:
        if name not in visible:
            repair = did_you_mean(name, visible) or f"Declare it in sandbox/{name}.py."
            raise fault(
                file,
                f"{agent.name} lists the sandbox {name!r}, which neither its folder nor a parent's declares",
                repair,
            )
    return {name: visible[name] for name in agent.sandboxes}


def _node_values(graph: Graph) -> list[Any]:
    """The nodes of a graph and of the graphs inside it."""
    nested = [
        inner for node in graph.nodes.values() if isinstance(node, Graph) for inner in _node_values(node)
    ]
    return [*graph.nodes.values(), *nested]


def _refuse_unused(folder: AgentFolder) -> None:
    nodes = _node_values(folder.declared)
    if any(isinstance(node, Agent) for node in nodes):
        return
    unused = [
        *(tool.source for tool in folder.tools if tool.name not in nodes),
        *(subagent.plan.path for subagent in folder.subagents if subagent.plan.name not in nodes),
        *(client.source for client in folder.clients),
        *(skill.path for skill in folder.plan.skills),
    ]
    if unused:
        repair = "Use it as a node, add an Agent node (which can use the root's tools), or remove it."
        raise fault(folder.plan.path, f"the graph never uses {', '.join(unused)}", repair)
