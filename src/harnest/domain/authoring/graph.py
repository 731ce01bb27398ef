from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel

from harnest.domain.authoring.checks import require_name, require_schema
from harnest.domain.common.errors import with_suggestion

START = "START"
RouteValue = bool | int | str
Route = RouteValue | Sequence[RouteValue]
Function = TypeVar("Function", bound=Callable[..., Any])
_IDEMPOTENT = "__harnest_idempotent__"


@dataclass(frozen=True)
class Edge:
    """A link from one graph node to the next, which a `route` can make conditional."""

    source: str
    target: str
    route: Route | None = None
    """With none, the edge always fires."""

    def __post_init__(self) -> None:
        _route_values(self.route)

    def fires(self, route: Route | None) -> bool:
        return self.route is None or bool(_route_values(self.route) & _route_values(route))


@dataclass(frozen=True)
class Event:
    """A node's return value that can also choose a route, show a message or change the session's state."""

    output: Any = None
    route: Route | None = None
    message: str | None = None
    """Shown to the user as assistant text."""
    state_delta: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _route_values(self.route)
        if self.message is not None and not isinstance(self.message, str):
            raise TypeError(f"An Event's message is text, not {type(self.message).__name__}")
        if self.output is None and self.route is None and self.message is None and not self.state_delta:
            raise ValueError("An Event needs an output, a route, a message or a state_delta")


def node(*, idempotent: bool = False) -> Callable[[Function], Function]:
    """Declare how a function behaves as a graph node.

    An `idempotent` one is run again when a crash leaves its outcome unknown. Any other then ends the turn.
    """

    def declare(function: Function) -> Function:
        setattr(function, _IDEMPOTENT, idempotent)
        return function

    return declare


def is_idempotent(function: Callable[..., Any]) -> bool:
    """Say whether `@node` declared the function safe to run twice."""
    return bool(getattr(function, _IDEMPOTENT, False))


@dataclass(frozen=True)
class Join:
    """A node that waits for every incoming edge, then passes on their outputs by source node."""


@dataclass(frozen=True)
class GraphContext:
    """What a node's function gets in its parameter named `context`."""

    state: Mapping[str, Any]
    """The session's state, read-only: return an `Event` with `state_delta` to change it."""


@dataclass(frozen=True)
class Graph:
    """An agent that runs functions, tools and other agents in the order that its edges give."""

    name: str
    nodes: Mapping[str, Any]
    """Each a function, `Agent`, `Graph`, `Join()`, native node, or the name of a tool or subagent."""
    edges: Sequence[Edge]
    description: str = ""
    max_concurrency: int | None = None
    output_schema: type[BaseModel] | None = None

    def __post_init__(self) -> None:
        require_name("Graph name", self.name)
        require_schema("output_schema", self.output_schema)
        object.__setattr__(self, "nodes", dict(self.nodes))
        object.__setattr__(self, "edges", tuple(self.edges))
        if faults := self._node_faults() + self._edge_faults() or self._unreachable():
            raise ValueError(f"Graph {self.name!r}: {'; '.join(faults)}")

    def _node_faults(self) -> list[str]:
        faults = [] if self.nodes else ["it has no nodes"]
        if self.max_concurrency is not None and self.max_concurrency < 1:
            faults.append("max_concurrency must be at least 1")
        for name in self.nodes:
            # The frameworks keep names such as `__end__` for themselves.
            if not (isinstance(name, str) and name.isidentifier()) or name == START or name.startswith("__"):
                faults.append(f"{name!r} cannot name a node")
        return faults

    def _edge_faults(self) -> list[str]:
        return [fault for _, fault in edge_faults(self.nodes, self.edges)]

    def _unreachable(self) -> list[str]:
        return [fault for _, fault in unreachable(self.nodes, self.edges)]


def unreachable(nodes: Iterable[str], edges: Iterable[Edge]) -> Iterator[tuple[str, str]]:
    """Yield each node that no path from START reaches, with that fault in words."""
    targets = defaultdict(set)
    for edge in edges:
        targets[edge.source].add(edge.target)
    reached: set[str] = set()
    frontier = [START]
    while frontier:
        found = targets[frontier.pop()] - reached
        reached |= found
        frontier.extend(found)
    yield from ((name, f"no path from START reaches {name!r}") for name in nodes if name not in reached)


def edge_faults(nodes: Mapping[str, Any], edges: Sequence[object]) -> Iterator[tuple[int, str]]:
    """Yield what is wrong with a graph's edges, each fault with its edge's position."""
    seen = set()
    for at, edge in enumerate(edges):
        if not isinstance(edge, Edge):
            yield at, f"{edge!r} is not an Edge"
            continue
        arrow = f"the edge {edge.source} -> {edge.target}"
        for end in [edge.target] if edge.source == START else [edge.source, edge.target]:
            if end not in nodes:
                yield at, with_suggestion(f"{arrow} names no node {end!r}.", end, nodes)
        if (edge.source, edge.target) in seen:
            yield at, f"{arrow} is repeated; give one edge a list of routes"
        seen.add((edge.source, edge.target))
        if edge.route is not None and (edge.source == START or isinstance(nodes.get(edge.target), Join)):
            yield at, f"{arrow} cannot have a route"


def _route_values(route: Route | None) -> set[tuple[type, object]]:
    """Each value with its type, since `True == 1` must not match."""
    if route is None:
        return set()
    values = route if isinstance(route, list | tuple) else [route]
    if not values or not all(map(_route_kind, values)):
        raise ValueError(f"A route is a bool, an int, a str or a non-empty list of them, not {route!r}")
    return {(kind, value) for value in values if (kind := _route_kind(value))}


def _route_kind(value: object) -> type | None:
    return next((kind for kind in (bool, int, str) if isinstance(value, kind)), None)
