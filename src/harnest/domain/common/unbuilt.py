"""What existing projects may ask for that this release lacks, and the one way of saying so."""

from collections.abc import Callable
from typing import NoReturn

# Each feature, spelt as its error shows it, with what to do instead. Delete a row as its feature is built.
NOT_BUILT = {
    # Modules
    "harnest.channels": "",
    "harnest.checkpoint": "",
    "harnest.decisions": "",
    "harnest.session": "",
    "harnest.skills": "",
    # Names in modules that exist
    "harnest.evaluation.EvalRunnerContext": "",
    "harnest.evaluation.EvalRunnerResult": "",
    "harnest.lifecycle.session": "",
    "harnest.lifecycle.skills": "",
    "harnest.model.LiteLLMLifecycle": "",
    "harnest.structured.FrameworkMetadata": "",
    "RedisMemoryStore": "Use PostgresMemoryStore, or no factory for the database of the sessions.",
    "RedisStore": "Use PostgresStore, or no storage factory for SQLite.",
    "A custom store": "Return a store from harnest.store, or for tasks one from harnest.task.",
    # Options
    "agent_metadata=": "",
    "decision_results=": "",
    "lifecycle=": "Use @lifecycle.model.before and .after hooks",
    "persist_raw_agent_metadata=": "",
    "skill_selection=": "",
    "MCPClient(subscriptions=...)": "",
    # Command lines
    "`add channel`": "",
    "`channels`": "",
    "`init --template`": "",
    "`init --template-sha256`": "",
    "`mode`": "",
    "`pack build`": "",
    "`pack init`": "",
    "`provision`": "",
    "`studio --option`": "",
    "`studio --pack`": "",
    "`template`": "",
    # A project's files
    "a chat binding": "",
    "spec.evaluation": "",
    # The server
    "capabilities.extendedAgentCard": "",
    "capabilities.extensions": "",
    "capabilities.pushNotifications": "",
}

RENAMED = {
    "harnest.lifecycle.adk_plugin": "lifecycle.framework_extension",
    "harnest.lifecycle.langgraph_middleware": "lifecycle.framework_extension",
}


def not_built(feature: str) -> str:
    """Say that a feature is not built, and what to do instead if the table knows."""
    sentence = f"{feature} is not built in this release of Harnest"
    return f"{sentence}. {advice}" if (advice := NOT_BUILT.get(feature)) else sentence


def refuse_unbuilt(**options: object) -> None:
    """Refuse any of these options that is set and not built. Ignored, it would mislead its author."""
    for name, value in options.items():
        if value and f"{name}=" in NOT_BUILT:
            raise NotImplementedError(not_built(f"{name}={value}"))


def unbuilt_names(module: str) -> Callable[[str], NoReturn]:
    """Make the `__getattr__` of a public module, which explains the names that are not built or renamed."""

    def missing(name: str) -> NoReturn:
        # An ImportError, because `from module import name` would discard the text of an AttributeError.
        if (full_name := f"{module}.{name}") in NOT_BUILT:
            raise ImportError(not_built(full_name))
        if full_name in RENAMED:
            raise ImportError(f"{full_name.removeprefix('harnest.')} is spelled {RENAMED[full_name]}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return missing
