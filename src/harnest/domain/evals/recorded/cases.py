"""A recording as an eval case that runs with nobody there to answer."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from harnest.domain.authoring.eval_capture import ToolActivity
from harnest.domain.common.errors import HarnestError
from harnest.domain.common.values import json_value, storable
from harnest.domain.evals.playground.tools import UNFINISHED_CALLS
from harnest.domain.evals.recorded.recorder import Recording
from harnest.domain.evals.recorded.turns import RecordedTurn, as_object
from harnest.domain.evals.results import APP_NAME
from harnest.domain.evals.transcripts import user_content
from harnest.domain.formats.evals import catalogue
from harnest.domain.formats.evals.content import Content, FunctionCall, FunctionResponse
from harnest.domain.formats.evals.criteria import Criterion, Rubric, RubricContent
from harnest.domain.formats.evals.sets import EvalCase, SessionInput, ToolStub
from harnest.domain.formats.evals.turns import EvalTurn, IntermediateData
from harnest.domain.models.messages import Message
from harnest.domain.runtime.application.tools import Tool, ToolRefused
from harnest.domain.runtime.turn.context_window import readers

RUBRIC_METRIC = "rubric_based_final_response_quality_v1"


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What only the developer can say about a run that becomes a case."""

    answer: str | None = None
    rubric: str | None = None
    raised: Literal["stub", "run"] | None = None
    """Whether a tool that raised gets a stub that raises too, or really runs."""
    allowed: Collection[str] = ()
    """Tools that really run."""


def raised_tools(recording: Recording) -> list[str]:
    """Name the tools that raised an exception."""
    return sorted({call.name for turn in recording.turns for call in turn.record.tool_calls if call.error})


def went_wrong(recording: Recording) -> bool:
    """Tell whether a run's own answer must not become the expected one."""
    run = recording.turns[-1].run
    if run.rating == "good" and run.status == "completed":
        return False
    return run.rating == "bad" or run.status not in ("completed", "denied") or bool(raised_tools(recording))


def case_of_chat(
    case_id: str, recording: Recording, stubbed: Collection[str], state: Mapping[str, Any]
) -> EvalCase:
    """Make a case that expects what the agent did. Tools run, unless they are `stubbed` or were approved."""
    if not case_id.strip():
        raise HarnestError("an eval case needs an id")
    approved = {
        action.removeprefix("tool:") for turn in recording.turns for action in turn.actions("completed")
    }
    names = {*stubbed, *approved, *recording.subject.remotes}
    fields = _fields(recording, names, state)
    if unstubbed := [name for name in raised_tools(recording) if name not in names]:
        fields["expected_errors"] = unstubbed
    return EvalCase(eval_id=case_id.strip(), conversation=list(map(_expected, recording.turns)), **fields)


def case_of_run(recording: Recording, choices: Choices) -> EvalCase:
    """Make a case of one run, in which only the allowed tools run."""
    (turn,) = recording.turns
    if not choices.raised and (raised := set(raised_tools(recording)).difference(choices.allowed)):
        raise HarnestError(
            f"{', '.join(sorted(raised))} raised in {turn.run.id}: choose to stub it or to run it"
        )
    case = case_to_replay(
        recording, {*choices.allowed, *(raised_tools(recording) if choices.raised == "run" else ())}
    )
    answer, rubric = (choices.answer or "").strip(), (choices.rubric or "").strip()
    if not (answer or rubric):
        if went_wrong(recording):
            raise HarnestError(f"{turn.run.id} went wrong, so its case needs the right answer or a rubric")
        return case
    # The calls may be what was wrong, so they are not expected either.
    expected: dict[str, Any] = {}
    criteria = {}
    if answer:
        expected["final_response"] = Content.of("model", answer)
        criteria[catalogue.ROUGE] = Criterion(threshold=0.8)
    if rubric:
        expected["rubrics"] = [Rubric(rubric_id="right", rubric_content=RubricContent(text_property=rubric))]
        criteria[RUBRIC_METRIC] = Criterion(threshold=1)
    conversation = [EvalTurn(user_content=_message(turn), **expected)]
    return case.model_copy(update={"conversation": conversation, "criteria": criteria})


def case_to_replay(recording: Recording, allowed: Collection[str]) -> EvalCase:
    """Make a case that expects what a run did, right or wrong, and in which only the allowed tools run."""
    (turn,) = recording.turns
    stubbed = {*(call.name for call in turn.record.tool_calls), *recording.subject.remotes}.difference(
        allowed
    )
    return EvalCase(
        eval_id=turn.run.id,
        conversation=[_expected(turn)],
        allowed_tools=sorted(allowed),
        **_fields(recording, stubbed, {}),
    )


def _fields(recording: Recording, stubbed: Collection[str], state: Mapping[str, Any]) -> dict[str, Any]:
    state = dict(state or recording.state)
    fields = {
        "recorded_from": recording.turns[-1].run.id,
        "session_input": state and SessionInput(app_name=APP_NAME, user_id="test_user_id", state=state),
        "history": list(map(_earlier, recording.history)),
        "active_agent": recording.start.active_agent,
        "permissions": sorted(recording.start.permissions),
        "memories": recording.memories,
        "approve": sorted({action for turn in recording.turns for action in turn.actions("completed")}),
        "tool_stubs": _stubs(recording, stubbed),
    }
    return {name: value for name, value in fields.items() if value}


def _stubs(recording: Recording, stubbed: Collection[str]) -> dict[str, list[ToolStub]]:
    stubs: dict[str, list[ToolStub]] = defaultdict(list)
    for turn in recording.turns:
        for call in turn.record.tool_calls:
            tool = recording.tools.get(call.name)
            is_harnests_own = not tool.has_effects if tool else call.name in readers.NAMES
            can_stub = recording.subject.may_have(call.name) and not is_harnests_own
            if call.name in stubbed and can_stub and (stub := _stub(turn, call, tool)):
                stubs[call.name].append(stub)
        if (remote := turn.answered_by) and remote in stubbed and remote in recording.subject.remotes:
            stubs[remote].append(ToolStub(result=turn.record.output_text))
    return {
        # A stub fits any call that includes its arguments, so those with more come first.
        name: sorted(each, key=lambda stub: -len(stub.args))
        for name, each in stubs.items()
        if not (all(stub.denied for stub in each) and (tool := recording.tools.get(name)) and tool.approval)
    }  # A tool that was only ever denied is left to ask again, so that the case shows that it still does.


def _stub(turn: RecordedTurn, call: ToolActivity, tool: Tool | None) -> ToolStub | None:
    args = as_object(call.arguments)
    if tool:  # A stub is given checked arguments, in which "5" may have become 5.
        try:
            checked = json_value(storable(tool.parse((), args)))
            args = {name: checked[name] for name in args if name in checked}
        except ToolRefused:
            return None
    if call.error:
        return ToolStub(args=args, error=str(call.result))
    if isinstance(call.result, str) and call.result in UNFINISHED_CALLS:
        return ToolStub(args=args, denied=True) if turn.run.status == "denied" else None
    return ToolStub(args=args, result=json_value(call.result))


def _expected(turn: RecordedTurn) -> EvalTurn:
    calls = [FunctionCall(name=call.name, args=as_object(call.arguments)) for call in turn.record.tool_calls]
    text = turn.record.output_text
    answer: dict[str, Any] = {"final_response": Content.of("model", text)} if text else {}
    return EvalTurn(
        user_content=_message(turn), intermediate_data=IntermediateData(tool_uses=calls), **answer
    )


def _earlier(turn: RecordedTurn) -> EvalTurn:
    said = _expected(turn)
    results = [
        FunctionResponse(name=call.name, response={"result": json_value(call.result)})
        for call in turn.record.tool_calls
    ]
    steps = IntermediateData(tool_uses=said.calls, tool_responses=results)
    return said.model_copy(update={"intermediate_data": steps})


def _message(turn: RecordedTurn) -> Content:
    return user_content(Message(role="user", text=turn.record.input_text, attachments=turn.files))
