"""Saves the edits that are made to a graph on the canvas."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from harnest.domain.common.errors import HarnestError
from harnest.domain.formats.plan import AgentPlan
from harnest.domain.project.reading.service import Projects
from harnest.domain.studio.graph_source import GraphSource, NodeKind
from harnest.domain.studio.sources import SourceFile, Sources

GraphAction = Literal[
    "wrap_agent", "add_node", "rename_node", "delete_node", "add_edge", "change_edge", "delete_edge"
]


class GraphEdit(BaseModel):
    """One edit to the graph in the file at `path`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    path: str
    action: GraphAction
    node: str = ""
    kind: NodeKind = "function"
    value: str = ""
    """A node's new name, or else what `GraphSource.add_node` takes."""
    source: str = ""
    target: str = ""
    new_source: str = ""
    new_target: str = ""
    route: str | None = None


class GraphEditor:
    """Applies an edit to the file that declares a graph."""

    def __init__(self, projects: Projects, sources: Sources) -> None:
        self._projects, self._sources = projects, sources

    def apply(self, root: Path, edit: GraphEdit) -> SourceFile:
        """Save the edit. Return the old text with the new revision, so that saving it is the undo."""
        agent = agent_at(self._projects, root, edit.path)
        before = self._sources.read(root, edit.path)
        graph = GraphSource(before.text.replace("\r\n", "\n"), agent.name)
        ends = (edit.source, edit.target)
        match edit.action:
            case "wrap_agent":
                graph.wrap_agent()
            case "add_node":
                graph.add_node(edit.node, edit.kind, edit.value)
            case "rename_node":
                graph.rename_node(edit.node, edit.value)
            case "delete_node":
                graph.delete_node(edit.node)
            case "add_edge":
                graph.add_edge(*ends, edit.route or "")
            case "change_edge":
                graph.change_edge(ends, edit.new_source, edit.new_target, edit.route)
            case "delete_edge":
                graph.delete_edge(ends)
        saved = self._sources.save(root, edit.path, graph.text, before.revision)
        return SourceFile(edit.path, before.text, saved.revision)


def agent_at(projects: Projects, root: Path, path: str) -> AgentPlan:
    """Return the agent or graph that the file at `path` declares."""
    agent = next((each for each in _agents(projects.check(root).plan.root) if each.path == path), None)
    if agent is None:
        raise HarnestError(f"{path} does not declare an agent.")
    return agent


def _agents(agent: AgentPlan) -> Iterator[AgentPlan]:
    yield agent
    for subagent in agent.subagents:
        yield from _agents(subagent)
