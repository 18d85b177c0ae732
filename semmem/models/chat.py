"""Chat models that use OpenAI's Chat Completions API, Anthropic's Messages API, or equivalents."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from semmem.checks import storable
from semmem.models.prices import PaidCall, Price, ProviderError, Usage
from semmem.models.providers import exchange, make_client, split_name, tokens

# Token allowance for the formatting that a provider adds around the messages and the schema.
_FRAMING_TOKENS = 400
# Each model family's lowest reasoning effort. Reasoning is billed, and these tasks need little.
_OPENAI_EFFORT = {
    r"gpt-(5\.[1-9]|6-luna)": "none",
    r"gpt-5(-mini|-nano|-2|$)": "minimal",
    r"gpt-6|o[134]": "low",
}
# Models that charge extra for prompt-cache writes, which are wasted on a one-off prompt.
_OPENAI_PAID_CACHE = r"gpt-(5\.[6-9]|[6-9])"
_ANTHROPIC_WITH_EFFORT = r"claude-[a-z]+-[5-9]"
# Names of the output limit. OpenAI's own hosts take the new one; many others only the old one.
_OLD_LIMIT, _NEW_LIMIT = "max_tokens", "max_completion_tokens"
_OPENAI_HOSTS = ("api.openai.com", ".azure.com")
# The output limit for a short reply. Thinking counts against it, and unused room costs nothing.
SHORT_REPLY_TOKENS = 3_000


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str
    max_tokens: int
    schema: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Reply:
    text: str
    stop: Literal["done", "truncated", "refused"] = "done"


def instructions(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


def strict_object(**properties: Mapping[str, Any]) -> dict[str, Any]:
    """A JSON schema that both providers accept as strict."""
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


class ChatModel:
    """A chat model, with how to reach it and what it costs.

    Args:
        name: "openai:MODEL" or "anthropic:MODEL".
        client: The SDK's synchronous client, in place of `base_url`, `api_key` and `timeout`.
        price: For a model with no list price.
        options: Merged into every request.

    Raises:
        ConfigurationError: The name is unknown, or the key or the extra is missing.
    """

    def __init__(
        self,
        name: str,
        *,
        client: Any = None,
        base_url: str | None = None,
        api_key: str | None = None,
        price: Price | None = None,
        timeout: float = 120,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self._provider, self._model = split_name(name)
        self.name = name
        self.price = price
        self._options = dict(options or {})
        self._client = make_client(self._provider, client, base_url, api_key, timeout)
        given = {**self._options, **self._options.get("extra_body", {})}
        limits = {name: given[name] for name in (_OLD_LIMIT, _NEW_LIMIT) if given.get(name)}
        self._own_limit: int | None = max(limits.values(), default=None)
        self._limit_name = next(iter(limits), self._usual_limit_name())

    def __repr__(self) -> str:
        return f"ChatModel({self.name!r})"

    @classmethod
    def of(cls, model: str | ChatModel) -> ChatModel:
        return model if isinstance(model, ChatModel) else cls(model)

    def call(self, prompt: Prompt) -> PaidCall[Reply]:
        limit = self._own_limit or prompt.max_tokens

        def send() -> tuple[Reply, Usage | None]:
            ask = self._ask_openai if self._provider == "openai" else self._ask_anthropic
            return ask(prompt, limit)

        # No tokenizer makes more tokens than there are bytes.
        text = prompt.system + prompt.user + json.dumps([prompt.schema, self._options], default=str)
        return PaidCall(self.name, self.price, len(text.encode()) + _FRAMING_TOKENS, limit, send)

    def _usual_limit_name(self) -> str:
        if self._provider != "openai":
            return _OLD_LIMIT
        is_openais = self._client.base_url.host.endswith(_OPENAI_HOSTS) or self._openai_effort()
        return _NEW_LIMIT if is_openais else _OLD_LIMIT

    def _openai_effort(self) -> str | None:
        efforts = (e for family, e in _OPENAI_EFFORT.items() if re.match(family, self._model))
        return next(efforts, None)

    def _ask_openai(self, prompt: Prompt, limit: int) -> tuple[Reply, Usage | None]:
        request: dict[str, Any] = {
            "model": self._model,
            "messages": [
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": prompt.user},
            ],
            self._limit_name: limit,
        }
        if prompt.schema:
            schema = {"name": "reply", "strict": True, "schema": prompt.schema}
            request["response_format"] = {"type": "json_schema", "json_schema": schema}
        if effort := self._openai_effort():
            request["reasoning_effort"] = effort
        if re.match(_OPENAI_PAID_CACHE, self._model):
            request["prompt_cache_options"] = {"mode": "explicit"}
        endpoint, merged = self._client.chat.completions, _merged(request, self._options)
        try:
            return exchange(self.name, self._client, endpoint, merged, _openai_reply)
        except ProviderError as error:
            if self._own_limit or _OLD_LIMIT not in request or _NEW_LIMIT not in str(error):
                raise
        # The error asks for the newer name: this is an OpenAI reasoning model under an alias.
        self._limit_name = _NEW_LIMIT
        return self._ask_openai(prompt, limit)

    def _ask_anthropic(self, prompt: Prompt, limit: int) -> tuple[Reply, Usage | None]:
        config: dict[str, Any] = {}
        if prompt.schema:
            config["format"] = {"type": "json_schema", "schema": prompt.schema}
        if re.match(_ANTHROPIC_WITH_EFFORT, self._model):
            config["effort"] = "low"
        request = {
            "model": self._model,
            "system": prompt.system,
            "messages": [{"role": "user", "content": prompt.user}],
            "max_tokens": limit,
        }
        merged = _merged(request | ({"output_config": config} if config else {}), self._options)
        return exchange(self.name, self._client, self._client.messages, merged, _anthropic_reply)


def _merged(ours: Any, theirs: Any) -> Any:
    """Deep-merge, with `theirs` winning. An object whose `type` differs is replaced, not merged."""
    if not isinstance(ours, Mapping) or not isinstance(theirs, Mapping):
        return theirs
    if theirs.get("type", ours.get("type")) != ours.get("type"):
        return theirs
    return {**ours, **{key: _merged(ours.get(key), value) for key, value in theirs.items()}}


def _openai_reply(response: Any) -> tuple[Reply, Usage | None]:
    choice = response.choices[0]
    reply = Reply(storable(choice.message.content or ""))
    if choice.message.refusal or choice.finish_reason == "content_filter":
        reply = Reply("", "refused")
    elif choice.finish_reason == "length":
        reply = Reply(reply.text, "truncated")
    if not (total := tokens(response.usage, "prompt_tokens")):
        return reply, None
    details = response.usage.prompt_tokens_details
    read, written = tokens(details, "cached_tokens"), tokens(details, "cache_write_tokens")
    output = tokens(response.usage, "completion_tokens")
    return reply, Usage(max(total - read - written, 0), output, read, written)


def _anthropic_reply(response: Any) -> tuple[Reply, Usage | None]:
    text = storable("".join(block.text for block in response.content if block.type == "text"))
    reply = Reply(text)
    if response.stop_reason == "refusal":
        reply = Reply("", "refused")
    elif response.stop_reason == "schema_enforcement_failed":
        reply = Reply("")
    elif response.stop_reason in ("max_tokens", "model_context_window_exceeded", "pause_turn"):
        reply = Reply(text, "truncated")
    names = ("input", "output", "cache_read_input", "cache_creation_input")
    counts = [tokens(response.usage, f"{name}_tokens") for name in names]
    return reply, Usage(*counts) if any(counts) else None
