"""What a Python file shows of its declaration without being run."""

import ast
from dataclasses import dataclass, field

from harnest.domain.common.secrets import Secrets
from harnest.domain.common.text import shortened
from harnest.domain.project.reading.python import (
    Function,
    ModuleLookup,
    decorators,
)

MAX_SHOWN = 160
FIELDS = {"model": "Model", "history": "History", "input_schema": "Input", "output_schema": "Output"}
BADGES = {"client_tool": "client", "client_input": "client", "require_human_approval": "approval"}


@dataclass(frozen=True)
class Parameter:
    """A function's parameter, as its source spells it."""

    name: str
    type: str | None
    default: str | None


@dataclass
class CapabilityDetails:
    """What the inspector shows of a declaration."""

    description: str = ""
    line: int | None = None
    facts: dict[str, str] = field(default_factory=dict)
    parameters: list[Parameter] = field(default_factory=list)
    badges: list[str] = field(default_factory=list)


class ParsedModule(ModuleLookup):
    """Describes what a Python file declares, from its syntax tree."""

    def details(self, node: ast.AST | None) -> CapabilityDetails:
        """Describe a function, or a call such as `Agent(...)`."""
        if isinstance(node, Function):
            return self._function(node)
        details = CapabilityDetails(
            self.text(self.argument(node, "description")) or self.summary(), getattr(node, "lineno", None)
        )
        for keyword, label in (FIELDS | {"schedule": "Schedule", "sandboxes": "Sandboxes"}).items():
            position = 0 if (self.callee(node), keyword) == ("Cron", "schedule") else None
            if given := self.argument(node, keyword, position):
                details.facts[label] = self._model(given) if keyword == "model" else shown(given)
        if self.memory(node):
            details.facts["Memory"] = shown(self.memory(node))
        return details

    def memory(self, agent: ast.AST | None) -> ast.AST | None:
        """Return an agent's `memory=`, unless that is plainly off."""
        written = self.argument(agent, "memory") if self.callee(agent) == "Agent" else None
        return written if written and _source(self.value(written)) != "False" else None

    def summary(self) -> str:
        return ast.get_docstring(self.tree) or ""

    def hooks(self) -> CapabilityDetails:
        names = dict.fromkeys(name for name, _ in decorators(self.tree) if name.startswith("harnest."))
        hooks = [name.removeprefix("harnest.").removeprefix("lifecycle.") for name in names]
        return CapabilityDetails(self.summary(), facts={"Hooks": ", ".join(hooks)} if hooks else {})

    def definitions(self) -> CapabilityDetails:
        defined = [name for name, node in self.bound.items() if isinstance(node, Function | ast.ClassDef)]
        public = [name for name in defined if not name.startswith("_")]
        return CapabilityDetails(self.summary(), facts={"Defines": ", ".join(public)} if public else {})

    def mcp_client(self) -> CapabilityDetails:
        details = self.details(self.declared("client"))
        details.facts.clear()
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Call) and self.callee(node) in ("stdio", "sse", "streamable_http"):
                details.facts["Transport"] = self.callee(node).replace("_", "-")
                if target := self.argument(node, "url", 0):
                    details.facts["Target"] = shown(self.value(target))
            elif isinstance(node, ast.Call) and self.callee(node) == "from_openapi":
                details.facts["Transport"] = "OpenAPI"
                if target := self.argument(node, "base_url"):
                    details.facts["Target"] = shown(self.value(target))
                if isinstance(picked := self.argument(node, "tools"), ast.List):
                    details.facts["Operations"] = _safe_to_show(", ".join(map(shown, picked.elts)))
        return details

    def _function(self, function: Function) -> CapabilityDetails:
        arguments = function.args
        positional = [*arguments.posonlyargs, *arguments.args]
        defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
        pairs = zip([*positional, *arguments.kwonlyargs], [*defaults, *arguments.kw_defaults], strict=True)
        details = CapabilityDetails(
            ast.get_docstring(function) or self.summary(),
            function.lineno,
            parameters=[
                Parameter(each.arg, shown(each.annotation) or None, _source(default) or None)
                for each, default in pairs
            ],
        )
        for decorator in function.decorator_list:
            details.description = self.text(self.argument(decorator, "description")) or details.description
            details.badges += [BADGES[self.callee(decorator)]] if self.callee(decorator) in BADGES else []
            if self.callee(decorator) == "cron" and (schedule := self.argument(decorator, "schedule", 0)):
                details.facts["Schedule"] = shown(schedule)
                details.facts["Time zone"] = shown(self.argument(decorator, "timezone")) or "UTC"
        if function.returns:
            details.facts["Returns"] = shown(function.returns)
        return details

    def _model(self, given: ast.AST, *, is_branch: bool = False) -> str:
        model = self.value(given)
        if isinstance(model, ast.IfExp) and not is_branch:
            return " or ".join(self._model(each, is_branch=True) for each in (model.body, model.orelse))
        if self.callee(model) == "from_openai_environment":
            return "$OPENAI_MODEL"
        if self.callee(model) == "LiteLLMModel":
            return shown(self.value(self.argument(model, "model", 0)))
        return f"{shown(model.func)}()" if isinstance(model, ast.Call) else shown(model)


def shown(node: ast.AST | None) -> str:
    """Return a string literal's text, or any other node's source, shortened and with secrets redacted."""
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return _safe_to_show(str(node.value)) if isinstance(node, ast.Constant) and is_text else _source(node)


def _source(node: ast.AST | None) -> str:
    try:
        return _safe_to_show(ast.unparse(node)) if node else ""
    except (RecursionError, ValueError):  # too deep, or an integer too long to print
        return "…"


def _safe_to_show(text: str) -> str:
    return shortened(Secrets().redact(text), MAX_SHOWN)
