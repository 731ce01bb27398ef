"""Putting a declared model together: its route, and the rules that hold on every route."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from harnest.adapters.models.dialects.base import Dialect
from harnest.adapters.models.over_http import HttpModel
from harnest.adapters.models.prices import PriceList
from harnest.domain.common.errors import HarnestError
from harnest.domain.models.declarations import LiteLLMModel
from harnest.domain.models.fallbacks import FallbackModel, declared_fallbacks
from harnest.domain.models.ports import Model
from harnest.domain.models.profiles import profile_of
from harnest.domain.models.providers import Endpoint, Route, resolve, route_of
from harnest.domain.models.replies import NormalisedModel
from harnest.domain.models.retries import RETRIES, RetryingModel
from harnest.domain.models.shaping import ShapedModel
from harnest.domain.models.structured import StructuredModel


class ConfiguredModels:
    """Opens declared models with the settings that an environment gives."""

    def __init__(self, environment: Mapping[str, str], prices: PriceList | None = None) -> None:
        self._prices = prices or PriceList()
        self._environment = environment

    def open(self, declared: object) -> Model | None:
        if not isinstance(declared, LiteLLMModel) or declared.overrides_complete:
            if not isinstance(declared, Model):
                return None
            return self._prices.priced(declared) if self._prices.affects(declared.name) else declared
        models = [self._with_rules(declared)]
        for fallback in declared_fallbacks(declared):
            if (model := self.open(fallback)) is None:
                kind = type(fallback).__name__
                raise HarnestError(f"A fallback is a model's name, a LiteLLMModel or a Model, not {kind}")
            models.append(model)
        return FallbackModel(models) if len(models) > 1 else models[0]

    def _with_rules(self, declared: LiteLLMModel) -> Model:
        name, keywords = resolve(declared, self._environment)
        retries = keywords.pop("num_retries", keywords.pop("max_retries", RETRIES))
        route, base_url = route_of(name, keywords), keywords.get("api_base", "")
        profile = profile_of(name, route, base_url)
        model: Model = NormalisedModel(self._client(name, route, keywords, declared.prompt_cache))
        model = self._prices.priced(model, base_url if route == "chat" else None)
        return StructuredModel(ShapedModel(RetryingModel(model, retries), profile), profile)

    def _client(self, name: str, route: Route, keywords: dict[str, Any], prompt_cache: bool) -> Model:
        """Make a route's client. Each route is imported only by an agent that uses it."""
        dialect: Dialect
        match route:
            case "litellm" if find_spec("litellm"):
                from harnest.adapters.models.ollama import OllamaThroughLiteLLM
                from harnest.adapters.models.through_litellm import ModelThroughLiteLLM

                model = ModelThroughLiteLLM(name, keywords, prompt_cache=prompt_cache)
                return OllamaThroughLiteLLM(model, keywords, self._environment) if model.is_ollama else model
            case "litellm":
                raise HarnestError(
                    f"{name} needs LiteLLM, which is not installed here.\n  Run `harnest env sync` for an "
                    "agent; for Harnest's own commands install harnest[litellm]."
                )
            case "responses" if not name.startswith("openai/responses/"):
                from harnest.adapters.models.openai_hosted import HostedOpenAIModel

                return HostedOpenAIModel(name, Endpoint.of(keywords), self._environment)
            case "responses":
                from harnest.adapters.models.dialects.responses import Responses

                dialect = Responses(name)
            case "chat":
                from harnest.adapters.models.ollama import CompatibleModel

                return CompatibleModel(name, Endpoint.of(keywords), self._environment)
            case "anthropic":
                from harnest.adapters.models.dialects.anthropic import Anthropic

                dialect = Anthropic(name, prompt_cache=prompt_cache)
            case "gemini":
                from harnest.adapters.models.dialects.gemini import Gemini

                dialect = Gemini(name)
        return HttpModel(name, dialect, Endpoint.of(keywords), self._environment)
