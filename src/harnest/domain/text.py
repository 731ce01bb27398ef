"""Text from a model or a caller, on its way to a terminal."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """It must not move the cursor, least of all over an approval prompt."""
    return _CONTROLS.sub("", text)
