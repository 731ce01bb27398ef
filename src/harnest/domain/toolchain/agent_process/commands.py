"""What the tool can ask of an agent process: one request model for each command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from harnest.domain.common.errors import HarnestError, faults_text, with_suggestion
from harnest.domain.formats.evals.options import EvalOptions
from harnest.domain.formats.layout import SAVED_FILES
from harnest.domain.formats.plan import ApplicationPlan


class AgentCommand(BaseModel):
    """A request to the agent process. It crosses as its `name` and its fields in JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: ClassVar[str]
    runs_agent: ClassVar[bool] = True
    """False for one that only works on the agent's data, and so starts without the framework."""
    is_repeated: ClassVar[bool] = False
    """True for one that a developer gives again and again, and that a warm process therefore forks."""

    @property
    def searches(self) -> bool:
        """Whether it may search knowledge or memory, so that the indexes must be up to date."""
        return self.name not in ("backup", "mcp", "restore")

    def warm_parts(self, plan: ApplicationPlan) -> tuple[str, ...]:
        """Name what a warm process imports for it, the framework first. Empty if it starts afresh."""
        if not self.is_repeated:
            return ()
        has_clients = plan.plugin_servers or any(agent.mcp for agent in plan.root.walk())
        return (plan.framework, *["mcp"] * bool(has_clients), *["task-store"] * plan.has_tasks)


class ValidateCommand(AgentCommand):
    """Import the agent and build it, and answer with what an artifact's manifest records."""

    name = "validate"
    is_repeated = True

    distribution: str
    """The framework's package, whose version is wanted."""


class RunCommand(AgentCommand):
    """Send the agent one message or, with none, chat with it."""

    name = "run"
    is_repeated = True

    message: str | None
    session: str | None = None
    output: Literal["text", "json", "ndjson"] = "text"
    attach: tuple[Path, ...] = ()
    permissions: tuple[str, ...] = ()
    save_to: Path = Path(SAVED_FILES)


class PlaygroundPages(BaseModel):
    """Where the Playground's built pages are. An artifact has them only for `server.operatorPages`."""

    model_config = AgentCommand.model_config

    folder: Path | None = None
    missing: str = ""
    """Why there is no folder."""
    in_artifact: bool = False
    source_stamp: str | None = None
    """Under `--reload`, which state of the project's files is being served."""


class ServeCommand(AgentCommand):
    """Serve the agent over HTTP until it is stopped."""

    name = "serve"

    settings: Mapping[str, Any]
    """The `server` block, whose variables are resolved in the agent's environment."""
    http: Mapping[str, Any] = {}
    """The command line's options, by their field names in `server.http`."""
    workers: int = 1
    pages: PlaygroundPages | None = None


class ReloadCommand(AgentCommand):
    """Start a server of the project as it now is, in place of the one before."""

    name = "reload"

    listener: int
    """The descriptor of the socket that every build accepts on."""
    http: Mapping[str, Any]
    pages: PlaygroundPages | None
    announce: bool
    features: tuple[str, ...]


class SuperviseCommand(AgentCommand):
    """Start the last reloaded server again, if it has died."""

    name = "supervise"

    fault: str = ""
    """Why the latest edit is not being served, for the Playground to show."""


class PytestCommand(AgentCommand):
    """Run pytest on some of the project's folders, and answer with its exit code."""

    name = "test"
    is_repeated = True

    folders: tuple[str, ...]
    arguments: tuple[str, ...] = ()
    recording: Literal["record", "replay"] | None = None
    output: Literal["stdout", "stderr", "nowhere"] = "stdout"

    @property
    def searches(self) -> bool:
        return any(not folder.endswith("unit") for folder in self.folders)


class EvalsCommand(AgentCommand):
    """Run the project's evals, and answer with an exit code."""

    name = "evals"
    is_repeated = True

    options: EvalOptions
    quiet: bool = False


class TrialCommand(AgentCommand):
    """Run `cases` with other instructions, or answer a `prompt`. With neither, say what can be optimised."""

    name = "trial"
    is_repeated = True

    allow: tuple[str, ...] = ()
    proposer: str | None = None
    instructions: Mapping[str, str] = {}
    cases: tuple[str, ...] = ()
    prompt: str | None = None


class MCPQueryCommand(AgentCommand):
    """Ask the server behind one of the project's MCP clients, and answer with its reply."""

    name = "mcp"
    is_repeated = True

    client: str
    query: Literal["describe", "read_resource", "get_prompt"]
    """A method of the connection."""
    arguments: tuple[Any, ...] = ()


class MCPStdioCommand(AgentCommand):
    """Serve the agent to an MCP client, on standard input and output."""

    name = "mcp-stdio"


class BackupCommand(AgentCommand):
    """Write the agent's stored data to a file."""

    name = "backup"

    file: Path


class RestoreCommand(AgentCommand):
    """Replace the agent's stored data with a backup."""

    name = "restore"

    file: Path


class EmbedCommand(AgentCommand):
    """Download the local embedding models, and embed the passages that have no vector yet."""

    name = "embed"
    runs_agent = False


class KnowledgeSearchCommand(AgentCommand):
    """Search the project's knowledge bases, and answer with the passages."""

    name = "knowledge-search"
    runs_agent = False

    query: str
    base: str | None = None
    limit: int = 5


class RunFilters(BaseModel):
    """The filters of the commands that read many runs."""

    model_config = ConfigDict(defer_build=True)

    status: Any = None
    rating: Literal["good", "bad"] | None = None
    user: str | None = None
    since: float = 0
    limit: int = 50
    with_errors: bool = False


class ListRunsCommand(AgentCommand, RunFilters):
    """Print the latest runs in the ledger."""

    name = "runs-list"
    runs_agent = False

    as_json: bool = False


class ShowRunCommand(AgentCommand):
    """Print one run with its steps."""

    name = "runs-show"
    runs_agent = False

    id: str
    as_json: bool = False


class ExportRunsCommand(AgentCommand, RunFilters):
    """Save one run, or those that pass the filters, as eval cases."""

    name = "runs-export"
    is_repeated = True

    set_id: str
    id: str | None = None
    answer: str | None = None
    rubric: str | None = None
    raised: Literal["stub", "run"] | None = None
    allow: tuple[str, ...] = ()


class ReplayRunCommand(AgentCommand):
    """Play a stored run again with its recorded tool results, and answer with an exit code."""

    name = "runs-replay"
    is_repeated = True

    id: str
    allow: tuple[str, ...] = ()


class UsageCommand(AgentCommand):
    """Print what runs have used, in groups."""

    name = "usage"
    runs_agent = False

    by: Literal["user", "model", "day"] = "day"
    user: str | None = None
    since: float = 0
    as_json: bool = False


class ExportUserCommand(AgentCommand):
    """Write everything that is held for a user to a file."""

    name = "users-export"

    id: str = Field(pattern=r"\S")
    file: Path


class EraseUserCommand(AgentCommand):
    """Erase everything that is held for a user."""

    name = "users-erase"

    id: str = Field(pattern=r"\S")


def parse_command(name: str, fields: Mapping[str, Any]) -> AgentCommand:
    """Make the request of the command with that name."""
    known = {command.name: command for command in AgentCommand.__subclasses__()}
    if name not in known:
        raise HarnestError(with_suggestion(f"the agent process has no command {name!r}.", name, known))
    try:
        return known[name].model_validate(fields)
    except ValidationError as error:
        raise HarnestError(f"the options of {name} are wrong: {faults_text(error.errors())}") from None
