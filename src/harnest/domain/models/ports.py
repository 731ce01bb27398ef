from collections.abc import Callable
from typing import Literal, Protocol, runtime_checkable

from harnest.domain.common.errors import RunFailed
from harnest.domain.models.messages import ModelReply, ModelRequest

TextSink = Callable[[str], None]
ModelErrorReason = Literal[
    "model_auth", "model_quota", "model_rate_limit", "model_unavailable", "context_overflow", "model_error"
]


class ModelError(RunFailed):
    """A model call failed for good. The message is for the developer and holds no key."""

    def __init__(
        self, message: str, *, reason: ModelErrorReason = "model_error", window: int | None = None
    ) -> None:
        super().__init__(message)
        self.reason = reason
        """What a remote caller is told, so that it can act."""
        self.window = window
        """With `context_overflow`, the tokens that the model takes, if its provider said."""


@runtime_checkable
class Model(Protocol):
    @property
    def name(self) -> str: ...

    async def complete(self, request: ModelRequest, on_text: TextSink | None = None) -> ModelReply:
        """With `on_text`, stream: the pieces it is given add up to the reply's text."""

    async def close(self) -> None:
        """Release connections. Whoever opened the model closes it."""


class Models(Protocol):
    """Turns what an author declared into a model. This is where variables such as OPENAI_MODEL are read."""

    def open(self, declared: object) -> Model | None:
        """None for a framework's own model object or name, which Harnest leaves to that framework."""


@runtime_checkable
class WrapsNativeModels(Protocol):
    """`Models` that also stand before the framework's own model of a managed agent."""

    def open_native(self, declared: object, open: Callable[[], Model]) -> Model: ...


class Prices(Protocol):
    """What models charge. A price that is not known leaves a reply's cost as None."""

    def priced(self, model: Model) -> Model:
        """Return a model whose replies have their cost. Raises as `allow_unpriced` does."""

    def with_cost(self, reply: ModelReply) -> ModelReply:
        """Price a reply by the model that it names."""

    def allow_unpriced(self, name: str) -> None:
        """Raise `HarnestError` if a limit in dollars is set, which this model would escape."""
