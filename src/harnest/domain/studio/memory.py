"""Gives an agent long-term memory, or takes it away, with a small edit to its source."""

import ast
from pathlib import Path

from harnest.domain.common.errors import HarnestError
from harnest.domain.project.reading.service import Projects
from harnest.domain.studio.graph_editing import agent_at
from harnest.domain.studio.reading import ParsedModule
from harnest.domain.studio.sources import Sources
from harnest.domain.studio.splicing import appended, removed, replaced


class MemorySwitch:
    """Writes or removes `memory=True` in an agent's `Agent(...)`."""

    def __init__(self, projects: Projects, sources: Sources) -> None:
        self._projects, self._sources = projects, sources

    def set(self, root: Path, path: str, *, on: bool) -> None:
        name = agent_at(self._projects, root, path).name
        before = self._sources.read(root, path)
        text = before.text.replace("\r\n", "\n")
        try:
            module = ParsedModule(ast.parse(text))
        except SyntaxError as error:
            raise HarnestError(f"{path} is not valid Python at line {error.lineno}.") from None
        call = module.declared(name)
        if not isinstance(call, ast.Call) or module.callee(call) != "Agent":
            raise HarnestError(
                f"{path} does not declare a plain Agent(...).\n"
                "  Write memory=True in each agent that is to remember."
            )
        written = module.argument(call, "memory")
        if on:
            text = replaced(text, written, "True") if written else appended(text, call, "memory=True")
        elif written:
            arguments: list[ast.AST] = [*call.args, *(each.value for each in call.keywords)]
            text = removed(text, call, arguments.index(written))
        self._sources.save(root, path, text, before.revision)
