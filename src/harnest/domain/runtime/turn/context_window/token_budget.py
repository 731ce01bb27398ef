"""Applying a `TokenPolicy` to a model call: count, reduce, transform, select, count again and check."""

import json
import logging
import math
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any

from harnest.domain.authoring.tokens import (
    TokenBudgetExceeded,
    TokenCount,
    TokenPolicy,
    TokenPolicyError,
    TokenReport,
    TokenRequest,
)
from harnest.domain.common.calling import call_inline
from harnest.domain.common.values import as_text
from harnest.domain.models.messages import Message, ModelReply, ModelRequest
from harnest.domain.runtime.application.components import BoundAgent
from harnest.domain.runtime.turn.attempt import Attempt
from harnest.domain.runtime.turn.invocation import Invocation
from harnest.domain.runtime.turn.metered_call import Complete

REPLY_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
TRUNCATED = "…[truncated]"

logger = logging.getLogger("harnest.tokens")


def reply_limit(agent: BoundAgent, settings: Mapping[str, Any]) -> tuple[str, int | None]:
    """Return the setting that limits the length of the agent's replies, and its value if it has one."""
    for given in (settings, getattr(agent.declared.model, "completion_args", {})):
        for name in REPLY_LIMITS:
            if isinstance(value := given.get(name), int):
                return name, value
    return REPLY_LIMITS[0], None


class TokenBudget:
    """One agent's policy, for one of its model calls."""

    def __init__(
        self, policy: TokenPolicy, agent: BoundAgent, invocation: Invocation, attempt: Attempt
    ) -> None:
        self._policy = policy
        self._agent = agent
        self._invocation = invocation
        self._calls = attempt.model_calls
        self._services = attempt.services

    def around(self, complete: Complete) -> Complete:
        """Wrap the agent's own call, which the policy may also reduce."""

        async def reduced(request: ModelRequest) -> ModelReply:
            before = await self._count(request)
            final = await self._selected(await self._transformed(self._reduced(request)))
            removed = len(request.messages) - len(final.messages), len(request.tools) - len(final.tools)
            return await self._send(complete, final, before, *removed)

        return reduced

    def counting(self, complete: Complete) -> Complete:
        """Wrap a call for a summary, which counts towards the budgets but is sent as it is."""

        async def counted(request: ModelRequest) -> ModelReply:
            return await self._send(complete, request, await self._count(request), 0, 0)

        return counted

    async def _send(
        self, complete: Complete, request: ModelRequest, before: TokenCount, messages: int, tools: int
    ) -> ModelReply:
        policy, name = self._policy, self._agent.name
        request = self._capped(request)
        after = await self._count(request)
        reserve = max(policy.reserve_output_tokens, policy.max_output_tokens or 0)
        budgets = [
            ("input_tokens", policy.max_input_tokens, after.tokens),
            ("context_window", policy.context_window, after.tokens + reserve),
            ("model_calls", policy.max_model_calls, self._calls[name] + 1),
        ]
        exceeded = [(budget, limit, used) for budget, limit, used in budgets if limit and used > limit]
        is_blocked = policy.enforce and exceeded
        self._calls[name] += not is_blocked
        over = tuple(budget for budget, _, _ in exceeded)
        report = TokenReport(name, "before", self._calls[name], before, after, over, max(messages, 0), tools)
        if is_blocked:
            await self._report(replace(report, phase="blocked"))
            raise TokenBudgetExceeded(*exceeded[0])
        await self._report(report)
        try:
            reply = await complete(request)
        except Exception:
            await self._report(replace(report, phase="error"))
            raise
        if usage := reply.usage:
            report = replace(
                report,
                input_tokens=usage.input_tokens,
                output_tokens=usage.output_tokens,
                total_tokens=usage.total_tokens,
                cached_input_tokens=usage.cached_tokens,
                reasoning_tokens=usage.reasoning_tokens,
            )
        await self._report(replace(report, phase="after"))
        return reply

    def _reduced(self, request: ModelRequest) -> ModelRequest:
        messages, policy = list(request.messages), self._policy
        turns = [at for at, message in enumerate(messages) if message.role == "user"]
        if policy.keep_recent_turns and len(turns) > policy.keep_recent_turns:
            first = turns[-policy.keep_recent_turns]
            messages = [
                message for at, message in enumerate(messages) if at >= first or message.role == "system"
            ]
        if limit := policy.max_tool_result_chars:
            messages = [
                replace(m, text=_cut_result(m.text, limit)) if m.role == "tool" else m for m in messages
            ]
        return replace(request, messages=messages)

    async def _transformed(self, request: ModelRequest) -> ModelRequest:
        if not self._policy.request_transform:
            return request
        view = self._view(request)
        changed = await call_inline(self._policy.request_transform, deepcopy(view))
        if not isinstance(changed, TokenRequest):
            raise TokenPolicyError(
                f"request_transform must return a TokenRequest, not {type(changed).__name__}"
            )
        if replace(changed, messages=view.messages, system=view.system, settings=view.settings) != view:
            raise TokenPolicyError("request_transform may change only messages, system and settings")
        # A message that was left alone keeps what its dict cannot hold, such as a provider's signatures.
        spoken = [message for message in request.messages if message.role != "system"]
        originals = {_key(data): message for data, message in zip(view.messages, spoken, strict=True)}
        messages = [Message(role="system", text=as_text(changed.system))] if changed.system else []
        try:
            for data in changed.messages:
                original = originals.get(_key(data))
                messages += [original] if original else self._services.framework.messages_from(data)
            return replace(request, messages=messages, settings=dict(changed.settings))
        except (KeyError, TypeError, ValueError) as error:
            raise TokenPolicyError(
                "request_transform returned messages or settings that are not valid"
            ) from error

    async def _selected(self, request: ModelRequest) -> ModelRequest:
        if not self._policy.tool_selector:
            return request
        names = await call_inline(self._policy.tool_selector, deepcopy(self._view(request)))
        tools = [tool for tool in request.tools if isinstance(names, list | tuple) and tool.name in names]
        if not isinstance(names, list | tuple) or len(names) != len(tools):
            raise TokenPolicyError("tool_selector must return a list of the request's tool names, each once")
        return replace(request, tools=tools)

    def _capped(self, request: ModelRequest) -> ModelRequest:
        policy = self._policy
        if not (policy.enforce and policy.max_output_tokens):
            return request
        name, existing = reply_limit(self._agent, request.settings)
        limit = min(existing or policy.max_output_tokens, policy.max_output_tokens)
        others = {key: value for key, value in request.settings.items() if key not in REPLY_LIMITS}
        return replace(request, settings=others | {policy.output_token_parameter or name: limit})

    async def _count(self, request: ModelRequest) -> TokenCount:
        view = self._view(request)
        if not self._policy.count_tokens:
            return TokenCount(math.ceil(len(as_text([view.system, view.messages, view.tools])) / 4))
        count = await call_inline(self._policy.count_tokens, deepcopy(view))
        if not (isinstance(count, TokenCount) and type(count.tokens) is int and count.tokens >= 0):
            raise TokenPolicyError("count_tokens must return a TokenCount of 0 or more")
        return count

    def _view(self, request: ModelRequest) -> TokenRequest:
        as_dict = self._services.framework.message_as_dict
        return TokenRequest(
            framework=self._invocation.framework,
            model=self._services.model_of(self._agent).name,
            messages=tuple(as_dict(message) for message in request.messages if message.role != "system"),
            system="\n\n".join(m.text for m in request.messages if m.role == "system") or None,
            tools=tuple(map(asdict, request.tools)),
            settings=dict(request.settings),
            context_metadata=dict(self._invocation.metadata),
        )

    async def _report(self, report: TokenReport) -> None:
        if not self._policy.observe:
            return
        try:
            if self._policy.observer:
                await call_inline(self._policy.observer, report)
            else:
                logger.info("tokens.%s", report.phase, extra={"attributes": asdict(report)})
        except Exception:
            logger.warning("tokens.observer_failed", exc_info=True)


def _key(data: Any) -> str:
    return json.dumps(data, sort_keys=True)


def _cut_result(text: str, limit: int) -> str:
    """Cut each string of a structured result, or else the text itself."""

    def cut(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: cut(item) for key, item in value.items()}
        if isinstance(value, list):
            return [cut(item) for item in value]
        if isinstance(value, str) and len(value) > limit:
            return (value[: max(limit - len(TRUNCATED), 0)] + TRUNCATED)[:limit]
        return value

    try:
        return as_text(cut(json.loads(text) if text[:1] in "[{" else text))
    except (ValueError, RecursionError):
        return str(cut(text))
