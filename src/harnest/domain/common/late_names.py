"""Lets a public module export names whose import most agents should not wait for."""

from collections.abc import Callable, Collection
from importlib import import_module


def imported_on_first_use(public: str, names: Collection[str], *, source: str) -> Callable[[str], object]:
    """Make the `__getattr__` of the module `public`, which takes whichever `names` it lacks from `source`."""

    def find(name: str) -> object:
        if name not in names:
            raise AttributeError(f"module {public!r} has no attribute {name!r}")
        return getattr(import_module(source), name)

    return find
