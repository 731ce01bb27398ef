"""Finding the graph that a langgraph.json names."""

import ast
import posixpath
from collections.abc import Iterator

from pydantic import BaseModel, ConfigDict, Field

from harnest.domain.common.documents.reading import Document
from harnest.domain.common.errors import InvalidProject
from harnest.domain.formats.layout import contained, is_python_name, join
from harnest.domain.project.importing.origin import Entrypoint, Origin, choose
from harnest.domain.project.reading.python import bindings

MANIFEST = "langgraph.json"
AUTH = ("auth", "path")
CHAT_STATES = ("MessagesState", "AgentState")
NOT_CARRIED = {
    "http": "Write its routes as @lifecycle.http_routes.",
    "store": "The store searches by keyword. To search by meaning, set spec.memory.embedding.",
    "dockerfile_lines": "Put them in your own Dockerfile.",
}


class _Graph(BaseModel):
    path: str


class _Manifest(BaseModel):
    model_config = ConfigDict(extra="allow")

    graphs: dict[str, str | _Graph] = Field(min_length=1)
    dependencies: list[str] = []
    env: str | dict[str, str] = ".env"
    auth: dict[str, object] = {}


def langgraph_entrypoint(origin: Origin, chosen: str | None) -> Entrypoint | None:
    """Find the graph that langgraph.json names, or return None if there is no such file."""
    if MANIFEST not in origin.paths:
        return None
    document = origin.tree.document(MANIFEST)
    manifest = document.validate(_Manifest)
    name = choose("graph", list(manifest.graphs), chosen)
    graph = manifest.graphs[name]
    place = graph if isinstance(graph, str) else graph.path
    path, symbol = _named(origin, document, ("graphs", name), place)
    code = _import_root(origin, path, manifest.dependencies)
    module = _module(document, ("graphs", name), path, code)
    notes = [
        f"{MANIFEST}'s `{key}` is not carried over. {how}"
        for key, how in NOT_CARRIED.items()
        if key in document.data
    ]
    auth = None
    if "path" in manifest.auth:
        auth_path, auth_symbol = _named(origin, document, AUTH, str(manifest.auth["path"]))
        auth = _module(document, AUTH, auth_path, code), auth_symbol
        notes.append(
            f"lifecycle/login.py calls the @authenticate function of {auth_path}. If that file has `.on` "
            "handlers, the agent does not load until you have moved their rules there."
        )
    if isinstance(manifest.env, dict):
        notes.append(f"Put the variables of {MANIFEST}'s `env` in .env: {', '.join(manifest.env)}.")
    return Entrypoint(
        framework="langgraph",
        code=code,
        module=module,
        symbol=symbol,
        api_name=name,
        auth=auth,
        text_field=_text_field(origin, path),
        requirements=[each for each in manifest.dependencies if not each.startswith((".", "/"))],
        env_file=(contained(manifest.env) if isinstance(manifest.env, str) else None) or ".env",
        notes=notes,
    )


def _named(origin: Origin, document: Document, key: tuple[str, str], place: str) -> tuple[str, str]:
    """Return the file and the variable that `./agent.py:graph` names."""
    location, _, symbol = place.rpartition(":")
    path = _file(origin, location)
    if path is None or not is_python_name(symbol):
        cause = "must name a Python file in this folder and a variable, as in ./agent.py:graph"
        raise InvalidProject([document.fault(key, cause)])
    bound = bindings(origin.module(path))
    if symbol not in bound and "*" not in bound:
        raise InvalidProject([document.fault(key, f"{path} does not define {symbol}")])
    return path, symbol


def _module(document: Document, key: tuple[str, str], path: str, code: str) -> str:
    if code and not path.startswith(f"{code}/"):
        raise InvalidProject([document.fault(key, f"{path} is outside {code}/", "Move it beside the graph.")])
    module = path.removeprefix(code).strip("/").removesuffix(".py").removesuffix("/__init__")
    if not all(map(is_python_name, module.split("/"))):
        raise InvalidProject([document.fault(key, f"{path} is not a name that Python can import")])
    return module.replace("/", ".")


def _file(origin: Origin, location: str) -> str | None:
    """A graph is named by its file or by its module."""
    stem = location.replace(".", "/")
    candidates = [join(root, stem + ending) for root in ("", "src") for ending in (".py", "/__init__.py")]
    return next(
        (
            path
            for path in [contained(location), *candidates]
            if path in origin.paths and path.endswith(".py")
        ),
        None,
    )


def _import_root(origin: Origin, path: str, dependencies: list[str]) -> str:
    """The folder that the code's own imports start from."""
    if path.startswith("src/"):
        imported = (getattr(node, "module", None) or "" for node in ast.walk(origin.module(path)))
        return "" if any(name.split(".")[0] == "src" for name in imported) else "src"
    for folder in filter(None, map(contained, dependencies)):
        if path.startswith(f"{folder}/"):
            return posixpath.dirname(folder) if f"{folder}/__init__.py" in origin.paths else folder
    return ""


def _text_field(origin: Origin, path: str) -> str | None:
    """The first text field of the graph's input, unless that input is a chat or cannot be read."""
    schema = next(_input_schemas(origin.module(path)), None)
    if schema is None:
        return None
    modules = (origin.module(each) for each in [path, *origin.paths] if each.endswith(".py"))
    classes = {
        n.name: n for module in reversed(list(modules)) for n in module.body if isinstance(n, ast.ClassDef)
    }
    fields = dict(_fields(schema, classes))
    if "messages" in fields or not fields:
        return None
    return next((name for name, kind in fields.items() if kind.startswith("str")), next(iter(fields)))


def _input_schemas(module: ast.Module) -> Iterator[str]:
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and _last_name(node.func) == "StateGraph":
            given = {keyword.arg: keyword.value for keyword in node.keywords}
            schemas = [given.get("input_schema"), given.get("input"), given.get("state_schema"), *node.args]
            yield from [_last_name(schema) for schema in schemas if schema][:1]


def _fields(name: str, classes: dict[str, ast.ClassDef]) -> Iterator[tuple[str, str]]:
    definition = classes.pop(name, None)  # Popped, so that a class named after its own base cannot loop.
    if definition is None:
        yield from [("messages", "list")] if name in CHAT_STATES else []
        return
    for base in definition.bases:
        yield from _fields(_last_name(base), classes)
    for statement in definition.body:
        if isinstance(statement, ast.AnnAssign):
            yield ast.unparse(statement.target), ast.unparse(statement.annotation)


def _last_name(node: ast.expr) -> str:
    return ast.unparse(node).rpartition(".")[2]
