"""How many tokens a history takes."""

from __future__ import annotations

import json
from typing import Any

from semmem.history.formats import Message
from semmem.models.tokens import Tokenizer

# About the most that a provider charges for one image. Its base64 says nothing of the price.
_MEDIA_TOKENS = 1_600
_MEDIA = ("image", "image_url", "input_image", "input_audio", "computer_screenshot")
_CIPHERTEXT = ("encrypted_content", "encrypted_index", "signature")
# Base64 of text, where a token is about four bytes.
_CIPHERTEXT_PER_TOKEN = 5


def message_tokens(message: Message, count: Tokenizer) -> int:
    """The message as JSON, which is a little more than any provider's own framing."""
    extra: list[int] = []
    visible = _without_payloads(message.data, extra)
    return count(json.dumps(visible, ensure_ascii=False)) + sum(extra) + 2


def _without_payloads(value: Any, extra: list[int]) -> Any:
    if isinstance(value, list):
        return [_without_payloads(inner, extra) for inner in value]
    if not isinstance(value, dict):
        return value
    if value.get("type") in _MEDIA:
        extra.append(_MEDIA_TOKENS)
        return {}
    hidden = [key for key in _CIPHERTEXT if isinstance(value.get(key), str)]
    extra += (len(value[key]) // _CIPHERTEXT_PER_TOKEN for key in hidden)
    return {k: _without_payloads(inner, extra) for k, inner in value.items() if k not in hidden}
