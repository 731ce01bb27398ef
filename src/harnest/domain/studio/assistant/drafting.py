"""One request's conversation with the model: reading rounds, a static check, and one repair."""

import asyncio
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from harnest.domain.common.errors import Diagnostic, HarnestError, RunFailed
from harnest.domain.formats.layout import overlap
from harnest.domain.models.messages import Message, ModelRequest
from harnest.domain.models.ports import Model
from harnest.domain.progress import Progress, step
from harnest.domain.project.edits import Write, revision
from harnest.domain.studio.assistant.context import SharedContext
from harnest.domain.studio.assistant.protocol import (
    FUSED_GUIDE,
    GUIDE,
    MAX_FILES,
    MAX_READING_ROUNDS,
    AssistantAnswer,
    SourceAnswer,
    UnreadableAnswer,
    read_answer,
)
from harnest.domain.studio.builder import ProjectView
from harnest.domain.studio.connections.catalogue import FusedCatalogue
from harnest.domain.studio.connections.plan import ConnectionPlan
from harnest.domain.studio.connections.service import Connections
from harnest.domain.studio.sources import Sources

MAX_LISTED = 1000
"""Paths of the inventory, or operations of a service."""
Prose = Annotated[str, Field(max_length=20_000)]


class EarlierRequest(BaseModel):
    """An earlier request to the assistant, with a summary of its answer."""

    request: Prose
    answer: Prose


class AssistantRequest(BaseModel):
    """What the user asks of the assistant, and what it may read."""

    model_config = ConfigDict(extra="forbid")

    prompt: Annotated[Prose, StringConstraints(strip_whitespace=True, min_length=1)]
    files: list[str] = []
    read_related: bool = False
    share_fused: bool = False
    model: Annotated[str, Field(max_length=200)] = ""
    earlier: Annotated[list[EarlierRequest], Field(max_length=6)] = []


@dataclass
class ProposalDraft:
    """The model's changes, checked but not yet offered to the user."""

    summary: str
    writes: list[Write] = field(default_factory=list)
    faults: list[Diagnostic] = field(default_factory=list)
    """Those that the writes would bring in."""
    connection: ConnectionPlan | None = None
    repaired: bool = False


@dataclass(kw_only=True)
class Drafting:
    """Talks to the model until it has a draft for one request."""

    root: Path
    project: ProjectView
    request: AssistantRequest
    context: SharedContext
    model: Model
    sources: Sources
    catalogue: FusedCatalogue
    connections: Connections
    progress: Progress
    _messages: list[Message] = field(default_factory=list)
    _rounds_left: int = MAX_READING_ROUNDS

    async def draft(self) -> ProposalDraft:
        await self._brief()
        first, schema = None, None
        try:
            first = await self._attempt("Asking the model", None)
            errors = [fault for fault in first.faults if fault.severity == "error"]
            if not errors:
                return first
            complaint = "\n".join(map(self._as_shared, errors[:20]))
        except _Unusable as error:
            complaint = str(error)
            # Not every provider takes a schema, so only a model that did not keep to the form is held to one.
            if isinstance(error.args[0], UnreadableAnswer) and not self.request.share_fused:
                schema = SourceAnswer.model_json_schema()
        self._say(f"Studio's check found:\n{complaint}\nAnswer again, with the whole corrected proposal.")
        try:
            return replace(await self._attempt("Asking for a repair", schema), repaired=True)
        except _Unusable as error:
            if first:
                return first
            raise RunFailed(
                f"The model gave no usable proposal, even when asked to repair it. {error}"
            ) from None

    async def _brief(self) -> None:
        request, project = self.request, self.project
        self._messages.append(
            Message(role="system", text=GUIDE + (FUSED_GUIDE if request.share_fused else ""))
        )
        parts = [f"The project runs on {project.framework}, in {project.mode} mode."]
        if request.read_related:
            parts.append(f"Inventory: {json.dumps(list(project.files)[:MAX_LISTED], ensure_ascii=False)}")
        parts += [self.context.share(path) for path in request.files]
        if known := [fault for fault in project.diagnostics if self._may_name(fault.path)]:
            parts.append("Its present faults:\n" + "\n".join(map(self.context.describe, known[:20])))
        if request.share_fused:
            with step(self.progress, "Listing Fused services"):
                parts.append(await self._fused_workspace())
        parts += [f"Earlier request: {each.request}\nYour answer: {each.answer}" for each in request.earlier]
        self._say("\n\n".join([*parts, f"Request: {request.prompt}"]))

    async def _attempt(self, title: str, schema: dict[str, Any] | None) -> ProposalDraft:
        while True:
            with step(self.progress, title):
                request = ModelRequest(messages=list(self._messages), output_schema=schema)
                # Streamed, so that a slow model is not taken for a silent one.
                reply = await self.model.complete(request, lambda text: None)
            self._messages.append(reply.as_message())
            try:
                if reply.finish_reason == "length":
                    raise RunFailed("The answer was cut off at the model's output limit: change fewer files")
                answer = read_answer(reply.text)
                if not await self._read_more(answer):
                    with step(self.progress, "Checking the proposal"):
                        return await self._checked(answer)
            except (HarnestError, OSError) as error:
                raise _Unusable(error) from None

    async def _read_more(self, answer: AssistantAnswer) -> bool:
        """A change to a file that the model has not seen counts as asking to read it."""
        unseen = [each.path for each in answer.changes if each.path in self.project.files]
        paths = [path for path in (*answer.read, *unseen) if path not in self.context.files]
        if not (paths or answer.inspect or (answer.read and not answer.changes)):
            return False
        if paths and not self.request.read_related:
            raise HarnestError(f"It needs {', '.join(paths[:5])}, but only the selected files are shared.")
        if answer.inspect and not self.request.share_fused:
            raise HarnestError("It asks about Fused, whose metadata is not shared.")
        if not self._rounds_left:
            raise HarnestError(f"It asks to read more after the limit of {MAX_READING_ROUNDS} rounds.")
        self._rounds_left -= 1
        with step(self.progress, f"Reading {', '.join([*paths, *answer.inspect])[:120]}"):
            parts = self.context.share_what_fits(paths)
            parts += [await self._fused_operations(slug) for slug in answer.inspect[:20]]
        last = "" if self._rounds_left else " Nothing more can be read."
        self._say("\n\n".join([*parts, f"Now give the whole proposal.{last}"]))
        return True

    async def _checked(self, answer: AssistantAnswer) -> ProposalDraft:
        writes, faults = await asyncio.to_thread(self._check_files, answer)
        if plan := answer.connection:
            if not self.request.share_fused or plan.kind == "http" or plan.url or plan.bearer:
                raise HarnestError(
                    "A connection must be to Fused, and needs the permission to share its metadata."
                )
            agents = self.connections.deployment_agents(self.root)
            # The user picks the deployment agent in the form; any one shows whether the plan holds.
            await self.connections.prepare(
                self.root, plan.model_copy(update={"deployment_agent": next(iter(agents), None)})
            )
        return ProposalDraft(answer.summary, writes, faults, plan)

    def _check_files(self, answer: AssistantAnswer) -> tuple[list[Write], list[Diagnostic]]:
        if len(answer.changes) > MAX_FILES:
            raise HarnestError(f"It changes more than {MAX_FILES} files.")
        writes: list[Write] = []
        for change in answer.changes:
            seen = self.context.files.get(change.path)
            if self.sources.require(self.root, change.path) and not seen:
                raise HarnestError(f"{change.path} exists, and was not shared.")
            if any(overlap(change.path, write.path) for write in writes):
                raise HarnestError(f"{change.path} clashes with another path of the proposal.")
            text = None if change.content is None else self.context.unmask(change.path, change.content)
            writes.append(self.sources.plan(self.root, change.path, text, seen.revision if seen else None))
        writes = [write for write in writes if revision(write.content) != write.revision]
        known = {(fault.path, fault.key, fault.cause) for fault in self.project.diagnostics}
        faults = self.sources.diagnose(self.root, writes) if writes else ()
        return writes, [fault for fault in faults if (fault.path, fault.key, fault.cause) not in known]

    async def _fused_workspace(self) -> str:
        workspace = {
            "servers": [
                {"name": each.name, "version": each.version} for each in await self.catalogue.servers()
            ],
            "services": [
                {"slug": each.slug, "name": each.name, "versions": each.versions}
                for each in await self.catalogue.services()
            ],
            "buckets": (await self.catalogue.owners(None)).buckets,
        }
        return f"Fused workspace: {json.dumps(workspace, ensure_ascii=False)}"

    async def _fused_operations(self, slug: str) -> str:
        services = await self.catalogue.services()
        version = next((version for each in services if each.slug == slug for version in each.versions), "")
        operations = await self.catalogue.operations_of(services, slug, version)
        lines = [f"{each.name} ({each.method} {each.path})" for each in operations[:MAX_LISTED]]
        return "\n".join([f"Operations of {slug} {version}:", *lines])

    def _may_name(self, path: str) -> bool:
        """A fault can quote its file, so it is told only of a file that is shared, or of one that is new."""
        return path in self.context.files or path not in self.project.files

    def _as_shared(self, fault: Diagnostic) -> str:
        if self._may_name(fault.path):
            return self.context.describe(fault)
        return "It breaks a file that you have not been shown."

    def _say(self, text: str) -> None:
        self._messages.append(Message(role="user", text=self.context.mask(text)))


class _Unusable(RunFailed):
    """An answer that cannot be shown as a proposal."""
