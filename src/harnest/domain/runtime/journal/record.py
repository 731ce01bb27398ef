"""The values that a journal and a session hold: transcript entries, state and waits."""

import secrets
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from harnest.domain.common.values import as_text, json_value
from harnest.domain.models.messages import IncompleteReason, Message, ToolCall
from harnest.domain.runtime.journal.outcomes import Ending

WaitKind = Literal["approval", "client_tool", "continuation"]
WaitOutcome = Literal["pending", "approved", "denied", "answered", "expired", "cancelled"]

CALLER_ONLY = "refused"
"""The branch of entries that the user can read back but no model is sent. This value is stored."""
MAX_STARTING_STATE = 100_000
"""Characters. Every turn keeps a copy."""


def new_entry_id() -> str:
    return secrets.token_hex(16)


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One line of a transcript."""

    message: Message
    author: str | None = None
    """The agent; None for the user."""
    branch: str = ""
    """Empty for the conversation itself; otherwise the one visit of a graph node that may see it."""
    structured: bool = False
    """What callers read of it is the JSON of a value that is not a string."""
    public_text: str | None = None
    """What callers may read, where that is not the message's text: an exception's detail, hidden narration
    and what a hook dropped are for the model alone."""
    public_calls: tuple[ToolCall, ...] | None = None
    """Likewise for the message's tool calls."""
    from_client: bool = False
    """Part of a history that the caller supplied, which no turn of this session has seen."""
    incomplete: IncompleteReason | None = None
    """Why the model did not finish this reply."""
    request_tokens: int | None = None
    """For a model's reply, the provider's count of the request."""
    recalled: tuple[str, ...] = ()
    """For a user's message, the keys of the memories that a model is shown with it."""
    ending: Ending | None = None
    """Set on the note that closes a turn that did not complete."""
    id: str = field(default_factory=new_entry_id)
    created_at: float = field(default_factory=time.time)

    @property
    def in_conversation(self) -> bool:
        """Whether the user can read it back, as it is no graph node's private work."""
        return self.branch in ("", CALLER_ONLY)

    @property
    def is_answer(self) -> bool:
        return self.in_conversation and self.message.role == "assistant" and not self.message.tool_calls


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    """What one agent's model is sent in place of the start of its conversation."""

    text: str
    """Empty if those messages were only left out."""
    position: int
    """Where in the transcript the first turn starts that is still sent, whole or in part."""
    first_kept: str | None = None
    """The id of the first entry that is still sent, where that is not the one at `position`."""
    created_at: float = field(default_factory=time.time)


@dataclass(slots=True, kw_only=True)
class SessionState:
    """The part of a session that a turn changes in place."""

    state: dict[str, Any] = field(default_factory=dict)
    application_data: dict[str, Any] = field(default_factory=dict)
    active_agent: str | None = None
    screened: dict[str, str | None] = field(default_factory=dict)
    """By entry id, what `agent.before` hooks left of each user message from the client; None if refused."""
    summaries: dict[str, Summary] = field(default_factory=dict)
    """By agent."""
    windows: dict[str, int] = field(default_factory=dict)
    """By model, the context window that its provider's refusals have shown."""
    remote_threads: dict[str, dict[str, str]] = field(default_factory=dict)
    """By remote agent, the ids of this session's conversation with it."""


def users_keys(state: Iterable[str]) -> list[str]:
    """Return the keys of a state that ADK's own agents share between one user's sessions."""
    return [key for key in state if key.startswith("user:")]


@dataclass(frozen=True, slots=True, kw_only=True)
class StartingPoint:
    """What a turn started from, besides the transcript, so that it can be played again."""

    state: str | None = "{}"
    """The session's, as JSON. None if it was longer than `MAX_STARTING_STATE`."""
    active_agent: str | None = None
    permissions: tuple[str, ...] = ()

    @classmethod
    def of(cls, session: SessionState, permissions: tuple[str, ...]) -> "StartingPoint":
        state = as_text(json_value(session.state))
        kept = state if len(state) <= MAX_STARTING_STATE else None
        return cls(state=kept, active_agent=session.active_agent, permissions=permissions)


@dataclass(frozen=True, slots=True, kw_only=True)
class Wait:
    """What a step stops for: the caller's approval, a client tool's output, or the end of a task or job."""

    id: str
    kind: WaitKind
    step: str
    """The step that waits. Empty for a `request_human_approval` block, which waits in memory."""
    action: str
    """`tool:<name>`, `mcp:<client>.<tool>` or `dynamic:<name>`; a client tool's name; or a capability."""
    arguments: dict[str, Any]
    message: str = ""
    call_id: str | None = None
    """The tool call that it is about."""
    expires_at: float
    permission: str | None = None
    """Set for an approval that only another user, who holds this permission, may decide."""
    is_private: bool = False
    """Whether it asks for a private input, which is never stored."""

    @classmethod
    def new(cls, kind: WaitKind, seconds: float, **fields: Any) -> "Wait":
        return cls(id=f"{kind}_{uuid.uuid4().hex}", kind=kind, expires_at=time.time() + seconds, **fields)
