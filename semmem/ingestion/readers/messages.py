"""Lists of chat messages."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from semmem.ingestion.document import Block, Document, squeeze
from semmem.ingestion.readers.encoding import normalize
from semmem.ingestion.readers.structured import ReadText

_RESPONSES_ITEMS = ("message", "reasoning", "function_call", "function_call_output")


def is_message_list(value: Any) -> bool:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return False
    spoken = [item for item in value if isinstance(item.get("role") or item.get("speaker"), str)]
    others = len(value) - len(spoken)
    items = sum(str(item.get("type")).endswith((*_RESPONSES_ITEMS, "_call")) for item in value)
    has_words = any("content" in item or "text" in item for item in spoken)
    return has_words and others <= items


def read_messages(messages: list[dict[str, Any]], raw: str, read_text: ReadText) -> Document:
    blocks: list[Block] = []
    for message in messages:
        who = message.get("name") or message.get("speaker") or message.get("role") or "tool"
        content = message.get("content") or message.get("text") or message.get("output")
        for speaker, text in _texts(content, squeeze(normalize(str(who)))[:100]):
            blocks += (
                replace(block, speaker=speaker, gap="\n", kind="prose")
                for block in read_text(normalize(text))
                if block.text
            )
    return Document(blocks, raw, partial=True)


def _texts(content: Any, speaker: str) -> Iterator[tuple[str, str]]:
    if isinstance(content, str):
        yield speaker, content
    elif isinstance(content, list):
        for part in content:
            yield from _texts(part, speaker)
    elif isinstance(content, dict):
        is_result = str(content.get("type")).endswith("tool_result")
        inner = content.get("text") or content.get("content")
        yield from _texts(inner, "tool" if is_result else speaker)
