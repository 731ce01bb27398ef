"""Models that authored code builds as it is imported, which is too early to read a variable."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar

from harnest.domain.models.declarations import LiteLLMModel
from harnest.domain.models.ports import Model, Models, WrapsNativeModels


class OpenedModels:
    """Opens each declared model once, for one application or eval run, and closes them all."""

    def __init__(self, models: Models, outer: "OpenedModels | None" = None) -> None:
        self._models = models
        self._outer = outer
        self._opened: dict[int, tuple[object, Model]] = {}
        """By the declaration's id, since it may be unhashable. Holding it keeps that id from being reused."""

    def model(self, declared: object, native: Callable[[object], Model] | None = None) -> Model:
        """Give the declaration's model. `native` opens one that only the framework understands."""
        if self._outer and (id(declared) in self._outer._opened or not isinstance(declared, LiteLLMModel)):
            return self._outer.model(declared, native)
        if id(declared) not in self._opened:
            self._opened[id(declared)] = declared, self._open(declared, native)
        return self._opened[id(declared)][1]

    def _open(self, declared: object, native: Callable[[object], Model] | None) -> Model:
        is_native = not isinstance(declared, LiteLLMModel | Model)
        if native and is_native and isinstance(self._models, WrapsNativeModels):
            return self._models.open_native(declared, lambda: native(declared))
        model = self._models.open(declared) or (native(declared) if native else None)
        assert model is not None
        return model

    def name_of(self, declared_name: str) -> str:
        """Return the name of the open model that was declared so, or else the name as it is."""
        opened = self._opened.values()
        names = (model.name for declared, model in opened if getattr(declared, "name", "") == declared_name)
        return next(names, declared_name)

    def branch(self) -> "OpenedModels":
        """Return a set for a short-lived agent. A model object stays ours, since others may share it."""
        return OpenedModels(self._models, self)

    def allow_foreign(self, name: str) -> None:
        """Raise if a framework may not call this model itself, because calls are recorded or replayed."""
        self._models.open(name)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Serve calls that are made outside any invocation, as by a route, and close the models after."""
        _running.append(self)
        try:
            yield
        finally:
            _running.remove(self)
            await self.close()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Serve the calls of one invocation, whatever other applications this process runs."""
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)

    async def close(self) -> None:
        async with AsyncExitStack() as closing:
            while self._opened:
                _, (_, model) = self._opened.popitem()
                closing.push_async_callback(model.close)


_running: list[OpenedModels] = []
_in_use: ContextVar[OpenedModels | None] = ContextVar("built_models", default=None)


class DeferredModel:
    def __init__(self, declared: LiteLLMModel, standalone: Callable[[], Models]) -> None:
        """`standalone` serves a call made when no application is running, as in a unit test."""
        self._declared = declared
        self._standalone = standalone
        self._own: OpenedModels | None = None

    def opened(self) -> Model:
        opened = _in_use.get() or next(reversed(_running), None)
        if opened is None:
            opened = self._own = self._own or OpenedModels(self._standalone())
        return opened.model(self._declared)

    async def close(self) -> None:
        if self._own:
            await self._own.close()
