"""What a process imports before it forks, so that no fork has to. None of it is a project's code."""

from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module

MODULES = {
    "adk": (
        "harnest.adapters.frameworks.adk.framework",
        "google.adk.auth.auth_preprocessor",
        "google.adk.flows.llm_flows.auto_flow",
        "google.adk.models.google_llm",
        "google.adk.tools.agent_tool",
    ),
    "langgraph": ("harnest.adapters.frameworks.langgraph.framework", "langchain_core.tracers.context"),
    "commands": (
        "harnest.entrypoints.agent.commands",
        "harnest.entrypoints.agent.evals",
        "harnest.entrypoints.agent.run",
        "harnest.entrypoints.agent.validate",
    ),
    "turns": (
        "aiohttp",
        "genai_prices.data",
        "harnest.adapters.authored_code.authored",
        "harnest.adapters.authored_code.instructions",
        "harnest.adapters.filesystem.local",
        "harnest.adapters.mcp.servers",
        "harnest.adapters.media.local",
        "harnest.adapters.models.configured",
        "harnest.adapters.models.dialects.chat",
        "harnest.adapters.stores.memory_stores",
        "harnest.adapters.stores.selection",
        "harnest.adapters.telemetry.logs",
        "harnest.adapters.telemetry.tracer",
        "harnest.domain.runtime.loading.build",
        "harnest.domain.runtime.loading.loader",
        "harnest.domain.runtime.running",
    ),
    "server": ("litestar.plugins.pydantic",),
    "tests": ("harnest.entrypoints.agent.test",),
    "mcp": ("harnest.adapters.mcp.link",),
    # For a warm process, which cannot have the rest of "tasks": importing DBOS reads every variable.
    "task-store": ("sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite", "sqlalchemy.orm"),
    "tasks": ("harnest.adapters.queues.dbos",),
}


def preload(parts: Iterable[str]) -> None:
    """Import the modules of those parts that have any."""
    for part in parts:
        for module in MODULES.get(part, ()):
            with suppress(ImportError):  # A command that needs it will say so.
                import_module(module)
