"""The composition roots. Override a provider to substitute an adapter."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

# dependency-injector imports these if it can, only to support them. ADK installs several, which would cost
# every start a quarter of a second; a None in sys.modules is Python's way to say "not here".
_PROBED = ("fastapi", "pydantic_settings", "starlette", "werkzeug", "yaml")
_HIDDEN = [name for name in _PROBED if name not in sys.modules]
sys.modules.update(dict.fromkeys(_HIDDEN))  # type: ignore[arg-type]
try:
    from dependency_injector import containers, providers
finally:
    for _name in _HIDDEN:
        del sys.modules[_name]

__all__ = ["containers", "lazy", "providers", "singleton"]


def lazy(target: str) -> Callable[..., Any]:
    """`module:name`, imported when first called, so that a command loads only the adapters it uses."""
    module, name = target.split(":")
    return lambda *args, **kwargs: getattr(import_module(module), name)(*args, **kwargs)


def singleton(target: str, *args: Any, **kwargs: Any) -> "providers.Singleton[Any]":
    """One lazily imported instance of `module:name`, where the module is inside `harnest`."""
    return providers.Singleton(lazy(f"harnest.{target}"), *args, **kwargs)
