"""The faults of a `Graph(...)` that its source shows. What is computed is left for loading to check."""

import ast
from collections.abc import Iterator, Mapping

from harnest.domain.authoring.graph import START, Edge, edge_faults, unreachable
from harnest.domain.common.errors import Diagnostic, did_you_mean
from harnest.domain.formats.plan import AgentPlan
from harnest.domain.project.reading.python import Function, ModuleLookup, dotted_name

Modules = Mapping[str, ast.Module | None]


def graph_faults(tree: ast.Module, agent: AgentPlan, modules: Modules) -> Iterator[Diagnostic]:
    """Report the mistyped names, repeated edges and unconnected parts in an agent's file, at their lines."""
    module = ModuleLookup(tree)
    graph = module.declared(agent.name)
    # Only a literal in the call: one that has a name may be added to afterwards.
    nodes, edges = module.argument(graph, "nodes", 1), module.argument(graph, "edges", 2)
    if module.callee(graph) != "Graph" or not isinstance(nodes, ast.Dict):
        return
    if agent.instructions:  # A single file uses its parent's tools.
        yield from list(_mistyped(agent, nodes)) or _unused(agent, nodes, module, modules)
    lines = {module.text(key) or "": node.lineno for key, node in zip(nodes.keys, nodes.values, strict=True)}
    if all(lines) and isinstance(edges, ast.List | ast.Tuple):
        written = [(each.lineno, Edge(*ends)) for each in edges.elts if (ends := edge_ends(module, each))]
        known = [edge for _, edge in written]
        faults = [(written[at][0], cause) for at, cause in edge_faults(lines, known)]
        yield from (Diagnostic(path=agent.path, line=line, cause=cause) for line, cause in faults)
        if not faults and len(known) == len(edges.elts):
            for name, cause in unreachable(lines, known):
                yield Diagnostic(path=agent.path, line=lines[name], cause=cause, repair="Add an edge to it.")


def _mistyped(agent: AgentPlan, nodes: ast.Dict) -> Iterator[Diagnostic]:
    known = [each.name for each in (*agent.tools, *agent.subagents)]
    for value in nodes.values:
        if isinstance(value, ast.Constant) and isinstance(name := value.value, str) and name not in known:
            cause = f"no tool or subagent is named {name!r}"
            yield Diagnostic(
                path=agent.path, line=value.lineno, cause=cause, repair=did_you_mean(name, known)
            )


def _unused(
    agent: AgentPlan, nodes: ast.Dict, module: ModuleLookup, modules: Modules
) -> Iterator[Diagnostic]:
    """These are warnings, so that a capability can be added first and made a node afterwards."""
    if any(_may_be_an_agent(node, module, modules) for node in nodes.values):
        return
    used = {module.text(node) for node in nodes.values}
    unnamed = [each.path for each in (*agent.tools, *agent.subagents) if each.name not in used]
    for path in (*unnamed, *(each.path for each in agent.mcp), *(each.path for each in agent.skills)):
        yield Diagnostic(
            path=agent.path,
            line=nodes.lineno,
            cause=f"the graph never uses {path}, so it will not load",
            repair="Use it as a node, add an Agent node (which can use the root's tools), or remove it.",
            severity="warning",
        )


def _may_be_an_agent(node: ast.expr, module: ModuleLookup, modules: Modules) -> bool:
    value = module.value(node)
    home, _, name = (dotted_name(node, module.imported) or "").rpartition(".")
    if library := modules.get(f"{home.removeprefix('harnest.').replace('.', '/')}.py"):
        value = ModuleLookup(library).declared(name)
    if isinstance(value, Function):
        return bool(value.decorator_list)
    return not (isinstance(value, ast.Constant | ast.Lambda) or module.callee(node) == "Join")


def edge_ends(module: ModuleLookup, edge: ast.AST | None) -> tuple[str, str] | None:
    """Return the source and the target of an `Edge(...)` call, unless either is computed."""

    def end(keyword: str, position: int) -> str | None:
        node = module.argument(edge, keyword, position)
        return START if module.callee(node) == START else module.text(node)

    source, target = end("source", 0), end("target", 1)
    return (source, target) if source and target and module.callee(edge) == "Edge" else None
