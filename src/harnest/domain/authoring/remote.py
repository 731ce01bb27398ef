"""An agent that runs somewhere else, as the rest of an application sees it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from harnest.domain.models.ports import TextSink


@dataclass(frozen=True, kw_only=True)
class RemoteAnswer:
    text: str
    data: Any
    thread: dict[str, str]
    """`contextId` and, while the remote agent waits for an answer to its question, `taskId`."""


class Remote(ABC):
    """It can be a subagent or a graph node. One session has one conversation with it."""

    name: str
    description: str

    @abstractmethod
    async def ask(
        self, value: Any, thread: Mapping[str, Any], on_text: TextSink | None = None
    ) -> RemoteAnswer:
        """Send a message in a conversation. An empty `thread` starts one."""

    @property
    def state_key(self) -> str:
        return f"a2a.{self.name}"
