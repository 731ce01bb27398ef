"""`test`: pytest on the project's own tests, with Harnest's fixtures."""

import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import pytest

from harnest.domain.common.errors import HarnestError
from harnest.domain.toolchain.agent_process.commands import PytestCommand
from harnest.entrypoints import pytest_plugin
from harnest.entrypoints.agent.streams import results_only, silenced
from harnest.entrypoints.containers.agent import AgentContainer

# These come with the frameworks and the server, and no agent's test asked for them.
UNWANTED_PLUGINS = ("anyio", "cacheprovider", "faker", "langsmith_plugin")
CONFIG_FILES = ("pytest.toml", "pytest.ini", "pyproject.toml")
OUTPUTS: dict[str, Callable[[], AbstractContextManager[object]]] = {
    "stdout": nullcontext,
    "stderr": results_only,
    "nowhere": silenced,
}


def main(command: PytestCommand, container: AgentContainer) -> int:
    """Run pytest, and return its exit code."""
    root, folders = container.root(), command.folders
    container.ephemeral.override(True)
    plugin = pytest_plugin.AgentUnderTest(container)
    plugins: list[object] = [pytest_plugin, plugin]
    if command.recording:
        from harnest.entrypoints.agent.recordings import use_tapes
        from harnest.entrypoints.agent.taped_tests import TapedTests

        plugins.append(TapedTests(use_tapes(container, command.recording)))
    with OUTPUTS[command.output]():
        container.application()  # a fault in the agent is told once, and not as an error of every test
        sys.path += [str(root / folder) for folder in folders]  # for helper modules beside the tests
        code = pytest.main([*_settings(root), *folders, *command.arguments], plugins) if folders else 0
    if plugin.interrupted:
        raise KeyboardInterrupt
    if code == pytest.ExitCode.INTERRUPTED:
        raise HarnestError("the tests could not be collected")
    return int(code)


def _settings(root: Path) -> list[str]:
    """The project's own pytest settings apply, and those of a repository around it do not."""
    config = next((name for name in CONFIG_FILES if (root / name).is_file()), os.devnull)
    return [
        *("-q", "--disable-warnings", "--import-mode=importlib"),
        *(f"--config-file={config}", f"--rootdir={root}", f"--confcutdir={root}"),
        *(f"-pno:{name}" for name in UNWANTED_PLUGINS),
        "-Wignore::pytest.PytestAssertRewriteWarning",  # the agent has imported their packages already
    ]
