"""Record and replay, as a decorator of the `Models` port."""

import re
from collections.abc import Callable, Mapping

from harnest.domain.common.errors import HarnestError
from harnest.domain.models.declarations import LiteLLMModel
from harnest.domain.models.decorator import ModelDecorator
from harnest.domain.models.messages import ModelReply, ModelRequest
from harnest.domain.models.ports import Model, ModelError, Models, TextSink
from harnest.domain.models.recordings.format import RecordedReply
from harnest.domain.models.recordings.tapes import ReplayMiss, Tapes
from harnest.domain.models.recordings.transcribing import Transcriber, replayed
from harnest.domain.models.scripted import ScriptedModel


def cannot_intercept(tapes: Tapes, what: str) -> HarnestError:
    return HarnestError(
        f"--{tapes.mode} cannot intercept {what}.\n  Give a native agent LiteLLMModel(...).build()."
    )


class TapedModels:
    def __init__(self, live: Models, tapes: Tapes, environment: Mapping[str, str]) -> None:
        self._live = live
        self._tapes = tapes
        self._environment = environment

    def open_native(self, declared: object, open: Callable[[], Model]) -> Model:
        names = (declared, getattr(declared, "model_name", None), getattr(declared, "model", None))
        name = next(
            (each for each in names if isinstance(each, str) and each.strip()), type(declared).__name__
        )
        named = LiteLLMModel(name)  # Only its name is read.
        transcriber = Transcriber(named, self._environment)
        if self._tapes.mode == "replay":
            return ReplayedModel(named, self._tapes, transcriber)
        return RecordedModel(open(), self._tapes, transcriber)

    def open(self, declared: object) -> Model:
        if not isinstance(declared, LiteLLMModel | Model):
            raise cannot_intercept(self._tapes, f"the model {declared!r}, which the framework calls itself")
        if isinstance(declared, LiteLLMModel) and declared.overrides_complete and isinstance(declared, Model):
            return declared  # The calls that it passes on are recorded.
        transcriber = Transcriber(declared, self._environment)
        # A replay opens nothing, so it needs no variable and has no way to go live.
        if self._tapes.mode == "replay":
            return ReplayedModel(declared, self._tapes, transcriber)
        model = self._live.open(declared)
        assert model is not None
        return RecordedModel(model, self._tapes, transcriber)


class RecordedModel(ModelDecorator):
    def __init__(self, model: Model, tapes: Tapes, transcriber: Transcriber) -> None:
        super().__init__(model)
        self._tapes = tapes
        self._transcriber = transcriber

    async def complete(self, request: ModelRequest, on_text: TextSink | None = None) -> ModelReply:
        tape = self._tapes.current
        if tape is None:
            return await self._model.complete(request, on_text)
        asked = self._transcriber.request(request)
        tape.unanswered += 1
        try:
            reply = await self._model.complete(request, on_text)
        except ModelError as error:
            if error.reason == "context_overflow":  # The turn compacts and goes on, so a replay must too.
                tape.pairs.append((asked, RecordedReply(overflow=error.window or 0)))
                tape.unanswered -= 1
            raise
        tape.pairs.append((asked, self._transcriber.reply(reply)))
        tape.unanswered -= 1
        return reply

    def context_window(self) -> int | None:
        window = super().context_window()
        if window and (tape := self._tapes.current):
            tape.windows[self._transcriber.model.name] = window
        return window


class ReplayedModel:
    def __init__(self, declared: LiteLLMModel | Model, tapes: Tapes, transcriber: Transcriber) -> None:
        self.name = declared.name
        # A project may fall back to a scripted model where there is no key, which is where replays run.
        self._is_stand_in = isinstance(declared, ScriptedModel)
        self._tapes = tapes
        self._transcriber = transcriber

    async def complete(self, request: ModelRequest, on_text: TextSink | None = None) -> ModelReply:
        tape = self._tapes.current
        if tape is None:
            raise ReplayMiss("A model was called outside any test or eval case, where nothing is recorded.")
        reply = replayed(tape.play(self._transcriber.request(request), any_model=self._is_stand_in))
        if on_text:
            for word in re.findall(r"\S+\s*|\s+", reply.text):
                on_text(word)
        return reply

    def context_window(self) -> int | None:
        windows = self._tapes.current.windows if self._tapes.current else {}
        return next(iter(windows.values()), None) if self._is_stand_in else windows.get(self.name)

    async def close(self) -> None:
        """It holds nothing."""
