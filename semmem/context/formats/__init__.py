"""Message formats. To add one, subclass `Message` in a file here and list it in `_FORMATS`."""

from typing import Any

from semmem.context.formats.anthropic import AnthropicMessage
from semmem.context.formats.chat_completions import ChatMessage
from semmem.context.formats.message import Message, plain
from semmem.context.formats.responses import ResponsesItem
from semmem.errors import InputError

# The first class that recognises a message parses it, so the caller never names a format.
_FORMATS = (ResponsesItem, ChatMessage, AnthropicMessage, Message)


def parse_history(messages: object) -> list[Message]:
    if not isinstance(messages, list | tuple):
        raise InputError(f"messages must be a list, not {type(messages).__name__}.")
    return [parse(message, position) for position, message in enumerate(messages)]


def parse(original: Any, position: int = 0) -> Message:
    data = plain(original)
    if isinstance(data, dict) and _is_of_another_api(data):
        raise InputError(
            f"messages[{position}] is not in the format of Chat Completions, Responses or "
            "Anthropic Messages; convert the history, or use offload on each result."
        )
    kind = isinstance(data, dict) and (data.get("role") or data.get("type") or data.get("id"))
    if not isinstance(kind, str):
        raise InputError(f"messages[{position}] is not a chat message: it has no role or type.")
    return next(each for each in _FORMATS if each.recognises(data))(original, data)


def _is_of_another_api(data: dict[str, Any]) -> bool:
    """Detect unsupported formats: Gemini's `parts`, Bedrock's untyped blocks, frameworks' own."""
    content = data.get("content")
    blocks = [p for p in content if isinstance(p, dict)] if isinstance(content, list) else []
    if "role" not in data:
        return "parts" in data or data.get("type") in ("human", "ai", "tool", "system")
    return "parts" in data or any(
        p.get("type") in (None, "tool-call", "tool-result") for p in blocks
    )
