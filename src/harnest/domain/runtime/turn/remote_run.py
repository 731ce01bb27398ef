"""A remote agent's share of a turn: one step, which sends it the user's message or a node's input."""

from contextlib import nullcontext
from typing import Any

from harnest.domain.authoring.invocation import inside
from harnest.domain.authoring.remote import Remote, RemoteAnswer
from harnest.domain.common.calling import call_inline
from harnest.domain.common.values import as_text, json_value
from harnest.domain.models.ports import TextSink
from harnest.domain.runtime.application.components import BoundAgent, BoundFunction
from harnest.domain.runtime.journal.items import CallStarted
from harnest.domain.runtime.journal.record import SessionState
from harnest.domain.runtime.turn.branch import TranscriptBranch
from harnest.domain.runtime.turn.invocation import Invocation
from harnest.domain.runtime.turn.output import ShownText
from harnest.domain.runtime.turn.stubs import stub_for


async def ask_remote(
    remote: Remote, value: Any, session: SessionState, on_text: TextSink | None = None
) -> RemoteAnswer:
    """Send a message in the session's conversation with a remote agent, unless an eval has a stub for it."""
    if stub := stub_for(remote.name):
        result = await call_inline(stub, {"input": json_value(value)})
        is_text = isinstance(result, str)
        return RemoteAnswer(text=result if is_text else "", data=None if is_text else result, thread={})
    answer = await remote.ask(value, _thread(remote, session), on_text)
    session.state[remote.state_key] = answer.thread
    session.remote_threads[remote.name] = dict(answer.thread)
    return answer


def _thread(remote: Remote, session: SessionState) -> dict[str, str]:
    """Callers can write the state. That may end their conversation, but must not open another user's."""
    thread = session.remote_threads.get(remote.name, {})
    return thread if session.state.get(remote.state_key) == thread else {}


async def waiting_remote(agent: BoundAgent, branch: TranscriptBranch) -> Remote | None:
    """Return the remote agent, if any, whose question the user's message answers."""
    remotes = {name: each for name, each in agent.delegates.items() if isinstance(each, Remote)}
    if branch.name or not remotes:
        return None

    async def find() -> str:
        session = branch.attempt.session
        return next((name for name, each in remotes.items() if _thread(each, session).get("taskId")), "")

    return remotes.get(await branch.attempt.step("remote_question:", find))


async def run_remote(remote: Remote, branch: TranscriptBranch, invocation: Invocation) -> Any:
    """Return the remote agent's answer or question. It may have effects, so a crash does not repeat it."""
    attempt, step = branch.attempt, f"remote:{branch.name}:{remote.name}"
    output = attempt.output
    is_shown = branch.answers_user or bool(output.policy.subagent_messages)

    async def ask() -> Any:
        shown = ShownText()
        with attempt.services.tracer.span("node", remote.name, graph=invocation.agent_name):
            async with (
                attempt.calling(CallStarted(step=step, kind="node", name=remote.name)),
                output.streaming(remote.name, shown)
                if output.live and is_shown
                else nullcontext() as on_text,
            ):
                answer = await ask_remote(remote, branch.user_text, attempt.session, on_text)
        text = answer.text or ("" if answer.data is None else as_text(answer.data))
        items = await branch.answer_items(remote.name, text, shown, shows_text=is_shown)
        attempt.turn.append(*items)
        return text if answer.data is None else json_value(answer.data)

    with inside(invocation):
        return await attempt.step(step, ask)


class RemoteNode(BoundFunction):
    """A graph node whose output is a remote agent's data, or else its text."""

    def __init__(self, remote: Remote) -> None:
        super().__init__(self._visit)
        self.remote = remote

    async def _visit(self, value: Any) -> Any:
        answer = await ask_remote(self.remote, value, Invocation.current().scope.session)
        return answer.text if answer.data is None else answer.data
