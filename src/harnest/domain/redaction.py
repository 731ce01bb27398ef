from collections.abc import Iterable

SHORTEST_SECRET = 8
"""Hiding a value such as "true" wherever it occurs would only garble a message."""


def redact(text: str, secrets: Iterable[object]) -> str:
    """Hide our own secrets in what another program said, before it is shown or logged."""
    for secret in sorted(map(str, secrets), key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return text
