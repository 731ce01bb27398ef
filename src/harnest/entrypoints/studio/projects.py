"""Routes for the workspace, a project's files and capabilities, and its jobs."""

from dataclasses import dataclass
from typing import Annotated, Literal

from litestar import Response, get, post, put
from litestar.params import FromQuery, JSONBody
from pydantic import Field

from harnest.domain.common.errors import Diagnostic
from harnest.domain.formats.plan import FrameworkName, Mode
from harnest.domain.studio.apis import ApiSource, ApiSurvey, NewApi
from harnest.domain.studio.builder import ProjectView
from harnest.domain.studio.deletion import DeletedCapability, DeletionPreview
from harnest.domain.studio.graph_editing import GraphEdit
from harnest.domain.studio.jobs import JobAction, JobUpdate
from harnest.domain.studio.sources import SourceFile
from harnest.domain.studio.watching import source_changes
from harnest.domain.studio.workspace import ListedProject, WorkspaceListing
from harnest.entrypoints.studio.requests import StudioBody, StudioRequest
from harnest.entrypoints.studio.streams import JsonLines


class FolderBody(StudioBody):
    """Names a folder, by its path from the workspace."""

    folder: Annotated[str, Field(min_length=1, max_length=4096)]


class NewAgentBody(FolderBody):
    """Describes the project to create."""

    framework: FrameworkName = "adk"
    mode: Mode = "managed"


class SaveFileBody(StudioBody):
    """A file's new text, and the revision that it replaces (null for a new file)."""

    path: str
    text: str
    revision: str | None


class RenameFileBody(StudioBody):
    """A file's path, and the path that it is to have."""

    path: str
    to: str


class DraftsBody(StudioBody):
    """The unsaved text of each edited file, by its path."""

    drafts: Annotated[dict[str, str], Field(max_length=100)]


class NewCapabilityBody(StudioBody):
    """Describes the capability to add. `owner` is the file of the agent that gets it."""

    kind: str
    name: str
    owner: str


class MemoryBody(StudioBody):
    """Says whether the agent in the file at `path` is to have memory."""

    path: str
    on: bool


class SettingsBody(StudioBody):
    """The project's framework, and the variables to set in its `.env`."""

    framework: FrameworkName
    variables: dict[str, Annotated[str, Field(max_length=8000)]]


class DeletionBody(StudioBody):
    """Names the capability to delete, and the revision that its preview showed."""

    id: str
    revision: str


class IdBody(StudioBody):
    """Names a proposal, a review or a deleted capability."""

    id: str


class JobBody(StudioBody):
    """Names a job. `message` is what the `run` action sends to the agent."""

    action: JobAction
    message: Annotated[str, Field(max_length=8000)] = ""


@dataclass(frozen=True)
class FilesChanged:
    """The event that tells the page to read the project again."""

    type: Literal["files"] = "files"


@dataclass(frozen=True)
class JobChanged:
    """The event that carries a job's new state and output."""

    job: JobUpdate
    type: Literal["job"] = "job"


@get("/workspace", sync_to_thread=True)
def workspace(request: StudioRequest) -> Response[WorkspaceListing]:
    """Look for projects again, and give the browser its cookie."""
    return Response(request.studio.workspace().refresh(), cookies=[request.browser_cookie()])


@post("/workspace/open", sync_to_thread=True)
def open_folder(request: StudioRequest, data: JSONBody[FolderBody]) -> ListedProject:
    """Add an existing project to the workspace."""
    return request.studio.workspace().open_folder(data.folder)


@post("/workspace/create", sync_to_thread=True)
def create_agent(request: StudioRequest, data: JSONBody[NewAgentBody]) -> ListedProject:
    """Create a project."""
    return request.studio.workspace().create(data.folder, data.framework, data.mode)


@get("/project", sync_to_thread=True)
def project(request: StudioRequest) -> ProjectView:
    """Read the project as the canvas shows it."""
    return request.studio.builder().view(request.root)


@get("/events")
async def events(request: StudioRequest) -> JsonLines[FilesChanged | JobChanged]:
    """Stream changes to the project's files and jobs."""
    changes = source_changes(request.studio.sources(), request.root)
    jobs = request.studio.jobs().follow(request.root)
    return JsonLines(
        request,
        (FilesChanged() async for _ in changes),
        (JobChanged(job) async for job in jobs),
    )


@get("/file", sync_to_thread=True)
def read_file(request: StudioRequest, path: FromQuery[str]) -> SourceFile:
    """Read a source file."""
    return request.studio.sources().read(request.root, path)


@put("/file", sync_to_thread=True)
def save_file(request: StudioRequest, data: JSONBody[SaveFileBody]) -> SourceFile:
    """Save a source file, unless it has changed since it was read."""
    return request.studio.sources().save(request.root, data.path, data.text, data.revision)


@post("/file/rename", sync_to_thread=True)
def rename_file(request: StudioRequest, data: JSONBody[RenameFileBody]) -> None:
    """Rename or move a file."""
    request.studio.sources().rename(request.root, data.path, data.to)


@post("/check", sync_to_thread=True)
def check(request: StudioRequest, data: JSONBody[DraftsBody]) -> tuple[Diagnostic, ...]:
    """List the faults that the project would have with its unsaved edits."""
    return request.studio.sources().diagnose_drafts(request.root, data.drafts)


@post("/capabilities", sync_to_thread=True)
def add_capability(request: StudioRequest, data: JSONBody[NewCapabilityBody]) -> list[str]:
    """Add a capability, and list the files written."""
    return request.studio.builder().add(request.root, data.kind, data.name, data.owner)


@post("/graph", sync_to_thread=True)
def edit_graph(request: StudioRequest, data: JSONBody[GraphEdit]) -> SourceFile:
    """Edit a graph's source, and return the save that undoes the edit."""
    return request.studio.graph_editor().apply(request.root, data)


@post("/memory", sync_to_thread=True)
def switch_memory(request: StudioRequest, data: JSONBody[MemoryBody]) -> None:
    """Turn an agent's memory on or off."""
    request.studio.memory_switch().set(request.root, data.path, on=data.on)


@post("/apis/survey", sync_to_thread=True)
def survey_api(request: StudioRequest, data: JSONBody[ApiSource]) -> ApiSurvey:
    """List the operations in an OpenAPI description."""
    return request.studio.api_clients().survey(request.root, data)


@post("/apis", sync_to_thread=True)
def add_api(request: StudioRequest, data: JSONBody[NewApi]) -> list[str]:
    """Add a client for some of an API's operations, and list its file."""
    return [request.studio.api_clients().add(request.root, data)]


@post("/settings", sync_to_thread=True)
def change_settings(request: StudioRequest, data: JSONBody[SettingsBody]) -> None:
    """Choose the framework, and set variables."""
    request.studio.agent_settings().change(request.root, data.framework, data.variables)


@get("/deletion", sync_to_thread=True)
def preview_deletion(request: StudioRequest, id: FromQuery[str]) -> DeletionPreview:
    """Show what deleting a capability would remove."""
    return request.studio.deletions().preview(request.root, id)


@post("/deletion", sync_to_thread=True)
def delete_capability(request: StudioRequest, data: JSONBody[DeletionBody]) -> DeletedCapability:
    """Delete a capability."""
    return request.studio.deletions().delete(request.root, data.id, data.revision)


@get("/deleted", sync_to_thread=True)
def deleted(request: StudioRequest) -> list[DeletedCapability]:
    """List the capabilities that can be restored."""
    return request.studio.deletions().deleted(request.root)


@post("/restore", sync_to_thread=True)
def restore(request: StudioRequest, data: JSONBody[IdBody]) -> DeletedCapability:
    """Restore a deleted capability."""
    return request.studio.deletions().restore(request.root, data.id)


@post("/jobs/start")
async def start_job(request: StudioRequest, data: JSONBody[JobBody]) -> None:
    """Start a job."""
    request.studio.jobs().start(request.root, data.action, data.message)


@post("/jobs/stop")
async def stop_job(request: StudioRequest, data: JSONBody[JobBody]) -> None:
    """Stop a job."""
    await request.studio.jobs().stop(request.root, data.action)


ROUTES = [
    workspace,
    open_folder,
    create_agent,
    project,
    events,
    read_file,
    save_file,
    rename_file,
    check,
    add_capability,
    edit_graph,
    switch_memory,
    survey_api,
    add_api,
    change_settings,
    preview_deletion,
    delete_capability,
    deleted,
    restore,
    start_job,
    stop_job,
]
