"""The check of a request's Host and Origin, which Studio and the agent's server share."""

import re
from collections.abc import Collection, Mapping
from typing import Literal


def untrusted_header(
    headers: Mapping[str, str],
    hosts: re.Pattern[str],
    origins: Collection[str] = (),
    schemes: Collection[str] = ("http", "https"),
) -> Literal["Host", "Origin"] | None:
    """Name the header, if any, which shows that a request may come from someone else's web page.

    The Host must match `hosts`. An Origin must be that same host, or one of `origins`.
    """
    host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
    if not hosts.fullmatch(host):
        return "Host"
    if origin and origin not in origins and all(origin != f"{scheme}://{host}" for scheme in schemes):
        return "Origin"
    return None
