"""The sizes and times that the conversation service keeps to."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from harnest.domain.conversation.quotas import DailyCap, TurnQuota
from harnest.domain.runtime.journal.request import RunMode, RunTerms

if TYPE_CHECKING:
    from harnest.domain.formats.server import ServerSettings

MAX_ID_LENGTH = 256
MAX_PAGE = 100
MAX_ATTACHMENTS = 20
"""In one message."""
MAX_LISTED_RESPONSES = 1000
TEMPORARY_SESSION = "_chat_"
"""Starts the id of a session that lasts for one turn, as its client keeps the history."""
MAX_HELD_APPROVALS = 1024
"""`request_human_approval` blocks waiting in one process. Other waits are only rows in the store."""
MAX_RESUMES = 5
"""How often one turn is taken up after a crash or a stop. The turn itself may be what kills its process."""
FOLLOWERS_PER_RUN = 4
"""How many readers of other requests' turns a process serves, for each run that it has room for."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The limits that differ between servers. Times are in seconds."""

    timeout: float = 300
    """For one request: its wait for the session, and its run."""
    background_timeout: float = 3600
    capacity: int = 256
    max_file_bytes: int = 32 * 2**20
    user_file_bytes: int | None = None
    max_request_bytes: int | None = None
    """For what a remote caller sends besides files."""
    retention: float | None = None
    """How long an unused session is kept; None is for ever."""
    ledger_retention: float | None = None
    """Likewise for a run in the ledger."""
    turn_quota: TurnQuota = field(default_factory=TurnQuota)
    user_cap: DailyCap = field(default_factory=DailyCap)
    agent_cap: DailyCap = field(default_factory=DailyCap)
    needs_grant: bool = False
    """Whether a remote caller may start a turn only under an `AgentRuntimePrincipal`."""
    response_lifetime: float = 24 * 3600
    """How long a finished response can be polled, or replayed by its idempotency key."""
    settled_wait_lifetime: float = 60
    """How long a second answer to a wait is a conflict, before the wait is unknown."""
    lease: float = 5
    """How long a process that has died keeps its sessions."""
    outage: float = 30
    """How long a turn waits for a database that is out of reach."""
    cancel_grace: float = 5
    """How long a cancel waits for a plain function, whose thread cannot be interrupted."""
    resumes_turns: bool = True
    """Whether this process takes up the turns that others left. A short-lived one must not."""

    @classmethod
    def of(cls, settings: "ServerSettings") -> "Limits":
        user, agent = settings.limits.per_user, settings.limits.per_agent
        return cls(
            turn_quota=TurnQuota(user.turns_per_minute, user.concurrent_turns),
            user_cap=DailyCap(user.tokens_per_day, user.usd_per_day),
            agent_cap=DailyCap(agent.tokens_per_day, agent.usd_per_day),
            timeout=settings.http.request_timeout_seconds,
            background_timeout=settings.http.background_timeout_seconds,
            capacity=settings.http.max_concurrent_requests,
            needs_grant=settings.agent_principal == "required",
            max_file_bytes=settings.limits.max_file_bytes,
            user_file_bytes=user.file_bytes,
            max_request_bytes=settings.limits.max_request_bytes,
            retention=settings.sessions.retention_days * 24 * 3600 or None,
            ledger_retention=settings.ledger.retention_days * 24 * 3600 or None,
        )

    @property
    def renew_interval(self) -> float:
        """How often leases are renewed, and how soon another replica's cancel is seen."""
        return self.lease / 10

    def terms(self, mode: RunMode, *, stream: bool) -> RunTerms:
        """Return the terms for a request that arrives now. A background turn streams, for those who poll."""
        seconds = self.background_timeout if mode == "background" else self.timeout
        streaming = stream or mode == "background"
        return RunTerms(mode=mode, streaming=streaming, seconds=seconds, deadline=time.time() + seconds)
