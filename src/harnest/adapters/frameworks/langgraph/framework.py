import inspect
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from harnest.adapters.frameworks.langgraph.agent import LangGraphAgent
from harnest.adapters.frameworks.langgraph.graph import LangGraphGraph
from harnest.domain.authoring.agent import AdvancedAgent
from harnest.domain.common.values import storable
from harnest.domain.models.messages import Message
from harnest.domain.models.ports import Model
from harnest.domain.runtime.application.components import BoundAgent, BoundGraph
from harnest.domain.runtime.application.tools import Tool
from harnest.domain.runtime.turn.frameworks import NativeTarget


class LangGraphFramework:
    """LangChain's models, tools and middleware are slow to import, so only a project that has them pays."""

    def __init__(self) -> None:
        self.extensions_see_requests = False
        self._middleware: list[Any] = []

    def extend(self, extension: object) -> None:
        from langchain.agents.middleware import AgentMiddleware

        from harnest.adapters.frameworks.langgraph.middleware import sees_requests

        if not isinstance(extension, AgentMiddleware):
            raise TypeError(
                f"on LangGraph a framework_extension is an AgentMiddleware, not {type(extension).__name__}"
            )
        self._middleware.append(extension)
        self.extensions_see_requests |= sees_requests(extension)

    def agent(self, agent: BoundAgent) -> LangGraphAgent:
        for middleware in self._middleware:
            for tool in map(self.tool, getattr(middleware, "tools", ())):
                if tool and agent.tools.setdefault(tool.name, tool) is not tool:
                    raise ValueError(
                        f"the tool {tool.name!r} comes from both {agent.name} and {middleware.name}"
                    )
        return LangGraphAgent(agent, self._middleware)

    def graph(self, graph: BoundGraph) -> LangGraphGraph:
        return LangGraphGraph(graph)

    def is_native(self, value: object) -> bool:
        return isinstance(value, Pregel)

    def native(self, declared: AdvancedAgent, *, is_root: bool) -> NativeTarget:
        from harnest.adapters.frameworks.langgraph.factories import LangGraphFactory
        from harnest.adapters.frameworks.langgraph.native import LangGraphNative

        graph = declared.target.compile() if isinstance(declared.target, StateGraph) else declared.target
        if not (isinstance(graph, Pregel) or inspect.isfunction(graph)):
            raise TypeError(
                f"on LangGraph, {declared.name} must wrap a compiled graph or a function that makes one, "
                f"not {type(graph).__name__}"
            )
        if is_root and self._middleware:
            raise TypeError(
                "middleware cannot be added to a compiled graph: give it to create_agent(middleware=...)"
            )
        if not isinstance(graph, Pregel):
            return LangGraphFactory(declared)
        if is_root and "messages" not in graph.channels and not declared.input_adapter:
            raise TypeError("the graph's state has no `messages`, so Agent.advanced needs an input_adapter")
        return LangGraphNative(graph, adapted=declared.input_adapter is not None)

    def tool(self, native: object) -> Tool | None:
        if not isinstance(native, Runnable):
            return None
        from harnest.adapters.frameworks.langgraph.translation import from_native_tool

        async def run(arguments: dict[str, Any]) -> Any:
            return storable(await native.ainvoke(arguments))

        return Tool(spec=from_native_tool(native), run=run)

    def model(self, native: object) -> Model:
        from langchain.chat_models import BaseChatModel, init_chat_model

        from harnest.adapters.frameworks.langgraph.model import LangChainModel, PortChatModel

        if isinstance(native, str):
            native = init_chat_model(native)
        if not isinstance(native, BaseChatModel):
            raise TypeError(
                f"on LangGraph a native model is a name or a chat model, not {type(native).__name__}"
            )
        return native.port if isinstance(native, PortChatModel) else LangChainModel(native)

    def message_as_dict(self, message: Message) -> dict[str, Any]:
        from langchain_core.messages import message_to_dict

        from harnest.adapters.frameworks.langgraph.translation import to_native

        return message_to_dict(to_native(message))

    def messages_from(self, data: dict[str, Any]) -> list[Message]:
        from langchain_core.messages import messages_from_dict

        from harnest.adapters.frameworks.langgraph.translation import from_native

        return [from_native(message) for message in messages_from_dict([data])]
