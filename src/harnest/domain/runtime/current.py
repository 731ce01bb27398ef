"""Which framework to build for, when authored code asks for a native object."""

from harnest.domain.authoring.invocation import invocation_if_any

_loaded: str | None = None
built_stand_ins: list[object] = []
"""The offline stand-ins that the project which was loaded last has made into native models."""


def select_framework(name: str) -> None:
    """Name the framework of the project whose files are about to run. No invocation exists that early."""
    global _loaded
    _loaded = name
    built_stand_ins.clear()


def framework_name() -> str:
    """Return the current invocation's framework or, outside one, that of the project that was loaded last."""
    name = invocation.framework if (invocation := invocation_if_any()) else _loaded
    if name is None:
        raise RuntimeError("No framework is selected: this code runs only inside a Harnest agent")
    return name
