"""The text of a `.env` file."""

from collections.abc import Mapping
from io import StringIO

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from harnest.domain.documents import Faults


def parse_dotenv(text: str, path: str, process: Mapping[str, str]) -> dict[str, str]:
    """`${NAME}` in a value is the process's variable, or else one from an earlier line."""
    faults = Faults()
    values: dict[str, str] = {}
    known = dict(process)
    for binding in parse_stream(StringIO(text)):
        source = binding.original.string
        if binding.error or (binding.key is not None and (binding.value is None or "=" in binding.key)):
            line = binding.original.line + source[: len(source) - len(source.lstrip())].count("\n")
            faults.add(path, "is not NAME=value", "Close any quotation mark that it opens.", line=line)
        elif binding.key is not None and binding.value is not None:
            is_literal = source.partition("=")[2].lstrip().startswith("'")
            parts = (atom.resolve(known) for atom in parse_variables(binding.value))
            values[binding.key] = binding.value if is_literal else "".join(parts)
            known[binding.key] = process.get(binding.key, values[binding.key])
    faults.raise_errors()
    return values
