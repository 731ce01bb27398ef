"""Naming a type in JSON, with a generic model's arguments, and finding it again in another process."""

import sys
from collections.abc import Sequence
from functools import reduce
from operator import or_
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

UNION, LITERAL = "typing:Union", "typing:Literal"
SPECIAL = {NoneType: "types:NoneType", None: "types:NoneType", ...: "builtins:Ellipsis", UnionType: UNION}


def name_of(kind: Any) -> str:
    """Name a type without its arguments."""
    origin = _generic(kind).get("origin") or get_origin(kind) or kind
    name = getattr(origin, "__qualname__", None) or getattr(origin, "__name__", "")
    return SPECIAL.get(origin) or f"{origin.__module__}:{name}"


def arguments_of(kind: Any) -> list[Any]:
    """Describe a type's arguments. Each is a name with arguments of its own or, in a `Literal`, a value."""
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    given = (_simplified(each) for each in _generic(kind).get("args") or get_args(kind))
    return [[name_of(each), arguments_of(each)] for each in given]


def find_type(name: str, arguments: Sequence[Any]) -> Any:
    """Return `Any` for a type that is not loaded: stored data never causes an import."""
    module, _, path = name.partition(":")
    kind: Any = sys.modules.get(module)
    for part in path.split("."):
        kind = getattr(kind, part, None)
    if kind is None:
        return Any
    if not arguments:
        return kind
    try:
        return kind[tuple(arguments if name == LITERAL else (find_type(*each) for each in arguments))]
    except TypeError:  # The class has changed since.
        return kind


def is_open(annotation: Any) -> bool:
    """Say whether JSON that is checked against this could come out with other types than it went in with."""
    # A dataclass leaves a postponed annotation as text, which may name a type variable.
    is_unbound = isinstance(annotation, TypeVar | str) or bool(getattr(annotation, "__parameters__", ()))
    inner = _generic(annotation).get("args") or get_args(annotation)
    return is_unbound or annotation in (Any, object, list, dict) or any(map(is_open, inner))


def _generic(kind: Any) -> dict[str, Any]:
    return getattr(kind, "__pydantic_generic_metadata__", {}) if isinstance(kind, type) else {}


def _simplified(kind: Any) -> Any:
    """Return the nearest type that JSON can name."""
    if get_origin(kind) is Annotated:
        return _simplified(get_args(kind)[0])
    if get_origin(kind) is Literal and not {*map(type, get_args(kind))} <= {str, int, bool, NoneType}:
        return reduce(or_, map(type, get_args(kind)))
    return Any if isinstance(kind, list | str) else kind
