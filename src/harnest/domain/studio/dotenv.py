"""Edits to a project's `.env`, which Studio writes and never shows."""

from collections.abc import Mapping
from dataclasses import replace
from io import StringIO

from dotenv.parser import parse_stream

from harnest.domain.project.edits import Draft, Write
from harnest.domain.project.reading.service import DOTENV_FILE


def set_in_dotenv(draft: Draft, values: Mapping[str, str | None]) -> None:
    """Replace these variables' lines, in single quotes so that nothing in them expands. None removes one."""
    entries = parse_stream(StringIO(draft.text(DOTENV_FILE) or ""))
    text = _ended("".join(each.original.string for each in entries if each.key not in values))
    for name, value in values.items():
        if value is not None:
            escaped = value.replace("\\", "\\\\").replace("'", "\\'")
            text += f"{name}='{escaped}'\n"
    draft.write(DOTENV_FILE, text)


def is_in_dotenv(draft: Draft, name: str) -> bool:
    """Tell whether `.env` has a line for the variable."""
    return any(each.key == name for each in parse_stream(StringIO(draft.text(DOTENV_FILE) or "")))


def ignore_dotenv(draft: Draft) -> None:
    """Have git ignore `.env`."""
    ignored = draft.text(".gitignore") or ""
    if DOTENV_FILE not in ignored.splitlines():
        draft.write(".gitignore", f"{_ended(ignored)}{DOTENV_FILE}\n")


def with_private_dotenv(draft: Draft) -> list[Write]:
    """Return the draft's changes, with `.env` readable only by its owner."""
    return [replace(each, mode=0o600) if each.path == DOTENV_FILE else each for each in draft.changes]


def _ended(text: str) -> str:
    return text.removesuffix("\n") + "\n" if text else ""
