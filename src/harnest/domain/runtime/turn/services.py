"""What a turn, and the authored code inside it, may ask of the running application."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Protocol

from harnest.domain.authoring.auth import CredentialProvider
from harnest.domain.authoring.invocation import InvocationView
from harnest.domain.authoring.output import OutputPolicy
from harnest.domain.authoring.sandboxes.pool import SandboxPool
from harnest.domain.formats.plan import FrameworkName
from harnest.domain.models.messages import Attachment, Message
from harnest.domain.models.ports import Model, Prices
from harnest.domain.runtime.application.components import BoundAgent, Component
from harnest.domain.runtime.application.hooks import Hooks
from harnest.domain.runtime.application.remote_tools import RemoteTools
from harnest.domain.runtime.application.tools import Tool
from harnest.domain.runtime.continuations.ports import ContinuationStore
from harnest.domain.runtime.knowledge.bases import KnowledgeBases
from harnest.domain.runtime.memory.service import Memories
from harnest.domain.runtime.turn.files import InvocationFiles
from harnest.domain.runtime.turn.ports import Tracer


class NativeMessages(Protocol):
    """Converts messages to and from a framework's own dicts, which a token policy's callbacks work with."""

    extensions_see_requests: bool
    """Whether an authored plugin or middleware could change a request, or keep it from the model."""

    def message_as_dict(self, message: Message) -> dict[str, Any]: ...

    def messages_from(self, data: dict[str, Any]) -> list[Message]: ...


class TurnServices(Protocol):
    """What the steps of a turn use."""

    root: Component
    folder: Path
    """The project's."""
    framework_name: FrameworkName
    hooks: Hooks
    output_policy: OutputPolicy
    tracer: Tracer
    prices: Prices

    def continuations(self) -> ContinuationStore: ...

    @property
    def framework(self) -> NativeMessages: ...

    def model_of(self, agent: BoundAgent) -> Model: ...

    def model_name(self, declared_name: str) -> str:
        """Return what a model's name came to once its variables were read."""

    def allow_foreign_model(self, name: str) -> None:
        """Raise if a native agent may not call a model that is not Harnest's, as in a replay."""

    async def tools_of(self, agent: BoundAgent) -> dict[str, Tool]: ...


class ContextServices(Protocol):
    """What `harnest.context` hands to authored code."""

    @property
    def stores(self) -> Mapping[str, Any]: ...
    @property
    def credential_provider(self) -> CredentialProvider | None: ...
    @property
    def remote_tools(self) -> RemoteTools: ...
    @property
    def knowledge(self) -> KnowledgeBases: ...
    @property
    def memories(self) -> Memories: ...

    def files_of(
        self, user_id: str, session_id: str, attached: tuple[Attachment, ...]
    ) -> InvocationFiles: ...

    def connected(self, declared: Any, invocation: Any) -> AbstractAsyncContextManager[Any]: ...

    def sandboxes_of(self, component: Component) -> SandboxPool: ...

    def extension_context(self, name: str, invocation: InvocationView) -> Any: ...
