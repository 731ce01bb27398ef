"""The models an agent can use."""

import os
from copy import copy
from functools import cached_property
from importlib import import_module
from typing import Any

from harnest.domain.common.unbuilt import unbuilt_names
from harnest.domain.models import declarations as _declared
from harnest.domain.models.declarations import ModelConnector
from harnest.domain.models.deferred import DeferredModel
from harnest.domain.models.messages import Message, ModelReply, ModelRequest, ToolCall, Usage
from harnest.domain.models.ports import Model, ModelError, Models, TextSink
from harnest.domain.models.scripted import is_stand_in
from harnest.domain.runtime.current import built_stand_ins, framework_name
from harnest.domain.runtime.turn.metered_call import call_from_code

__all__ = [
    "LiteLLMModel",
    "Message",
    "Model",
    "ModelConnector",
    "ModelError",
    "ModelReply",
    "ModelRequest",
    "ToolCall",
    "Usage",
    "resolve_model",
]

__getattr__ = unbuilt_names(__name__)


class LiteLLMModel(_declared.LiteLLMModel):
    """A model named as LiteLLM names it, `provider/model`. Other keywords reach the completion call."""

    def __init_subclass__(cls) -> None:
        cls.overrides_complete = cls.complete is not LiteLLMModel.complete

    async def complete(self, request: ModelRequest, on_text: TextSink | None = None) -> ModelReply:
        """Call the model, with its retries and fallbacks. It reads its variables when it is first called."""
        return await call_from_code(self._deferred.opened(), request, on_text)

    async def close(self) -> None:
        """Release the connections of calls that were made while no agent was running."""
        await self._deferred.close()

    @cached_property
    def _deferred(self) -> DeferredModel:
        plain = copy(self)
        plain.overrides_complete = False
        return DeferredModel(plain, _process_models)

    def build(self) -> Any:
        """The selected framework's model object. It reads its variables when it is first called."""
        return _native(self)

    @property
    def build_langgraph(self) -> None:
        raise AttributeError("build_langgraph() is now build(), on both frameworks")


def resolve_model(model: Any) -> Any:
    """The selected framework's object for anything that `Agent(model=...)` accepts."""
    if isinstance(model, LiteLLMModel):
        return model.build()
    if isinstance(model, Model):
        if is_stand_in(model) and model not in built_stand_ins:
            built_stand_ins.append(model)
        return _native(model)
    return model.build() if isinstance(model, ModelConnector) else model


def _native(model: Model) -> Any:
    return import_module(f"harnest.adapters.frameworks.{framework_name()}.model").native_model(model)


def _process_models() -> Models:
    from harnest.adapters.models.configured import ConfiguredModels

    return ConfiguredModels(os.environ)
