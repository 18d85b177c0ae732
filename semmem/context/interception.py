"""Digesting the results of other programs' tools, for the gateway and the hook.

Results are in MCP's JSON form. This module imports little, since the hook loads it on every call.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from semmem import checks
from semmem.context.file_reads import prints_a_file, reads_a_file

Json = dict[str, Any]
# Gives a text's digest within a budget, or the text itself if it needs none.
Shorten = Callable[[str, int], str]
# Gives the `Shorten` for a call's own text, or for that of the resource with this URI.
Shorteners = Callable[[str | None], Shorten]

# The field that holds a digest in place of a result's structured content.
_DIGEST_FIELD = "semmem_digest"
_SMALLEST_BUDGET = 40
# Few texts have fewer bytes than this for each token.
BYTES_A_TOKEN = 3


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

    def of_call(self, arguments: Json, tool: str, *aliases: str) -> int | None:
        """As `of`, but a file comes whole, unless its tool has a budget under its full name."""
        is_named = any(name in self.by_tool for name in (tool, *aliases))
        if prints_a_file(arguments) or (reads_a_file(tool, arguments) and not is_named):
            return None
        return self.of(tool, *aliases)


def about(uri: str | None, arguments: Json) -> Json:
    """The arguments that give a text its source and query. A resource is its own source."""
    if uri is None:
        return arguments
    words = (value for value in arguments.values() if isinstance(value, str))
    return {"uri": uri, "query": " ".join(words)}


def with_digests(result: Json, schema: Json | None, budget: int, shorteners: Shorteners) -> Json:
    """`result` with digests for its large text and structured content. Other blocks stay.

    Args:
        schema: The tool's output schema. The structured content fits `allowing_digests` of it.
    """
    if result.get("isError"):
        return result
    blocks, structured = result.get("content") or [], result.get("structuredContent")
    texts = [text for block in blocks if (text := _text_of(block)) is not None]
    says_more = structured is not None and not _repeats(structured, texts)
    if says_more and any(texts):
        budget = max(budget // 2, _SMALLEST_BUDGET)
    shown = _digested(blocks, budget, shorteners)
    digest = None
    if says_more:
        text = _as_text(_unwrapped(structured))
        if (shorter := shorteners(None)(text, budget)) != text:
            digest = shorter
            # A client may show the model the content alone.
            shown = [*shown, {"type": "text", "text": digest}]
    elif structured is not None:
        digest = "\n\n".join(filter(None, map(_text_of, shown)))
    if shown == blocks:
        return result
    changed = result | {"content": shown}
    if digest is not None:
        changed["structuredContent"] = {_text_field(schema) or _DIGEST_FIELD: digest}
    return changed


def _digested(blocks: list[Json], budget: int, shorteners: Shorteners) -> list[Json]:
    """The text blocks make one digest, and each embedded resource its own, under its URI."""
    texts = {n: text for n, block in enumerate(blocks) if (text := _text_of(block)) is not None}
    plain = [n for n in texts if blocks[n]["type"] == "text"]
    parts = {n: text for n, text in texts.items() if blocks[n]["type"] == "resource"}
    if plain:
        parts[plain[0]] = _joined([texts[n] for n in plain])
    shown = dict(enumerate(blocks))
    # The shortest go first, and leave what they do not need of the budget to the others.
    for done, n in enumerate(sorted(parts, key=lambda n: len(parts[n]))):
        share = max(budget // (len(parts) - done), _SMALLEST_BUDGET)
        budget -= min(share, len(parts[n].encode(errors="replace")) // BYTES_A_TOKEN)
        resource = blocks[n].get("resource", {})
        digest = shorteners(resource.get("uri"))(parts[n], share)
        if digest == parts[n]:
            continue
        if resource:
            digested = resource | {"text": digest, "mimeType": "text/plain"}
            shown[n] = blocks[n] | {"resource": digested}
        else:
            shown[n] = blocks[n] | {"text": digest}
            for merged in plain[1:]:
                del shown[merged]
    return [*shown.values()]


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
    if str(holder.get("uri")).startswith("ui://"):  # a view, which the host draws
        return None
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
