"""What a turn starts with: who asked, for what, and on which terms."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from harnest.domain.models.messages import Attachment

RunMode = Literal["attached", "detached", "background"]
"""An attached turn is cancelled when its caller goes away, and is never resumed after a crash. A detached one
outlives its connection and its process. A background one is detached, with a longer deadline."""

TOOL_TRIAL = "tool_trial"
"""The transport of a turn whose input names one tool call to make, and is no message."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RunTerms:
    """How a turn runs until it next ends or waits. The answer to a wait sets new terms."""

    mode: RunMode
    streaming: bool
    """Whether models are asked for their text as they write it."""
    seconds: float
    deadline: float
    """A Unix time, since another process may have to keep to it."""

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.time()

    def renewed(self) -> "RunTerms":
        """Return the same terms, counted from now."""
        return replace(self, deadline=time.time() + self.seconds)


@dataclass(frozen=True, slots=True, kw_only=True)
class TurnHeader:
    """What is known of a turn when it is accepted, and is kept after it ends."""

    id: str
    user_id: str
    session_id: str
    terms: RunTerms
    transport: str | None = None
    fingerprint: str | None = None
    """A digest of the request, when it came with an idempotency key."""
    build: str | None = None
    """The version of the agent that accepted it."""
    accepted_at: float = field(default_factory=time.time)


@dataclass(frozen=True, slots=True, kw_only=True)
class TurnInput:
    """What the caller sent, before any hook has seen it. It is stored only until the turn ends."""

    value: Any = None
    """Text, or the JSON object of the agent's input schema."""
    attachments: tuple[Attachment, ...] = ()
    metadata: dict[str, Any] = field(default_factory=dict)
    state_delta: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredCaller:
    """What another process needs to go on as the same caller. It is stored only until the turn ends."""

    claims: dict[str, Any] = field(default_factory=dict)
    credential_names: tuple[str, ...] = ()
    """Credentials themselves are never stored."""
    permissions: tuple[str, ...] = ()
    tagged_only: bool = False
