"""Lists of chat messages."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from semmem.ingest.blocks import Block, Document, squeeze
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.json import ReadText
from semmem.text.kinds import role_of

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
    for turn, message in enumerate(messages):
        who = message.get("name") or message.get("speaker") or message.get("role") or "tool"
        role = role_of(str(message.get("role") or message.get("speaker") or "tool"))
        content = message.get("content") or message.get("text") or message.get("output")
        for is_result, text in _texts(content):
            speaker = "tool" if is_result else squeeze(normalize(str(who)))[:100]
            said = {"speaker": speaker, "role": "tool" if is_result else role, "turn": turn}
            blocks += (
                replace(block, gap="\n", kind="prose", **said)  # type: ignore[arg-type]
                for block in read_text(normalize(text))
                if block.text
            )
    return Document(blocks, raw, partial=True)


def as_hearsay(document: Document) -> Document:
    """`document` as a tool's words, whatever roles the messages in it claim."""
    blocks = [replace(block, role="tool") if block.role else block for block in document.blocks]
    return replace(document, blocks=blocks)


def _texts(content: Any, is_result: bool = False) -> Iterator[tuple[bool, str]]:
    """Each text in a message's content, and whether it is a tool's result."""
    if isinstance(content, str):
        yield is_result, content
    elif isinstance(content, list):
        for part in content:
            yield from _texts(part, is_result)
    elif isinstance(content, dict):
        is_result |= str(content.get("type")).endswith("tool_result")
        yield from _texts(content.get("text") or content.get("content"), is_result)
