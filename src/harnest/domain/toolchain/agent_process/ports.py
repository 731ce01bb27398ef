"""The port between the two processes. A result is a JSON value."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from harnest.domain.formats.plan import ApplicationPlan
from harnest.domain.toolchain.agent_process.commands import AgentCommand


@dataclass(frozen=True, kw_only=True)
class Launch:
    """How to start an agent process."""

    python: Path
    root: Path
    variables: Mapping[str, str]
    """The whole environment."""
    inherited: tuple[int, ...] = ()
    """Sockets of the tool that the agent process also gets, under the same numbers."""
    warm_seconds: int = 0
    """How long a warm process may wait for the next command. With 0, none is used."""


class AgentProcess(Protocol):
    """One started agent process."""

    def call(self, command: AgentCommand, plan: ApplicationPlan) -> Any:
        """Wait for the command's result. A `HarnestError` raised there is raised again here."""


class AgentProcesses(Protocol):
    """Starts agent processes."""

    def start(self, launch: Launch) -> AbstractContextManager[AgentProcess]:
        """Start one. It shares the tool's streams and signals, and ends with the block or the tool."""


class Watcher(Protocol):
    """Notices edits to files."""

    def wait(self, folders: Sequence[Path], seconds: float) -> None:
        """Return once something directly in one of the folders has changed and settled, or time is up."""
