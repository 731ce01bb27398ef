"""`run`: one turn, or a chat, on the terminal."""

import asyncio
import json
import logging
import sys
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from harnest.domain.authoring.auth import AuthPrincipal
from harnest.domain.authoring.tasks.errors import TaskCancelledError, TaskFailedError
from harnest.domain.authoring.tasks.handles import UNFINISHED
from harnest.domain.common.authored_errors import authored_failure
from harnest.domain.common.errors import HarnestError, RunFailed
from harnest.domain.conversation.attachments import from_bytes
from harnest.domain.conversation.errors import InvalidRequest, NotFound, Refusal
from harnest.domain.conversation.exchange import Response, TurnRequest
from harnest.domain.conversation.identity import ANONYMOUS
from harnest.domain.conversation.service import Conversations
from harnest.domain.conversation.stream import ResponseStream
from harnest.domain.formats.server import size_text
from harnest.domain.models.messages import Attachment
from harnest.domain.runtime.journal.outcomes import EXPLANATIONS
from harnest.domain.runtime.journal.record import Wait
from harnest.domain.toolchain.agent_process.commands import RunCommand
from harnest.entrypoints.agent.outputs import OUTPUTS, RunPrinter
from harnest.entrypoints.agent.saved_files import save_files
from harnest.entrypoints.agent.streams import results_only
from harnest.entrypoints.agent.terminal import approves, ask, note
from harnest.entrypoints.containers.agent import AgentContainer, running

QUIET_STOP_SECONDS = 0.5
STILL_STOPPING = "\nWaiting a few seconds for the running call to end. Press Ctrl-C again to leave it."


def main(command: RunCommand, container: AgentContainer) -> None:
    """Send the message or, with none, chat until the input ends."""
    files = [_attachment(path, container.limits().max_file_bytes) for path in command.attach]
    container.limits.override(replace(container.limits(), resumes_turns=False))
    failures = logging.getLogger("harnest.conversation")
    failures.disabled = True  # A failed turn is told in full below; its log line would say the same.
    try:
        with results_only() as results:
            asyncio.run(_converse(container, OUTPUTS[command.output](results), command, files))
    finally:
        failures.disabled = False  # An embedding program goes on after this.


def _attachment(path: Path, limit: int) -> Attachment:
    if path.stat().st_size > limit:
        raise HarnestError(f"{path} is larger than the limit of {size_text(limit)}")
    try:
        return from_bytes(path.read_bytes(), name=path.name)
    except InvalidRequest as refusal:
        raise HarnestError(f"{path}: {refusal}") from None


async def _converse(
    container: AgentContainer,
    output: RunPrinter,
    command: RunCommand,
    files: Sequence[Attachment],
) -> None:
    message, session = command.message, command.session
    principal = replace(ANONYMOUS, permissions=frozenset(command.permissions))
    async with running(container, brief=True) as conversations, _finishing_tasks(container):
        if session is not None:
            try:
                await conversations.sessions.get(ANONYMOUS, session)
            except NotFound:
                raise HarnestError(f"there is no session {session!r}") from None
        caller = _Caller(
            container,
            conversations,
            principal,
            output,
            session or f"local_{uuid.uuid4().hex}",
            files,
            command.save_to,
        )
        await (caller.chat() if message is None else caller.send(message))


@asynccontextmanager
async def _finishing_tasks(container: AgentContainer) -> AsyncIterator[None]:
    """There may be no server to run the tasks that the turns deferred."""
    if not container.plan().has_tasks:
        yield
        return
    with container.tasks().noting() as deferred:
        yield
        if any([await handle.status() in UNFINISHED for handle in deferred]):
            note("Finishing the deferred tasks. Ctrl-C leaves them in the queue.")
        for handle in deferred:  # It grows if they defer others.
            with suppress(TaskCancelledError, TaskFailedError):  # The log has a failure's cause.
                await handle.result()


@dataclass
class _Caller:
    container: AgentContainer
    conversations: Conversations
    principal: AuthPrincipal
    output: RunPrinter
    session_id: str
    unsent_files: Sequence[Attachment]
    save_to: Path

    async def chat(self) -> None:
        note(
            f"Chatting with {self.container.application().name} in session {self.session_id}. Ctrl-D ends it."
        )
        while (line := await ask("> ")) is not None:
            try:
                if line.strip():
                    await self.send(line)
            except HarnestError as error:
                note(str(error))

    async def send(self, message: str) -> None:
        request = TurnRequest(
            input=self._input(message),
            attachments=self.unsent_files,
            session_id=self.session_id,
            create_session=True,
            transport="cli",
        )
        try:
            run = await self.conversations.start(self.principal, request, stream=self.output.streams)
        except InvalidRequest as error:
            if [fault["msg"] for fault in error.errors] == [str(error)]:  # A file is at fault.
                self.unsent_files = ()
                raise HarnestError(str(error)) from None
            faults = (f"  {'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors)
            raise HarnestError("\n".join(["the message does not fit the agent's input", *faults])) from None
        self.unsent_files = ()
        try:
            response = await self._follow(run)
            while response.wait:
                response = await self._answer(response, response.wait)
        finally:
            self.output.end_line()
        await save_files(self.conversations.files, response, self.save_to)
        self._check(response)
        self.output.completed(response)
        if response.incomplete:
            raise RunFailed(
                f"the answer is incomplete ({response.incomplete}). {EXPLANATIONS[response.incomplete]}."
            )

    def _input(self, message: str) -> object:
        if self.container.application().input_schema is None:
            return message
        try:
            return json.loads(message)
        except ValueError as error:
            raise HarnestError(
                f"this agent has an input schema, and the message is not JSON: {error}"
            ) from None

    async def _follow(self, run: ResponseStream) -> Response:
        async with run:
            try:
                if self.output.streams:
                    async for event in run:
                        self.output.event(event)
                return await run.response()
            except asyncio.CancelledError:
                if sys.stderr.isatty():  # A plain function cannot be interrupted, so the turn waits for it.
                    asyncio.get_running_loop().call_later(QUIET_STOP_SECONDS, note, STILL_STOPPING)
                raise

    async def _answer(self, response: Response, wait: Wait) -> Response:
        self.output.end_line()
        if wait.kind == "approval" and not wait.permission and sys.stdin.isatty():
            approved = await approves(wait)
            decided = await self.conversations.decide(
                self.principal, wait.id, approved=approved, stream=self.output.streams
            )
            return await self._follow(decided)
        await self.conversations.cancel(self.principal, response.id)
        if wait.permission:
            raise RunFailed(
                f"{wait.action} needs an approver: another user with the permission {wait.permission}\n"
                "  Serve the agent, or try it in a smoke test or an eval case."
            )
        if wait.kind == "approval":
            raise RunFailed(
                f"{wait.action} needs approval: {wait.message}\n  Run it on a terminal, or serve the agent."
            )
        raise RunFailed(f"{wait.action} is a client tool, which only a caller of the served agent can answer")

    def _check(self, response: Response) -> None:
        for call in response.unknown_calls:
            note(f"{call}: it may have taken effect.")
        if response.status in ("denied", "cancelled"):
            raise RunFailed(f"the turn was {response.status}")
        try:
            response.raise_for_failure()
        except Refusal as refusal:
            cause = response.exception
            if cause is None:
                raise
            raise RunFailed(f"{refusal}: {authored_failure(cause, self.container.root())}") from None
