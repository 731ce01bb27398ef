"""Authored values as JSON."""

import json
from typing import Any

from pydantic_core import to_jsonable_python


def json_value(value: Any) -> Any:
    """Models, dataclasses, tuples, enums, dates and the like as plain JSON data. Raises `ValueError`."""
    if isinstance(value, str):
        return value
    plain = to_jsonable_python(value, by_alias=True)
    json.dumps(plain, allow_nan=False)
    return plain


def as_text(value: Any) -> str:
    """How a model reads a JSON value: a string as it is, anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
