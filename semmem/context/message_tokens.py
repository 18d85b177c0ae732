"""How many tokens a history takes."""

import base64
import json
from functools import lru_cache
from typing import Any

from semmem.context.formats.message import Message
from semmem.models.tokens import Tokenizer

# About the most that a provider charges for one image; the base64 length is no guide.
_MEDIA_TOKENS = 1_600
_MEDIA = (
    *("image", "image_url", "input_image", "input_audio", "computer_screenshot"),
    "image_generation_call",
)
# Tokens per PDF page. Providers send each page to the model both as text and as an image.
_PAGE_TOKENS = 3_000
_CIPHERTEXT = ("encrypted_content", "encrypted_index", "signature")
# Encrypted text is base64, so a token of about four bytes takes about five characters.
_CIPHERTEXT_PER_TOKEN = 5


def message_tokens(message: Message, count: Tokenizer) -> int:
    """Estimate a message's tokens from its JSON, which slightly exceeds any provider's count."""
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
    file_key = "data" if value.get("type") == "base64" else "file_data"
    if isinstance(value.get(file_key), str):
        extra.append(_file_tokens(value[file_key]))
        return {key: inner for key, inner in value.items() if key != file_key}
    secret = ("data",) if value.get("type") == "redacted_thinking" else _CIPHERTEXT
    hidden = [key for key in secret if isinstance(value.get(key), str)]
    extra += (len(value[key]) // _CIPHERTEXT_PER_TOKEN for key in hidden)
    return {k: _without_payloads(inner, extra) for k, inner in value.items() if k not in hidden}


@lru_cache(maxsize=16)
def _file_tokens(encoded: str) -> int:
    """Estimate the tokens of an attached file, given as base64 or a data URL."""
    from semmem.ingest.readers.pdf import count_pages

    try:
        data = base64.b64decode(encoded.rpartition(",")[2])
    except ValueError:
        return _PAGE_TOKENS  # the provider will refuse it, and say why
    if b"%PDF-" in data[:1024]:
        return _PAGE_TOKENS * max(count_pages(data), 1)
    return len(data) // 3
