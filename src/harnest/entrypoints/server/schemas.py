"""The shapes of the JSON in `wire.py`, for the OpenAPI document. A test holds real replies against them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema

from harnest.domain.conversation.exchange import Reason, Status

Absent = SkipJsonSchema[None]
"""In a union: the key is left out when it has no value."""


class Shape(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True, use_attribute_docstrings=True)


class Health(Shape):
    status: Literal["ok"]


class AgentCard(Shape):
    """An A2A agent card."""

    name: str


class SchemaResource(Shape):
    name: str
    uri: str
    mime_type: str


class Limits(Shape):
    max_request_bytes: int
    max_attachments: int


class Agent(Shape):
    id: str
    name: str
    description: str
    card: AgentCard
    endpoints: dict[str, str]
    """The paths of the routes that are on."""
    limits: Limits
    resources: list[SchemaResource]
    framework: Literal["adk", "langgraph"]
    mode: Literal["managed", "advanced"]


class Session(Shape):
    id: str
    user_id: str
    state: dict[str, Any]
    application_data: dict[str, Any]
    """What tools saved through `context.session`."""
    created_at: datetime
    updated_at: datetime
    metadata: dict[str, Any]
    """`activeAgent` and, when one session is read, `openResponseId`, if it has them."""


class SessionPage(Shape):
    sessions: list[Session]
    next_cursor: str | None


class Message(Shape):
    id: str
    role: Literal["user", "assistant", "tool", "system"]
    content: Any
    """Text, a list of typed parts, a structured value or null."""
    created_at: datetime
    metadata: dict[str, Any]
    """`agent`; an assistant's `toolCalls`; a tool result's `callId` and `name`."""


class MessagePage(Shape):
    session_id: str
    user_id: str
    messages: list[Message]
    next_cursor: str | None


class Usage(Shape):
    input_tokens: int
    output_tokens: int
    total_tokens: int


class TextPart(Shape):
    type: Literal["output_text", "thinking_text"]
    text: str


class Item(Shape):
    agent: str | Absent = None


class TextItem(Item):
    type: Literal["message", "thinking"]
    role: str | Absent = None
    content: list[TextPart]


class ToolCallItem(Item):
    type: Literal["tool_call"]
    id: str
    name: str
    arguments: dict[str, Any]


class ToolResultItem(Item):
    type: Literal["tool_result"]
    call_id: str
    name: str
    output: Any


class ActivityItem(Item):
    type: Literal["agent_activity"]
    activity: str
    target: str | Absent = None


class MetadataItem(Item):
    type: Literal["agent_metadata"]
    framework: str
    model: str | Absent = None
    provider: str | Absent = None
    finish_reason: str | Absent = None
    usage: Usage | Absent = None


class OutputItem(Shape):
    """A graph's result."""

    type: Literal["output"]
    value: Any


class Action(Shape):
    id: str
    call_id: str
    """The response's id."""
    arguments: dict[str, Any]
    expires_at: datetime


class Approval(Action):
    type: Literal["human_approval"]
    action: str
    message: str


class ClientTool(Action):
    type: Literal["client_tool"]
    name: str


class Failure(Shape):
    code: Literal["invocation_failed"]
    reason: Reason
    id: str
    """The server's log has the cause under this id."""


AnyItem = TextItem | ToolCallItem | ToolResultItem | ActivityItem | MetadataItem | OutputItem


class Response(Shape):
    id: str
    session_id: str
    status: Status
    output_text: str
    """Empty unless the response is completed."""
    output: list[Annotated[AnyItem, Field(discriminator="type")]]
    metadata: dict[str, Any]
    result: Any = None
    """Structured output."""
    usage: Usage | Absent = None
    required_action: Approval | ClientTool | Absent = None
    error: Failure | Absent = None
    approval_id: str | Absent = None
    """In the reply to a decision."""
    client_tool_id: str | Absent = None
    """In the reply to a client tool's output."""


class Denial(Shape):
    id: str
    """The approval's id."""
    status: Literal["denied"]


class Fault(Shape):
    loc: list[str | int]
    msg: str
    type: str | Absent = None


class Error(Shape):
    detail: str | list[Fault]
    """A list for status 422."""
    errors: list[Fault] | Absent = None
    """For status 400: the fields at fault."""
    error_id: str | Absent = None
    """The server's log has the cause under this id."""
