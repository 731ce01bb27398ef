"""The model port as an ADK model, and an ADK model behind the port."""

from collections.abc import AsyncGenerator

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from pydantic import SkipValidation

from harnest.adapters.frameworks.adk import translation
from harnest.domain.models.messages import ModelReply, ModelRequest
from harnest.domain.models.native import with_native_rules
from harnest.domain.models.pieces import pieces
from harnest.domain.models.ports import Model, ModelError, TextSink
from harnest.domain.models.replies import INCOMPLETE
from harnest.domain.runtime.turn.native_calls import called_by_framework


class PortLlm(BaseLlm):
    port: SkipValidation[Model]

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        request = translation.from_native_request(llm_request)
        if not stream:
            yield translation.to_native_response(await called_by_framework(self.port).complete(request))
            return
        async for piece in pieces(called_by_framework(self.port), request):
            response = translation.to_native_response(
                ModelReply(text=piece) if isinstance(piece, str) else piece
            )
            response.partial = isinstance(piece, str)
            yield response


def native_model(model: Model) -> BaseLlm:
    return PortLlm(model=model.name, port=model)


class AdkModel:
    def __init__(self, native: BaseLlm) -> None:
        self.native = native
        self.name = native.model
        self._with_rules = with_native_rules(self.name, self._send)

    async def complete(self, request: ModelRequest, on_text: TextSink | None = None) -> ModelReply:
        return await self._with_rules.complete(request, on_text)

    async def _send(self, request: ModelRequest, on_text: TextSink | None) -> ModelReply:
        return await self.generate(translation.to_native_request(request, self.name), on_text)

    async def generate(self, request: LlmRequest, on_text: TextSink | None = None) -> ModelReply:
        whole = LlmResponse()
        async for response in self.native.generate_content_async(request, stream=on_text is not None):
            if response.error_code and not response.content and response.error_code.lower() not in INCOMPLETE:
                raise ModelError(f"{self.name}: {response.error_code}: {response.error_message}")
            if not response.partial:  # A reply may come as several whole responses: text, then calls.
                if whole.content and whole.content.parts and response.content:
                    response.content.parts = [*whole.content.parts, *(response.content.parts or ())]
                response.content = response.content or whole.content
                response.usage_metadata = response.usage_metadata or whole.usage_metadata
                response.finish_reason = response.finish_reason or whole.finish_reason
                whole = response
            elif on_text and (text := translation.from_native_response(response).text):
                on_text(text)
        return translation.from_native_response(whole)

    async def close(self) -> None:
        """ADK's models have nothing to close."""
