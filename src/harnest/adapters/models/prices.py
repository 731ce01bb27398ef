"""A call's cost and a model's window, by `server.prices` or genai-prices. Nothing is downloaded."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from harnest.domain.common.errors import HarnestError
from harnest.domain.common.urls import is_loopback
from harnest.domain.models.decorator import ModelDecorator
from harnest.domain.models.messages import ModelReply, ModelRequest, Usage
from harnest.domain.models.ports import Model, TextSink

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

    from harnest.domain.formats.server import Price


class PriceList:
    """The `Prices` port. With `required`, it refuses a model whose price it does not know."""

    def __init__(self, own: "Mapping[str, Price] | None" = None, *, required: bool = False) -> None:
        self._own = own or {}
        self._required = required

    def priced(self, model: Model, base_url: str | None = None) -> Model:
        """The server at `base_url` sets the price. Without one, it is the provider in the model's name."""
        if self._required and self._cost(model.name, base_url, Usage(), None) is None:
            self.allow_unpriced(model.name)
        return _PricedModel(model, base_url, partial(self._cost, model.name, base_url))

    def affects(self, name: str) -> bool:
        """Say whether the settings have something to say of this model."""
        return self._required or self._own_price(name) is not None

    def with_cost(self, reply: ModelReply) -> ModelReply:
        if reply.cost_usd is not None or not (reply.usage and reply.model):
            return reply
        name = f"{reply.provider}/{reply.model}" if reply.provider else reply.model
        return replace(reply, cost_usd=self._cost(name, None, reply.usage, None))

    def allow_unpriced(self, name: str) -> None:
        if self._required:
            raise HarnestError(
                f"server.limits has a usdPerDay, but the price of {name} is not known.\n"
                f"  Give it under server.prices, as {name}: {{input: 1.25, output: 10}}, in dollars for a "
                "million tokens."
            )

    def _own_price(self, name: str) -> "Price | None":
        """A framework's own agent may name its model without the provider."""
        bare = (price for own, price in self._own.items() if own.partition("/")[2] == name)
        return self._own.get(name) or self._own.get(name.partition("/")[2]) or next(bare, None)

    def _cost(self, name: str, base_url: str | None, usage: Usage, reply: ModelReply | None) -> float | None:
        if price := self._own_price(name):
            cached = price.input if price.cached_input is None else price.cached_input
            fresh = usage.input_tokens - usage.cached_tokens
            return (
                fresh * price.input + usage.cached_tokens * cached + usage.output_tokens * price.output
            ) / 1e6
        if reply and reply.cost_usd is not None:
            return reply.cost_usd
        listed = _listed(name, base_url, usage, reply.model if reply else None)
        return float(listed.total_price) if listed else None


class _PricedModel(ModelDecorator):
    def __init__(
        self, model: Model, base_url: str | None, cost: Callable[[Usage, ModelReply], float | None]
    ) -> None:
        super().__init__(model)
        self._base_url = base_url
        self._cost = cost

    def context_window(self) -> int | None:
        return super().context_window() or _listed_window(self.name, self._base_url)

    async def complete(self, request: ModelRequest, on_text: TextSink | None = None) -> ModelReply:
        reply = await self._model.complete(request, on_text)
        cost = self._cost(reply.usage, reply) if reply.usage else None
        return reply if cost is None else replace(reply, cost_usd=cost)


@cache
def _listed_window(name: str, base_url: str | None) -> int | None:
    listed = _listed(name, base_url, Usage(), None)
    return listed.model.context_window if listed else None


def _listed(
    name: str, base_url: str | None, usage: Usage, answered_by: str | None
) -> "PriceCalculation | None":
    if base_url and is_loopback(urlsplit(base_url).hostname or ""):
        return None
    import genai_prices

    used = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    provider, _, asked_for = name.partition("/") if "/" in name else (None, "", name)
    for model in filter(None, (answered_by, asked_for.removeprefix("responses/"))):
        with suppress(LookupError, ValueError):
            if base_url:
                return genai_prices.calc_price(used, model, provider_api_url=base_url)
            return genai_prices.calc_price(used, model, provider_id=provider)
    return None
