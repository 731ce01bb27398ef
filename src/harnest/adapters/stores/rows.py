"""The stored form of transcripts, sessions, journals and runs, as JSON.

These names, tags and defaults are a released format. Each type mirrors one of the domain, field for field.
To rename a field there, rename it here too and keep its stored name with `field(name=...)`. A new field needs
a default. Any other change needs a migration.
"""

from typing import Any

from msgspec import Struct, field

Json = dict[str, Any]


class Row(Struct, omit_defaults=True):
    pass


class ToolCall(Row):
    id: str
    name: str
    arguments: str


class Attachment(Row):
    media_type: str
    url: str
    name: str | None = None
    size_bytes: int | None = None
    link_seconds: int | None = None


class StoredFile(Row):
    """What a file's row has no column for."""

    place: str
    media_type: str
    size_bytes: int
    name: str | None = None
    facts: Json = {}
    hidden: bool = False


class Message(Row):
    role: str
    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    answers: ToolCall | None = None
    provider_data: Json | None = None


class Ending(Row):
    response_id: str
    status: str
    reason: str | None = None
    error_id: str | None = None


class Entry(Row):
    id: str
    created_at: float
    message: Message
    author: str | None = None
    branch: str = field(default="", name="thread")
    structured: bool = False
    public_text: str | None = None
    public_calls: tuple[ToolCall, ...] | None = None
    from_client: bool = False
    incomplete: str | None = None
    request_tokens: int | None = None
    recalled: tuple[str, ...] = ()
    ending: Ending | None = None


class Summary(Row):
    text: str
    position: int
    created_at: float
    first_kept: str | None = None


class SessionState(Row):
    state: Json = {}
    application_data: Json = {}
    active_agent: str | None = None
    screened: dict[str, str | None] = {}
    summaries: dict[str, Summary] = {}
    windows: dict[str, int] = {}
    remote_threads: dict[str, dict[str, str]] = {}


class RunTerms(Row):
    mode: str
    streaming: bool
    seconds: float
    deadline: float


class TurnHeader(Row):
    id: str
    user_id: str
    session_id: str
    terms: RunTerms
    accepted_at: float
    transport: str | None = None
    fingerprint: str | None = None
    build: str | None = None


class TurnInput(Row):
    value: Any = None
    attachments: tuple[Attachment, ...] = ()
    metadata: Json = {}
    state_delta: Json = {}


class StoredCaller(Row):
    claims: Json = {}
    credential_names: tuple[str, ...] = ()
    permissions: tuple[str, ...] = ()
    tagged_only: bool = False


class Usage(Row):
    input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cache_write_tokens: int = 0


class Wait(Row):
    id: str
    kind: str
    step: str
    action: str
    arguments: Json
    expires_at: float
    message: str = ""
    call_id: str | None = None
    permission: str | None = None
    is_private: bool = False


class NativeWait(Row):
    key: str
    kind: str
    action: str
    arguments: Json
    message: str = ""
    call_id: str | None = None


class Failure(Row):
    reason: str
    id: str


class JobEnding(Row):
    result: Any = None
    is_checked: bool = False
    error_code: str | None = None
    cancels_turn: bool = False


class Cause(Row):
    type: str
    message: str = ""
    lines: tuple[str, ...] = ()


class Step(Row):
    kind: str
    name: str
    status: str
    start: float
    seconds: float | None = None
    agent: str | None = None
    usage: Usage | None = None
    cost_usd: float | None = None
    cause: Cause | None = None
    source: str | None = None
    expired: bool = False


class Visit(Row):
    step: str
    graph: str
    node: str
    status: str
    sources: tuple[str, ...] = ()


class StartingPoint(Row):
    state: str | None = "{}"
    active_agent: str | None = None
    permissions: tuple[str, ...] = ()


class Run(Row):
    id: str
    status: str
    started_at: float
    seconds: float | None = None
    build: str | None = None
    transport: str | None = None
    reason: str | None = None
    error_id: str | None = None
    cause: Cause | None = None
    steps: tuple[Step, ...] = ()
    start: StartingPoint | None = None
    visits: tuple[Visit, ...] = ()


class Item(Row, tag_field="item"):
    pass


class TextPieces(Item, tag="text"):
    """Stands for several `EventShown` in a row, each a piece of the same message."""

    agent: str
    entry_id: str | None
    pieces: list[str]
    withheld: bool = False


class Opened(Item, tag="opened"):
    start: StartingPoint


class InputChanged(Item, tag="input"):
    value: Any
    metadata: Json


class EntryWritten(Item, tag="entry"):
    entry: Entry


class EventShown(Item, tag="event"):
    event: Json
    entry_id: str | None = None
    withheld: bool = False


class AnswerReleased(Item, tag="answer"):
    events: tuple[Json, ...]
    metadata: Json


class ResultSet(Item, tag="result"):
    value: Any


class ModelRequested(Item, tag="asked"):
    agent: str
    model: str
    at: float


class ErrorRaised(Item, tag="error"):
    step: str
    cause: Cause
    at: float


class ModelCalled(Item, tag="model"):
    agent: str | None = None
    model: str | None = None
    provider: str | None = None
    usage: Usage | None = None
    cost_usd: float | None = None
    unfinished: str | None = None
    at: float = 0


class Compacted(Item, tag="compacted"):
    agent: str
    branch: str
    summary: Summary


class CallPrepared(Item, tag="prepared"):
    step: str
    action: str
    arguments: Json
    hook_revisions: tuple[str, ...] = ()


class CallStarted(Item, tag="started"):
    step: str
    kind: str
    name: str
    call_id: str | None = None
    idempotent: bool = False
    at: float = 0


class CallEnded(Item, tag="stopped"):
    step: str
    outcome: str


class CallNoted(Item, tag="noted"):
    step: str
    name: str
    json: str


class StepFinished(Item, tag="step"):
    step: str
    value: Any = None
    started_at: float = 0
    seconds: float = 0


class WaitOpened(Item, tag="wait"):
    wait: Wait


class Paused(Item, tag="paused"):
    wait_id: str
    held: bool = False
    at: float = 0


class WaitSettled(Item, tag="settled"):
    wait_id: str
    outcome: str
    output: Any = None
    terms: RunTerms | None = None
    at: float = 0


class NativePaused(Item, tag="native_paused"):
    step: str
    changes: Json
    waits: tuple[NativeWait, ...]
    round: int


class FrameworkStateChanged(Item, tag="framework_state"):
    owner: str
    changes: Json


class NodeEntered(Item, tag="node_entered"):
    step: str
    graph: str
    node: str
    within: str
    after: tuple[str, ...]


class NodeLeft(Item, tag="node_left"):
    step: str
    output: Any = None


class TakenOver(Item, tag="taken_over"):
    resumed: bool
    at: float = 0


class Ended(Item, tag="ended"):
    status: str
    metadata: Json = {}
    failure: Failure | None = None
    incomplete: str | None = None
    at: float = 0
