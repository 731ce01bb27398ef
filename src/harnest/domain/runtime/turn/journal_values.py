"""A graph node's output in the journal, so that the next node gets the same types after a resume."""

import dataclasses
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, TypeAdapter

from harnest.domain.common.values import json_value
from harnest.domain.runtime.turn.type_names import arguments_of, find_type, is_open, name_of

TYPE_KEY = "$harnest.type"


def preserve(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return json_value(value)
    if kind is list:
        return [preserve(item) for item in value]
    if kind is dict and all(type(key) is str for key in value) and TYPE_KEY not in value:
        return {key: preserve(item) for key, item in value.items()}
    if kind in (dict, tuple):
        items = value.items() if kind is dict else value
        return {TYPE_KEY: f"builtins:{kind.__name__}", "value": [preserve(item) for item in items]}
    data = json_value(value)
    kept = {TYPE_KEY: name_of(kind), "value": data}
    if arguments := arguments_of(kind):
        kept["arguments"] = arguments
    for key, field in _open_fields(value, data):
        # A field that its model writes in a way of its own is left for the model to read.
        with suppress(ValueError):
            if (typed := preserve(field)) != data[key] and plain(typed) == data[key]:
                data[key] = typed
                kept.setdefault("typed", []).append(key)
    return kept


def _open_fields(value: Any, data: Any) -> Iterator[tuple[str, Any]]:
    """Yield each stored field whose type the class does not settle, by its key in `data`."""
    fields: list[tuple[str, str, Any]] = []
    if isinstance(value, BaseModel):
        declared = type(value).model_fields.items()
        fields = [(name, field.serialization_alias or name, field.annotation) for name, field in declared]
    elif dataclasses.is_dataclass(value):
        fields = [(field.name, field.name, field.type) for field in dataclasses.fields(value)]
    for name, key, annotation in fields:
        if isinstance(data, dict) and key in data and is_open(annotation):
            yield key, getattr(value, name)


def plain(value: Any) -> Any:
    """Return a preserved value as JSON, without its types."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    if not isinstance(value, dict):
        return value
    return plain(value["value"]) if TYPE_KEY in value else {key: plain(item) for key, item in value.items()}


def restore(value: Any) -> Any:
    if isinstance(value, list):
        return [restore(item) for item in value]
    if not isinstance(value, dict):
        return value
    if TYPE_KEY not in value:
        return {key: restore(item) for key, item in value.items()}
    kind, data = find_type(value[TYPE_KEY], value.get("arguments", ())), value["value"]
    if kind in (dict, tuple):
        return kind(restore(data))
    if typed := value.get("typed"):
        data = data | {key: restore(data[key]) for key in typed}
    return TypeAdapter(kind).validate_python(data, strict=False) if isinstance(kind, type) else data
