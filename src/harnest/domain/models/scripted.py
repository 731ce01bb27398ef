"""A model that says what it is told to, so that an agent can be tested with no key and no network."""

import json
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from harnest.domain.common.calling import call_inline
from harnest.domain.common.values import as_text, json_object, json_value
from harnest.domain.models.messages import ModelReply, ModelRequest, ToolCall, ToolSpec
from harnest.domain.models.ports import ModelError, TextSink

WORDS = re.compile(r"\S+\s*|\s+")
NAMED_VALUE = r"""(\w+)=("[^"]*"|'[^']*'|\[.*?\]|\{.*\}|\S+)"""


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str


def call(name: str, /, **arguments: Any) -> Call:
    """A step in which the model calls a tool."""
    return Call(name, json.dumps(json_value(arguments), ensure_ascii=False))


def call_named_tool(request: ModelRequest) -> Call | None:
    """Return a call of the first tool that the user's latest message names, or None if it names none.

    The arguments follow the name, as in `find_order order_id=A-1`, or as one JSON object. Without either,
    the words that follow go to the tool's first required parameter.
    """
    last = request.messages[-1]
    mentions = [
        (found, tool)
        for tool in request.tools
        if (found := re.search(rf"\b{re.escape(tool.name).replace('_', '[_-]')}\b", last.text))
    ]
    if last.role != "user" or not mentions:
        return None
    found, tool = min(mentions, key=lambda mention: mention[0].start())
    return call(tool.name, **_arguments_in(last.text[found.end() :].strip(" :\n"), tool))


def _arguments_in(text: str, tool: ToolSpec) -> dict[str, Any]:
    if (whole := json_object(text)) is not None:
        return whole
    # Values stay text: checking a call gives each its parameter's type.
    if named := re.findall(NAMED_VALUE, text):
        return {name: value[1:-1] if value[0] in "\"'" else value for name, value in named}
    return dict.fromkeys(tool.parameters.get("required", [])[:1], text)


Step = str | Call | Sequence[Call] | Mapping[str, Any] | BaseModel | ModelReply | Exception
Responder = Callable[[ModelRequest], Step | Awaitable[Step]]


class ScriptedModel:
    """Replies from a script, one step for each reply in a conversation.

        ScriptedModel(call("get_weather", city="Oslo"), "It is snowing.")
        ScriptedModel(lambda request: f"You said: {request.messages[-1].text}")

    A step is text, a `call`, a list of calls made in parallel, a dict or Pydantic model for structured
    output, a `ModelReply`, an exception to raise, or a function of the request that returns one of these.
    The place in the script is the number of replies the request holds, so each session has its own.
    A lone function answers every request, and `repeat=True` starts any script again when it ends.
    """

    def __init__(self, *steps: Step | Responder, repeat: bool = False, name: str = "scripted") -> None:
        if not steps:
            raise ValueError("A ScriptedModel needs at least one step")
        self.name = name
        self.requests: list[ModelRequest] = []
        """Every request so far, oldest first."""
        self._steps = steps
        self._repeat = repeat or (len(steps) == 1 and callable(steps[0]))

    async def complete(self, request: ModelRequest, on_text: TextSink | None = None) -> ModelReply:
        request = replace(request, messages=tuple(request.messages))
        self.requests.append(request)
        place = sum(message.role == "assistant" for message in request.messages)
        if place >= len(self._steps) and not self._repeat:
            raise ModelError(
                f"The script has {len(self._steps)} step(s), and the agent asked for reply {place + 1}.\n"
                "  Add a step, or pass repeat=True."
            )
        step = self._steps[place % len(self._steps)]
        reply = _reply(await call_inline(step, request) if callable(step) else step, place)
        if on_text is not None:
            for word in WORDS.findall(reply.text):
                on_text(word)
        return reply

    async def close(self) -> None:
        pass


def is_stand_in(model: object) -> bool:
    """Say whether this is the model that a new project answers with until it is given a real one."""
    return isinstance(model, ScriptedModel) and model.name == "offline"


def _reply(step: Step, place: int) -> ModelReply:
    match step:
        case Exception():
            raise step
        case ModelReply():
            return step
        case str() | Mapping() | BaseModel():
            return ModelReply(text=as_text(json_value(step)), finish_reason="stop")
        case Call():
            return _reply([step], place)
        case [*calls] if calls and all(isinstance(each, Call) for each in calls):
            tool_calls = (ToolCall(f"call_{place}_{n}", c.name, c.arguments) for n, c in enumerate(calls))
            return ModelReply(tool_calls=tuple(tool_calls), finish_reason="tool_calls")
    raise TypeError(f"A step is text, call(...), a list of calls, a dict or a ModelReply, not {step!r}")
