"""Which framework this process's application uses, for authored code that asks for a native object."""

from harnest.domain.compilation.plan import FrameworkName

_framework: FrameworkName | None = None


def select_framework(name: FrameworkName) -> None:
    global _framework
    _framework = name


def framework_name() -> FrameworkName:
    if _framework is None:
        raise RuntimeError("No framework is selected: this code runs only inside a Harnest agent")
    return _framework
