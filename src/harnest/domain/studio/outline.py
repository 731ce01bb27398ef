"""A project as the canvas draws it: agents, and the capabilities that each has. No authored code runs."""

import ast
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from posixpath import basename, dirname
from typing import Literal

from harnest.domain.formats.knowledge import KNOWLEDGE_FILE
from harnest.domain.formats.layout import is_skipped
from harnest.domain.formats.plan import AgentPlan, KnowledgePlan, Source
from harnest.domain.project.reading.project import Inspection
from harnest.domain.project.reading.skills import SKILL_FILE
from harnest.domain.studio.flow import DiagramStep, GraphDiagram, read_flow
from harnest.domain.studio.reading import CapabilityDetails, ParsedModule, shown

CapabilityKind = Literal[
    "subagent", "tool", "skill", "knowledge", "memory", "mcp", "sandbox", "lifecycle",
    "extension", "plugin", "task", "cron", "lib", "model", "eval", "test"
]  # fmt: skip
# Capabilities that the plan does not list, by their paths.
BY_PATH: dict[str, CapabilityKind] = {
    "lib/*.py": "lib",
    "models/*.py": "model",
    "evals/*.evalset.json": "eval",
    "evals/*.test.json": "eval",
    "tests/*/test_*.py": "test",
}
# The file that makes its folder a package, even one too broken for the plan to list.
PACKAGES: dict[tuple[str, str], CapabilityKind] = {
    ("skills", SKILL_FILE): "skill",
    ("extensions", "extension.yaml"): "extension",
    ("plugins", "plugin.json"): "plugin",
}
INLINE: dict[str, CapabilityKind] = {"subagents": "subagent", "tools": "tool", "mcp": "mcp"}


@dataclass(frozen=True)
class Capability:
    """Something that an agent has, such as a tool or a skill, as the canvas shows it."""

    id: str
    kind: CapabilityKind
    name: str
    path: str
    """The file to open."""
    removes: str | None
    """The file or package that deleting it removes. None if it is declared inside another's file."""
    details: CapabilityDetails


@dataclass(frozen=True)
class AgentOutline:
    """An agent with its capabilities and subagents."""

    name: str
    kind: Literal["agent", "graph", "advanced"]
    path: str
    folder: str | None
    """Where its capabilities go. A flat subagent has none."""
    instructions: str | None
    details: CapabilityDetails
    capabilities: list[Capability]
    subagents: list["AgentOutline"] = field(default_factory=list)
    flow: GraphDiagram | None = None

    def walk(self) -> Iterator["AgentOutline"]:
        yield self
        for subagent in self.subagents:
            yield from subagent.walk()


def outline(inspection: Inspection, paths: Collection[str]) -> AgentOutline:
    """Build the outline of a project's root agent. `paths` are the project's source files."""
    return _Reader(inspection, paths).root()


class _Reader:
    def __init__(self, inspection: Inspection, paths: Collection[str]) -> None:
        self._plan, self._modules, self._paths = inspection.plan, inspection.modules, paths

    def root(self) -> AgentOutline:
        plan = self._plan
        root = self._agent(plan.root)
        root.capabilities.extend(
            _file("lifecycle", each, self._module(each.path).hooks()) for each in plan.lifecycle
        )
        root.capabilities.extend(self._declared("task", plan.tasks))
        root.capabilities.extend(self._declared("cron", plan.crons))
        for extension in plan.extensions:
            facts = {
                "Version": extension.version,
                "Capabilities": ", ".join(extension.capabilities) or "none",
            }
            details = CapabilityDetails(self._module(f"{extension.path}/extension.py").summary(), facts=facts)
            root.capabilities.append(
                _package("extension", extension.name, f"{extension.path}/extension.yaml", details)
            )
        listed = {capability.path for capability in root.capabilities}
        root.capabilities.extend(each for each in self._by_path() if each.path not in listed)
        return root

    def _agent(self, plan: AgentPlan) -> AgentOutline:
        module = self._module(plan.path)
        declared = module.declared(plan.name)
        subagents = [self._agent(subagent) for subagent in plan.subagents]
        capabilities = [
            *(_subagent(each) for each in subagents),
            *self._declared("tool", plan.tools),
            *(
                _package("skill", each.name, f"{each.path}/{SKILL_FILE}", CapabilityDetails(each.description))
                for each in plan.skills
            ),
            *map(_knowledge, plan.knowledge),
            *self._memory(module, declared, plan.path),
            *(_file("mcp", each, self._module(each.path).mcp_client()) for each in plan.mcp),
            *self._declared("sandbox", plan.sandboxes),
        ]
        is_graph = module.callee(declared) == "Graph"
        steps = {
            each.name: DiagramStep(
                each.name, "tool" if each.kind == "tool" else "agent", each.path, each.details
            )
            for each in capabilities
            if each.kind in ("tool", "subagent")
        }
        return AgentOutline(
            name=module.text(module.argument(declared, "name", 0)) or plan.name,
            kind="graph" if is_graph else "advanced" if module.callee(declared) == "advanced" else "agent",
            path=plan.path,
            folder=dirname(plan.path) if plan.instructions else None,
            instructions=plan.instructions,
            details=module.details(declared),
            capabilities=[*capabilities, *_inline(module, declared, plan.path)],
            subagents=subagents,
            flow=read_flow(module, declared, plan.path, steps) if is_graph else None,
        )

    def _memory(self, module: ParsedModule, agent: ast.AST | None, path: str) -> Iterator[Capability]:
        if written := module.memory(agent):
            facts = {"Tools": "remember, recall, forget", "Embedding": self._plan.memory_embedding or "none"}
            description = "Keeps facts about each user from one session to the next."
            details = CapabilityDetails(description, getattr(written, "lineno", None), facts)
            yield Capability(f"{path}#memory/long_term", "memory", "long_term", path, None, details)

    def _declared(self, kind: CapabilityKind, sources: Iterable[Source]) -> Iterator[Capability]:
        for source in sources:
            module = self._module(source.path)
            yield _file(kind, source, module.details(module.declared(source.name)))

    def _by_path(self) -> Iterator[Capability]:
        for path in self._paths:
            parts = path.split("/")
            if (
                len(parts) == 3
                and (package := PACKAGES.get((parts[0], parts[2])))
                and not is_skipped(parts[1])
            ):
                yield _package(package, parts[1], path, CapabilityDetails())
            kind = next((kind for pattern, kind in BY_PATH.items() if fnmatchcase(path, pattern)), None)
            if kind and not any(map(is_skipped, parts)):
                name = path.partition("/")[2].partition(".")[0]
                yield Capability(path, kind, name, path, path, self._module(path).definitions())

    def _module(self, path: str) -> ParsedModule:
        return ParsedModule(self._modules.get(path) or ast.Module([], []))


def _file(kind: CapabilityKind, source: Source, details: CapabilityDetails) -> Capability:
    if source.extension:
        details.facts["Extension"] = source.extension
    return Capability(source.path, kind, source.name, source.path, source.path, details)


def _package(kind: CapabilityKind, name: str, entrypoint: str, details: CapabilityDetails) -> Capability:
    return Capability(entrypoint, kind, name, entrypoint, dirname(entrypoint), details)


def _knowledge(base: KnowledgePlan) -> Capability:
    details = CapabilityDetails(base.description, facts={"Embedding": base.embedding or "none"})
    return _package("knowledge", base.name, f"{base.path}/{KNOWLEDGE_FILE}", details)


def _subagent(agent: AgentOutline) -> Capability:
    removes = agent.folder or agent.path
    return Capability(
        agent.path, "subagent", basename(removes).removesuffix(".py"), agent.path, removes, agent.details
    )


def _inline(module: ParsedModule, agent: ast.AST | None, path: str) -> Iterator[Capability]:
    """What `Agent(tools=[...], subagents=[...], mcp=[...])` is given in its own file."""
    for keyword, kind in INLINE.items():
        listed = module.value(module.argument(agent, keyword))
        for position, item in enumerate(listed.elts if isinstance(listed, ast.List | ast.Tuple) else ()):
            value = module.value(item)
            name = module.text(module.argument(value, "name")) or shown(
                item.func if isinstance(item, ast.Call) else item
            )
            details = module.details(value)
            details.badges.append("inline")
            yield Capability(f"{path}#{keyword}/{position}", kind, name, path, None, details)
