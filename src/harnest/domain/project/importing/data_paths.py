"""Keeping a data file within reach of code that names it from the source's own folder."""

import ast
import posixpath
from collections.abc import Collection, Iterator

READERS = frozenset({"open", "Path", "getenv"})
IMPORT = b"from pathlib import Path as _Path\n"


def with_anchored_paths(path: str, source: bytes, data_files: Collection[str]) -> bytes:
    """Rewrite each `open("package/data.json")` in a module so that it works from any working folder."""
    if not any(posixpath.basename(name).encode() in source for name in data_files):
        return source
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError):  # The check of the whole project reports it.
        return source
    lines, first_line = source.splitlines(keepends=True), None
    for statement in reversed(module.body):
        for text in sorted(_whole_paths(statement), key=lambda node: (-node.lineno, -node.col_offset)):
            named = posixpath.normpath(str(text.value))
            line, start, end = lines[text.lineno - 1], text.col_offset, text.end_col_offset
            # Columns count UTF-8 from after a byte order mark, so in another encoding they are out.
            if "/" in named and named in data_files and line[start:end][1:-1] == str(text.value).encode():
                anchored = f"str(_Path(__file__).parents[{path.count('/')}] / {named!r})"
                lines[text.lineno - 1] = line[:start] + anchored.encode() + line[end:]
                first_line = min(
                    node.lineno for node in [statement, *getattr(statement, "decorator_list", ())]
                )
    if first_line:
        lines.insert(first_line - 1, IMPORT)
    return b"".join(lines)


def _whole_paths(statement: ast.stmt) -> Iterator[ast.Constant]:
    """Yield the strings that are opened or assigned as they are. One in an f-string cannot be rewritten."""
    nodes = list(ast.walk(statement))
    quoted = {inner for node in nodes if isinstance(node, ast.JoinedStr) for inner in ast.walk(node)}
    for node in nodes:
        values: list[ast.expr] = []
        match node:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in READERS:
                values = node.args
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                values = [value]
        for each in values:
            if isinstance(each, ast.Constant) and isinstance(each.value, str) and each not in quoted:
                yield each
