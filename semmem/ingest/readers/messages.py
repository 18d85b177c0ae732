"""Lists of chat messages."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from semmem.ingest.blocks import Block, Document, squeeze
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.json import ReadText, records
from semmem.text.kinds import role_of
from semmem.text.times import stated_date

_THINKING = re.compile(r"\A\s*<(think|thinking)>.*?</\1>\s*", re.DOTALL)
_TIME_KEYS = ("time", "timestamp", "created_at", "date")
# In seconds or milliseconds, from 2001 to 2286. A lower number is a place in a recording.
_UNIX_TIME = re.compile(r"([1-9][0-9]{9})([0-9]{3})?(?:\.[0-9]+)?")
_RESPONSES_ITEMS = ("message", "reasoning", "function_call", "function_call_output")


def _is_message_list(value: Any) -> bool:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return False
    spoken = [item for item in value if isinstance(item.get("role") or item.get("speaker"), str)]
    others = len(value) - len(spoken)
    items = sum(str(item.get("type")).endswith((*_RESPONSES_ITEMS, "_call")) for item in value)
    has_words = any("content" in item or "text" in item for item in spoken)
    return has_words and others <= items


def read_messages(value: Any, raw: str, read_text: ReadText) -> Document | None:
    """Read a message list, bare or under a "messages" key. `None` if `value` is neither."""
    messages = value.get("messages") if isinstance(value, dict) else value
    if not messages or not _is_message_list(messages):
        return None
    blocks: list[Block] = []
    if isinstance(value, dict):
        blocks += records({key: v for key, v in value.items() if key != "messages"}, "", read_text)
    for turn, message in enumerate(messages):
        who = message.get("name") or message.get("speaker") or message.get("role") or "tool"
        role = role_of(str(message.get("role") or message.get("speaker") or "tool"))
        content = message.get("content") or message.get("text") or message.get("output")
        for is_result, text in _texts(content):
            speaker = "tool" if is_result else squeeze(normalize(str(who)))[:100]
            said = {"speaker": speaker, "role": "tool" if is_result else role, "turn": turn}
            for block in read_text(text):
                # A message's headings do not apply to the next message.
                spoken = replace(block, type="prose") if block.type == "heading" else block
                gap = block.gap if block.type == "code" else "\n"
                if block.text:
                    blocks.append(replace(spoken, gap=gap, **said))  # type: ignore[arg-type]
    return Document(blocks, raw, partial=True, times=_times(messages))


def _times(messages: list[dict[str, Any]]) -> list[int | None]:
    """When each was sent. One that does not say counts as sent with the one before."""
    times: list[int | None] = []
    last = None
    for message in messages:
        stated = (_time(message.get(key)) for key in _TIME_KEYS)
        last = next((time for time in stated if time is not None), last)
        times.append(last)
    return times


def _time(value: object) -> int | None:
    if match := _UNIX_TIME.fullmatch(str(value)):
        return round(float(match[0]) * (1_000 if match[2] else 1_000_000))
    return stated_date(value)


def without_thinking(text: str) -> str:
    """A model's reply without the reasoning that some servers put before it."""
    return _THINKING.sub("", text, count=1)


def as_hearsay(document: Document) -> Document:
    """Set every message's role to "tool", so that none counts as the user's words."""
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
