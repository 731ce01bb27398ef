"""Keeping the operator key and dotenv files out of everything a run shows or stores."""

import re
from collections.abc import Mapping
from pathlib import PurePath

KEY_VARIABLE = "HEDERA_OPERATOR_KEY"
REDACTED = "«redacted»"
SHORTEST_KEY = 8
RAW_KEY_DIGITS = 64
TEMPLATE_SUFFIXES = (".example", ".sample", ".template", ".dist", ".defaults")


def is_dotenv(path: str) -> bool:
    """True for `.env`, `.env.local` and the files in a folder so named, but not for `.env.example`."""
    names = PurePath(path.lower()).parts
    return any(
        name == ".env" or (name.startswith(".env.") and not name.endswith(TEMPLATE_SUFFIXES))
        for name in names
    )


class Redactor:
    """Replaces the key in either case, with or without `0x`, and with or without its DER prefix."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        key = environment.get(KEY_VARIABLE, "").strip()
        bare = re.sub(r"(?i)^0x", "", key)
        spellings = "|".join(map(re.escape, (bare, bare[-RAW_KEY_DIGITS:])))
        self.pattern = f"(?:0x)?(?:{spellings})" if len(key) >= SHORTEST_KEY else None
        self.longest = len("0x") + len(bare)

    def text(self, text: str) -> str:
        return re.sub(self.pattern, REDACTED, text, flags=re.IGNORECASE) if self.pattern else text

    def content(self, content: bytes) -> bytes:
        if not self.pattern:
            return content
        return re.sub(self.pattern.encode(), REDACTED.encode(), content, flags=re.IGNORECASE)
