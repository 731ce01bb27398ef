"""Models that authored code builds as it is imported, which is too early to read a variable."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from harnest.domain.authoring.model import LiteLLMModel
from harnest.domain.models.messages import ModelReply, ModelRequest
from harnest.domain.models.ports import Model, Models, TextSink


class _Opened:
    def __init__(self, models: Models) -> None:
        self._models = models
        self.by_declaration: dict[LiteLLMModel, Model] = {}

    def model(self, declared: LiteLLMModel) -> Model:
        if declared not in self.by_declaration:
            model = self._models.open(declared)
            assert model is not None
            self.by_declaration[declared] = model
        return self.by_declaration[declared]

    async def close(self) -> None:
        async with AsyncExitStack() as closing:
            while self.by_declaration:
                closing.push_async_callback(self.by_declaration.popitem()[1].close)


_in_use: list[_Opened] = []


@asynccontextmanager
async def models_in_use(models: Models) -> AsyncIterator[None]:
    """Open deferred models through `models` while an application runs, and close them when it stops."""
    opened = _Opened(models)
    _in_use.append(opened)
    try:
        yield
    finally:
        _in_use.remove(opened)
        await opened.close()


class DeferredModel:
    def __init__(self, declared: LiteLLMModel, standalone: Callable[[], Models]) -> None:
        """`standalone` serves a call made when no application is running, as in a unit test."""
        self._declared = declared
        self._standalone = standalone
        self._own: _Opened | None = None

    @property
    def name(self) -> str:
        return self._declared.name

    async def complete(self, request: ModelRequest, on_text: TextSink | None = None) -> ModelReply:
        if _in_use:
            opened = _in_use[-1]
        else:
            opened = self._own = self._own or _Opened(self._standalone())
        return await opened.model(self._declared).complete(request, on_text)

    async def close(self) -> None:
        if self._own:
            await self._own.close()
