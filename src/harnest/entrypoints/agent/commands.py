"""What an agent process can do: each command's request leads to the module that carries it out."""

import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from harnest.domain.common.errors import HarnestError
from harnest.domain.formats.plan import ApplicationPlan
from harnest.domain.models.privacy import LITELLM_OFFLINE_ENV
from harnest.domain.toolchain.agent_process import commands
from harnest.entrypoints.containers.agent import AgentContainer, start_logging

_SERVERS = (
    commands.ServeCommand,
    commands.ReloadCommand,
    commands.SuperviseCommand,
    commands.MCPStdioCommand,
)
"""A collector may read their logs. Any other command's are for a person, also when they go to a file."""


def perform(
    command: commands.AgentCommand,
    plan: ApplicationPlan,
    root: Path,
    *,
    make_container: Callable[..., AgentContainer] = AgentContainer,
    importer: Callable[[commands.AgentCommand, Callable[[], object]], object] = lambda _, load: load(),
    in_project: bool = True,
) -> Any:
    """Carry out one command for the agent in `root`, and return its result."""
    for name, value in LITELLM_OFFLINE_ENV.items():
        os.environ.setdefault(name, value)
    try:
        handle = _handler(command)
        framework = f"harnest.adapters.frameworks.{plan.framework}.framework"
        importer(command, partial(import_module, framework) if command.runs_agent else lambda: None)
    except ImportError as error:
        is_missing = isinstance(error, ModuleNotFoundError)
        fault = (
            f"lacks {error.name}, which this agent needs" if is_missing else f"has a broken package: {error}"
        )
        repair = "Install the agent's dependencies there, or let Harnest manage the environment."
        raise HarnestError(f"{sys.executable} {fault}\n  {repair}") from None
    container = make_container(plan=plan, root=root)
    start_logging(container, **({} if isinstance(command, _SERVERS) else {"HARNEST_LOG_FORMAT": "text"}))
    if in_project and container.state_folder() is None:
        container.state_folder.override(root / ".harnest" / "state")
    return handle(container)


def _handler(command: commands.AgentCommand) -> Callable[[AgentContainer], Any]:
    match command:
        case commands.BackupCommand():
            from harnest.entrypoints.agent import backup

            return partial(backup.back_up, command)
        case commands.EmbedCommand():
            from harnest.entrypoints.agent import knowledge

            return knowledge.embed
        case commands.KnowledgeSearchCommand():
            from harnest.entrypoints.agent import knowledge

            return partial(knowledge.search, command)
        case commands.EraseUserCommand():
            from harnest.entrypoints.agent import users

            return partial(users.erase, command)
        case commands.ExportUserCommand():
            from harnest.entrypoints.agent import users

            return partial(users.export, command)
        case commands.EvalsCommand():
            from harnest.entrypoints.agent import evals

            return partial(evals.main, command)
        case commands.ListRunsCommand() | commands.ShowRunCommand() | commands.UsageCommand():
            from harnest.entrypoints.agent import ledger

            return partial(ledger.main, command)
        case commands.ExportRunsCommand():
            from harnest.entrypoints.agent import recorded_runs

            return partial(recorded_runs.export, command)
        case commands.ReplayRunCommand():
            from harnest.entrypoints.agent import recorded_runs

            return partial(recorded_runs.replay, command)
        case commands.MCPQueryCommand():
            from harnest.entrypoints.agent import mcp

            return partial(mcp.main, command)
        case commands.MCPStdioCommand():
            from harnest.entrypoints.agent import mcp_stdio

            return mcp_stdio.main
        case commands.PytestCommand():
            from harnest.entrypoints.agent import test

            return partial(test.main, command)
        case commands.ReloadCommand():
            from harnest.entrypoints.agent import reload

            return partial(reload.replace, command)
        case commands.RestoreCommand():
            from harnest.entrypoints.agent import backup

            return partial(backup.restore, command)
        case commands.RunCommand():
            from harnest.entrypoints.agent import run

            return partial(run.main, command)
        case commands.ServeCommand():
            from harnest.entrypoints.agent import serve

            return partial(serve.main, command)
        case commands.SuperviseCommand():
            from harnest.entrypoints.agent import reload

            return partial(reload.supervise, command)
        case commands.TrialCommand():
            from harnest.entrypoints.agent import trials

            return partial(trials.main, command)
        case commands.ValidateCommand():
            from harnest.entrypoints.agent import validate

            return partial(validate.main, command)
    raise TypeError(f"{type(command).__name__} has no handler")
