"""Digesting the results of other programs' tools, for the gateway and the hook.

Results are in MCP's JSON form. This module imports little, since the hook loads it on every call.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from semmem import checks

Json = dict[str, Any]
# Gives a text's digest within a budget, or the text itself if it needs none.
Shorten = Callable[[str, int], str]

# The field that holds a digest in place of a result's structured content.
_DIGEST_FIELD = "semmem_digest"
_SMALLEST_BUDGET = 40


@dataclass(frozen=True)
class Budgets:
    """How many tokens each tool's digest may have. Tools are named by patterns, as in "git_*"."""

    default: int
    exempt: Sequence[str] = ()
    by_tool: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for budget in (self.default, *self.by_tool.values()):
            checks.number(budget, "budget", _SMALLEST_BUDGET)

    def of(self, *names: str) -> int | None:
        """The budget of the tool with these names, or `None` if it is exempt."""

        def matches(pattern: str) -> bool:
            return any(fnmatchcase(name, pattern) for name in names)

        if any(map(matches, self.exempt)):
            return None
        return next((n for pattern, n in self.by_tool.items() if matches(pattern)), self.default)


def with_digests(result: Json, schema: Json | None, budget: int, shorten: Shorten) -> Json:
    """`result` with digests for its large text and structured content. Other blocks stay.

    Args:
        schema: The tool's output schema. The structured content fits `allowing_digests` of it.
    """
    if result.get("isError"):
        return result
    blocks, structured = result.get("content") or [], result.get("structuredContent")
    texts = [text for block in blocks if (text := _text_of(block)) is not None]
    text = _joined(texts)
    says_more = structured is not None and not _repeats(structured, texts)
    budget = max(budget // 2, _SMALLEST_BUDGET) if says_more and text else budget
    changed = dict(result)
    digest = shorten(text, budget)
    if digest != text:
        first = next(n for n, block in enumerate(blocks) if _text_of(block) is not None)
        others = [block for block in blocks if _text_of(block) is None]
        changed["content"] = [*others[:first], {"type": "text", "text": digest}, *others[first:]]
    if says_more:
        text = _as_text(_unwrapped(structured))
        digest = shorten(text, budget)
        if digest != text:  # a client may show the model the content alone
            changed["content"] = [*changed.get("content", []), {"type": "text", "text": digest}]
    if structured is not None and digest != text:
        changed["structuredContent"] = {_text_field(schema) or _DIGEST_FIELD: digest}
    return changed


def allowing_digests(schema: Json) -> Json:
    """An output schema that also admits a digest. One that holds a single text is unchanged."""
    if _text_field(schema):
        return schema
    root: Json = {key: schema[key] for key in ("$schema", "$id") if key in schema}
    if schema.get("type") == "object":
        root["type"] = "object"
    original = _moved({key: value for key, value in schema.items() if key not in root}, "/anyOf/0")
    if "type" in root:
        original["type"] = "object"
    text = {"type": "string", "description": "Stands for a large result, which is stored."}
    digest = {"type": "object", "properties": {_DIGEST_FIELD: text}, "required": [_DIGEST_FIELD]}
    return root | {"anyOf": [original, digest]}


def _moved(schema: Any, pointer: str) -> Any:
    """`schema` with its references to itself pointing to its new place."""
    if isinstance(schema, list):
        return [_moved(each, pointer) for each in schema]
    if not isinstance(schema, dict):
        return schema
    moved = {key: _moved(value, pointer) for key, value in schema.items()}
    if isinstance(target := schema.get("$ref"), str) and f"{target}/".startswith("#/"):
        moved["$ref"] = f"#{pointer}{target[1:]}"
    return moved


def _text_field(schema: Json | None) -> str | None:
    """The name of the schema's only field, if any text may stand there."""
    fields = (schema or {}).get("properties")
    if not isinstance(fields, dict) or len(fields) != 1:
        return None
    ((name, kind),) = fields.items()
    is_free = isinstance(kind, dict) and kind.keys() <= {"type", "title", "description"}
    return name if is_free and kind.get("type") == "string" else None


def _text_of(block: Json) -> str | None:
    """The text of a block that is meant for the model, including an embedded file's."""
    if (block.get("annotations") or {}).get("audience") == ["user"]:
        return None
    holder = block.get("resource", {}) if block.get("type") == "resource" else block
    text = holder.get("text") if block.get("type") in ("text", "resource") else None
    return text if isinstance(text, str) else None


def _joined(texts: list[str]) -> str:
    """Servers send a list of records as a block each, which are put together as one list."""
    are_records = len(texts) > 1 and all(isinstance(_parsed(text), dict) for text in texts)
    return f"[{', '.join(texts)}]" if are_records else "\n\n".join(texts)


def _repeats(structured: Any, texts: list[str]) -> bool:
    """Whether the structured content says what the text does, as the specification asks."""
    values = [*map(_parsed, texts)]
    forms = [texts, values, *(texts + values if len(texts) == 1 else ())]
    return structured in forms or _unwrapped(structured) in forms


def _unwrapped(structured: Any) -> Any:
    is_wrapper = isinstance(structured, dict) and structured.keys() in ({"result"}, {"content"})
    return next(iter(structured.values())) if is_wrapper else structured


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
