"""The messages of Chat Completions, Responses and Anthropic Messages, seen in one way.

Each message is known by its own shape, so no format has to be named or guessed.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from semmem import checks, limits
from semmem.errors import InputError

_TEXT_PARTS = ("text", "input_text", "output_text")
_THINKING = ("thinking", "redacted_thinking")
_OUTPUT_ITEMS = ("function_call_output", "custom_tool_call_output")
# Responses items that a model writes, besides messages and those that end in "_call".
_MODEL_ITEMS = ("reasoning", "program", "mcp_approval_request")
# Where an item keeps the result of a tool that the provider ran.
_SERVER_OUTPUTS = {
    "mcp_call": "output",
    "file_search_call": "results",
    "code_interpreter_call": "outputs",
}
# The blocks that a research log can stand in for. Any other, such as a compaction, must stay.
_FOLDABLE_BLOCKS = (
    *_TEXT_PARTS,
    *_THINKING,
    "refusal",
    "tool_use",
    "server_tool_use",
    "mcp_tool_use",
)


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
    # Everything in it that can be stored.
    text: str
    # Whether it also holds what cannot, such as an image.
    has_more: bool


@dataclass
class Message:
    """`original` is the caller's object, and `data` a private copy of it as plain JSON."""

    original: Any
    data: dict[str, Any]
    author: Literal["person", "model", "tool"]
    calls: list[Call] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)

    def blocks(self) -> list[dict[str, Any]]:
        content = self.data.get("content")
        return (
            [part for part in content if isinstance(part, dict)]
            if isinstance(content, list)
            else []
        )

    @property
    def is_system(self) -> bool:
        return self.data.get("role") == "system"

    @property
    def has_thinking(self) -> bool:
        return any(part.get("type") in _THINKING for part in self.blocks())

    @property
    def can_fold(self) -> bool:
        """Whether all of it is of a kind that may leave a history once it is stored."""
        if self.data.get("role") is not None:
            blocks = self.blocks() if self.author == "model" else []
            return all(p.get("type") in _FOLDABLE_BLOCKS or is_server_result(p) for p in blocks)
        kind = str(self.data.get("type"))
        # An approval whose call is gone would make the provider call the tool again.
        if kind == "image_generation_call" or self.data.get("approval_request_id"):
            return False
        return kind.endswith(("_call", "_output", "reasoning"))

    def server_results(self) -> list[tuple[str, Any]]:
        """The name and result of each tool that the provider ran inside the model's turn."""
        kind = str(self.data.get("type"))
        if output := kind in _SERVER_OUTPUTS and self.data.get(_SERVER_OUTPUTS[kind]):
            return [(str(self.data.get("name") or kind.removesuffix("_call")), output)]
        return [
            (str(part["type"]).removesuffix("_tool_result"), _readable(part.get("content")))
            for part in self.blocks()
            if is_server_result(part)
        ]

    def prose(self) -> str:
        content = self.data.get("content")
        parts = (part.get("text") for part in self.blocks() if part.get("type") in _TEXT_PARTS)
        return (
            content if isinstance(content, str) else "".join(p for p in parts if isinstance(p, str))
        )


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
    if not isinstance(data, dict) or not isinstance(
        data.get("role") or data.get("type") or data.get("id"), str
    ):
        raise InputError(f"messages[{position}] is not a chat message: it has no role or type.")
    role, kind = data.get("role"), str(data.get("type"))
    message = Message(original, data, "model")
    if role in ("tool", "function"):
        message.author = "tool"
        message.results = [_result(data.get("tool_call_id", ""), None, data.get("content"))]
    elif role is None and kind.endswith("_output"):
        message.author = "tool"
        output = data.get("output") if kind in _OUTPUT_ITEMS else [data]
        message.results = [_result(data.get("call_id", data.get("id")), None, output)]
    elif role == "assistant" or (role is None and (kind.endswith("_call") or kind in _MODEL_ITEMS)):
        message.calls = list(_calls(message))
    else:
        content = data.get("content")
        parts = content if isinstance(content, list) else []
        message.results = [
            _result(part.get("tool_use_id"), at, part.get("content"))
            for at, part in enumerate(parts)
            if isinstance(part, dict) and part.get("type") == "tool_result"
        ]
        message.author = "tool" if message.results else "person"
    return message


def with_stubs(message: Message, stubs: Mapping[Result, str]) -> Message:
    data = plain(message.data)
    for result, stub in stubs.items():
        holder = data if result.block is None else data["content"][result.block]
        key = "output" if holder.get("type") in _OUTPUT_ITEMS else "content"
        holder[key] = _stubbed(holder[key], stub, "input_text" if key == "output" else "text")
    return parse(data)


def without_results(message: Message) -> Message | None:
    """What a person wrote beside the tool results, if anything."""
    if message.results[0].block is None:
        return None
    gone = {result.block for result in message.results}
    rest = [part for at, part in enumerate(message.data["content"]) if at not in gone]
    return parse({**message.data, "content": rest}) if rest else None


def after_an_edit(message: Message, *, searches_gone: bool) -> Message | None:
    """`message` without what Anthropic ties to the exact history before it."""
    blocks = message.blocks()
    if message.author != "model" or not blocks:
        return message
    kept = [part for part in blocks if part.get("type") not in _THINKING]
    if searches_gone and not any(is_server_result(part) for part in blocks):
        kept = [{key: v for key, v in part.items() if key != "citations" or not v} for part in kept]
    if kept == blocks:
        return message
    return parse({**message.data, "content": kept}) if kept else None


def is_server_result(part: Mapping[str, Any]) -> bool:
    """Whether this is the result of a tool that the provider ran, inside the model's turn."""
    return str(part.get("type")).endswith("_tool_result")


def _readable(content: Any) -> Any:
    """A server-side result as data that the JSON reader understands."""
    parts = content if isinstance(content, list) else [content]
    fetched = [part for part in parts if isinstance(part, dict) and part.get("url")]
    if fetched:
        return [{**part, "content": _stored_form(part.get("content"))} for part in fetched]
    return [_stored_form(part) or part for part in parts]


def plain(value: Any, depth: int = 0) -> Any:
    """A deep copy as JSON data. An SDK object gives what the SDK would send."""
    if depth > limits.JSON_DEPTH:
        raise InputError(f"A message nests more than {limits.JSON_DEPTH} deep; flatten it.")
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


def _is_of_another_api(data: dict[str, Any]) -> bool:
    """Gemini has parts, Bedrock blocks with no type, and frameworks their own words for roles."""
    content = data.get("content")
    blocks = [p for p in content if isinstance(p, dict)] if isinstance(content, list) else []
    if "role" not in data:
        return "parts" in data or data.get("type") in ("human", "ai", "tool", "system")
    return "parts" in data or any(
        p.get("type") in (None, "tool-call", "tool-result") for p in blocks
    )


def _calls(message: Message) -> Iterator[Call]:
    data = message.data
    tool_calls = data.get("tool_calls")
    for call in tool_calls if isinstance(tool_calls, list) else []:
        if isinstance(call, dict):
            yield _call(call.get("id"), call.get("function") or call.get("custom"))
    if data.get("function_call"):
        yield _call("", data["function_call"])
    if "call_id" in data:
        yield _call(data["call_id"], data)
    for part in message.blocks():
        if part.get("type") == "tool_use":
            yield _call(part.get("id"), part)


def _call(id_: object, details: object) -> Call:
    details = details if isinstance(details, dict) else {}
    tool = str(details.get("name") or details.get("type") or "tool")
    arguments = parse_arguments(details.get("arguments", details.get("input")))
    return Call(str(id_), tool, arguments, is_program(details.get("caller")))


def _result(call_id: object, block: int | None, content: object) -> Result:
    if content is None or isinstance(content, str):
        return Result(str(call_id), block, content or "", has_more=False)
    if not isinstance(content, list):
        return Result(str(call_id), block, "", has_more=True)
    storable = [part for part in content if _stored_form(part) is not None]
    forms = [_stored_form(part) for part in storable]
    if all(isinstance(form, str) for form in forms):
        text = "\n\n".join(map(str, forms))
    else:
        text = json.dumps(forms, ensure_ascii=False)
    return Result(str(call_id), block, text, has_more=len(storable) < len(content))


def _stored_form(part: object) -> str | dict[str, Any] | None:
    if not isinstance(part, dict):
        return None
    kind, source = part.get("type"), part.get("source")
    if kind in _TEXT_PARTS and isinstance(part.get("text"), str):
        return str(part["text"])
    if kind == "search_result" and isinstance(part.get("content"), list):
        texts = [_stored_form(inner) for inner in part["content"]]
        return {"url": source, "title": part.get("title"), "content": texts}
    if kind == "document" and isinstance(source, dict) and source.get("type") == "text":
        texts = [part.get("title"), part.get("context"), source.get("data")]
        return "\n\n".join(str(text) for text in texts if text)
    return None


def _stubbed(content: Any, stub: str, text_type: str) -> Any:
    if isinstance(content, str):
        return stub
    kept = [part for part in content if _stored_form(part) is None]
    marks = [
        part["cache_control"] for part in content if part not in kept and "cache_control" in part
    ]
    return [
        {"type": text_type, "text": stub} | ({"cache_control": marks[-1]} if marks else {}),
        *kept,
    ]
