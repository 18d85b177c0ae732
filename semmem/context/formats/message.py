"""A common interface to a chat message, whichever API's format it is in."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from semmem import checks, limits
from semmem.errors import InputError

TEXT_PARTS = ("text", "input_text", "output_text")


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    arguments: Mapping[str, Any]
    # Whether a program that the model wrote made the call, and will read its result.
    by_program: bool = False


@dataclass(frozen=True)
class Result:
    call_id: str
    # Its block's position in an Anthropic message; `None` where it is the whole message.
    block: int | None
    # The result's storable content, as text.
    text: str
    # Whether the result also has content that cannot be stored, such as an image.
    has_more: bool


class Message:
    """A message of plain text. Each format's subclass adds its tool calls and results.

    `original` is the caller's object, and `data` a private copy of it as plain JSON.
    """

    # Block types that can be folded: removed from the history and listed in the research log.
    foldable_blocks: tuple[str, ...] = (*TEXT_PARTS, "refusal")
    has_thinking = False

    def __init__(self, original: Any, data: dict[str, Any]) -> None:
        self.original = original
        self.data = data
        self.results = self.read_results()
        self.author: Literal["person", "model", "tool"] = (
            "tool" if self.results else "model" if self.is_models() else "person"
        )
        self.calls = self.read_calls() if self.author == "model" else []

    @staticmethod
    def recognises(data: dict[str, Any]) -> bool:
        return True

    def is_models(self) -> bool:
        return self.data.get("role") == "assistant"

    def read_calls(self) -> list[Call]:
        return []

    def read_results(self) -> list[Result]:
        return []

    def server_results(self) -> list[tuple[str, Any]]:
        """The name and result of each tool that the provider ran inside the model's turn."""
        return []

    def update_waiting(self, waiting: set[str]) -> None:
        """Add this message's call ids to `waiting`, and remove the ids that it answers."""
        waiting |= {call.id for call in self.calls}
        waiting -= {result.call_id for result in self.results}

    @property
    def is_system(self) -> bool:
        return self.data.get("role") == "system"

    @property
    def can_fold(self) -> bool:
        """Whether the message may be folded into the research log. Unknown blocks prevent it."""
        blocks = self.blocks() if self.author == "model" else []
        return all(str(part.get("type")).endswith(self.foldable_blocks) for part in blocks)

    def blocks(self) -> list[dict[str, Any]]:
        content = self.data.get("content")
        return [p for p in content if isinstance(p, dict)] if isinstance(content, list) else []

    def prose(self) -> str:
        if isinstance(content := self.data.get("content"), str):
            return content
        parts = (part.get("text") for part in self.blocks() if part.get("type") in TEXT_PARTS)
        return "".join(part for part in parts if isinstance(part, str))

    def with_stubs(self, stubs: Mapping[Result, str]) -> Self:
        data = plain(self.data)
        for result, stub in stubs.items():
            holder = data if result.block is None else data["content"][result.block]
            key = "content" if "content" in holder else "output"
            holder[key] = _stubbed(holder[key], stub, "input_text" if key == "output" else "text")
        return type(self)(data, data)

    def without_results(self) -> Self | None:
        """The message with its tool results removed, or `None` if nothing else is in it."""
        return None

    def after_an_edit(self, *, searches_gone: bool) -> Self | None:
        """The message without the blocks that an edit earlier in the history invalidates."""
        return self


def plain(value: Any, depth: int = 0) -> Any:
    """A deep copy as JSON data. An SDK object gives what the SDK would send."""
    if depth > limits.JSON_DEPTH:
        raise InputError(f"A message nests more than {limits.JSON_DEPTH} deep; flatten it.")
    if type(value) is str:
        return value
    if callable(getattr(value, "model_dump", None)):
        unsent = getattr(value, "__api_exclude__", None)
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=unsent)
    if isinstance(value, Mapping):
        return {str(key): plain(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner, depth + 1) for inner in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(
        f"A message holds a {type(value).__name__}, which no API takes; pass JSON data."
    )


def parse_arguments(arguments: object) -> dict[str, Any]:
    if isinstance(arguments, str):
        try:
            parsed = json.loads(arguments)
            checks.require_shallow(parsed, "arguments")
            arguments = parsed
        except (ValueError, RecursionError):
            arguments = {"input": arguments}
    return arguments if isinstance(arguments, dict) else {}


def is_program(caller: object) -> bool:
    """Whether a call's `caller` is code that the model wrote, and not the model itself."""
    kind = caller.get("type") if isinstance(caller, dict) else getattr(caller, "type", None)
    return kind not in (None, "direct")


def read_call(id_: object, details: object) -> Call:
    details = details if isinstance(details, dict) else {}
    tool = str(details.get("name") or details.get("type") or "tool")
    arguments = parse_arguments(details.get("arguments", details.get("input")))
    return Call(str(id_), tool, arguments, is_program(details.get("caller")))


def read_result(call_id: object, block: int | None, content: object) -> Result:
    if content is None or isinstance(content, str):
        return Result(str(call_id), block, content or "", has_more=False)
    if not isinstance(content, list):
        return Result(str(call_id), block, "", has_more=True)
    storable = [part for part in content if stored_form(part) is not None]
    forms = [stored_form(part) for part in storable]
    if all(isinstance(form, str) for form in forms):
        text = "\n\n".join(map(str, forms))
    else:
        text = json.dumps(forms, ensure_ascii=False)
    return Result(str(call_id), block, text, has_more=len(storable) < len(content))


def stored_form(part: object) -> str | dict[str, Any] | None:
    if not isinstance(part, dict):
        return None
    kind, source = part.get("type"), part.get("source")
    if kind in TEXT_PARTS and isinstance(part.get("text"), str):
        return str(part["text"])
    if kind == "search_result" and isinstance(part.get("content"), list):
        texts = [stored_form(inner) for inner in part["content"]]
        return {"url": source, "title": part.get("title"), "content": texts}
    if kind == "document" and isinstance(source, dict) and source.get("type") == "text":
        texts = [part.get("title"), part.get("context"), source.get("data")]
        return "\n\n".join(str(text) for text in texts if text)
    return None


def _stubbed(content: Any, stub: str, text_type: str) -> Any:
    if isinstance(content, str):
        return stub
    kept = [part for part in content if stored_form(part) is None]
    marks = [
        part["cache_control"] for part in content if part not in kept and "cache_control" in part
    ]
    return [
        {"type": text_type, "text": stub} | ({"cache_control": marks[-1]} if marks else {}),
        *kept,
    ]
