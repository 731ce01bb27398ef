import logging
import warnings
from typing import Any

from google.adk.apps.app import App
from google.adk.models.base_llm import BaseLlm
from google.adk.models.registry import LLMRegistry
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools.function_tool import FunctionTool
from google.adk.workflow import BaseNode
from google.genai import types

from harnest.adapters.frameworks.adk import translation
from harnest.adapters.frameworks.adk.agent import AdkAgent
from harnest.adapters.frameworks.adk.graph import AdkGraph
from harnest.adapters.frameworks.adk.model import AdkModel, PortLlm
from harnest.adapters.frameworks.adk.validators import build_validators
from harnest.domain.authoring.agent import AdvancedAgent
from harnest.domain.models.messages import Message
from harnest.domain.models.ports import Model
from harnest.domain.runtime.application.components import BoundAgent, BoundGraph
from harnest.domain.runtime.application.tools import Tool, function_tool
from harnest.domain.runtime.turn.frameworks import NativeTarget

build_validators()  # Here, so that a process which forks does it once.


class AdkFramework:
    def __init__(self) -> None:
        self.extensions_see_requests = False
        self._plugins: list[BasePlugin] = []
        # ADK warns of what a turn does on purpose, like ending a branch, and logs errors that it raises too.
        logging.getLogger("google_adk.google.adk.workflow").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", message=r"\[EXPERIMENTAL\]")

    def extend(self, extension: object) -> None:
        if not isinstance(extension, BasePlugin):
            raise TypeError(f"on ADK a framework_extension is a BasePlugin, not {type(extension).__name__}")
        self._plugins.append(extension)
        if type(extension).before_model_callback is not BasePlugin.before_model_callback:
            self.extensions_see_requests = True

    def agent(self, agent: BoundAgent) -> AdkAgent:
        return AdkAgent(agent, self._plugins)

    def graph(self, graph: BoundGraph) -> AdkGraph:
        return AdkGraph(graph)

    def is_native(self, value: object) -> bool:
        return isinstance(value, BaseNode)

    def native(self, declared: AdvancedAgent, *, is_root: bool) -> NativeTarget:
        from harnest.adapters.frameworks.adk.native import AdkNative

        target = declared.target
        if not (self.is_native(target) or (is_root and isinstance(target, App))):
            accepted = "an App, agent or node" if is_root else "an agent or node"
            raise TypeError(f"on ADK, {declared.name} must wrap {accepted}, not {type(target).__name__}")
        if declared.context or declared.caller_context:
            raise TypeError("context and caller_context are for LangGraph. On ADK, use the session's state")
        return AdkNative(target, declared.name, self._plugins)

    def tool(self, native: object) -> Tool | None:
        # Its subclasses and its confirmation need ADK's own tool context.
        plain = type(native) is FunctionTool and not vars(native).get("_require_confirmation")
        return function_tool(native.func) if plain and isinstance(native, FunctionTool) else None

    def model(self, native: object) -> Model:
        if isinstance(native, str):
            native = LLMRegistry.new_llm(native)
        if not isinstance(native, BaseLlm):
            raise TypeError(f"on ADK a native model is a name or a BaseLlm, not {type(native).__name__}")
        return native.port if isinstance(native, PortLlm) else AdkModel(native)

    def message_as_dict(self, message: Message) -> dict[str, Any]:
        return translation.to_content(message).model_dump(mode="json", exclude_none=True)

    def messages_from(self, data: dict[str, Any]) -> list[Message]:
        return list(translation.from_content(types.Content.model_validate(data)))
