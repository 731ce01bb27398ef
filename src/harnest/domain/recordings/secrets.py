"""What must never reach a file that is committed or published."""

import json
import re
from collections.abc import Iterable, Mapping

from harnest.domain.redaction import redact

SECRET_VARIABLE = re.compile(
    r"(^|_)(API)?(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL)S?(_|$)", re.IGNORECASE
)
SECRET_SHAPES = re.compile(
    r"""
      \b(sk-|sk_live_|gh[pousr]_|github_pat_|xox[abprs]-|AIza|hf_)[\w-]{20,}    # providers' keys
    | \bAKIA[0-9A-Z]{16}\b
    | \beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}                                      # a JSON Web Token
    | (?<=Bearer[ ])[\w.~+/=-]{16,}
    | (?<=://)[^\s/:@"]*:[^\s/@"]+(?=@)                                         # a URL's user and password
    | -----BEGIN[ A-Z]*PRIVATE[ ]KEY-----[\w\s+/=\\]*
    """,
    re.VERBOSE | re.ASCII,
)


class Secrets:
    """The values of variables that are named like secrets, and text that is shaped like one."""

    def __init__(self, environment: Mapping[str, str], *, also: Iterable[object] = ()) -> None:
        values = {value.strip() for name, value in environment.items() if SECRET_VARIABLE.search(name)}
        values.update(map(str, also))
        values.update(pair.partition(":")[2] for pair in environment.get("HARNEST_API_KEYS", "").split(","))
        # A tool's result is JSON, where a secret's quotes and backslashes are escaped.
        self._values = values | {json.dumps(value, ensure_ascii=False)[1:-1] for value in values}

    def hide(self, text: str) -> str:
        return SECRET_SHAPES.sub("***", redact(text, self._values))
