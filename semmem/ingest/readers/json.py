"""JSON: search results become a source each, and anything else readable records."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from semmem import checks, limits
from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document, squeeze
from semmem.ingest.readers.decode import normalize
from semmem.text.times import stated_date

ReadText = Callable[[str], list[Block]]

_URL_KEYS = ("url", "link", "href", "uri", "source")
_TITLE_KEYS = ("title", "name", "headline")
_UPDATE_KEYS = ("updated", "updated_at", "last_updated", "modified", "dateModified")
_DATE_KEYS = ("date", "published_date", "publishedDate", "published_at", "published", "page_age")
_TEXT_KEYS = (
    *("content", "snippet", "text", "body", "description", "summary", "abstract"),
    *("raw_content", "markdown", "highlights", "extra_snippets", "excerpts"),
)
# A search engine's bookkeeping, which says nothing about the page. It stays in the raw text.
_BOOKKEEPING = {"score", "position", "rank", "favicon", "thumbnail", "type", "encrypted_content"}
_NAMING_KEYS = re.compile(r"(?:.*_)?(?:name|title|id|number|symbol|key)", re.IGNORECASE)
_LONG_VALUE = 160
_VISIBLE = re.compile(r"\S")


class Number(str):
    """A number as it was written: 1.10 and 1e400 must not be reworded."""


def parse_json(text: str, name: str) -> Any:
    """JSON Lines give a list. Raises `json.JSONDecodeError` for text that is neither."""
    too_deep = InputError(f"{name} nests JSON more than {limits.JSON_DEPTH} deep; flatten it.")
    try:
        values = [*_values(text)] or [json.loads(text)]
        value = values[0] if len(values) == 1 else values
    except RecursionError:
        raise too_deep from None
    checks.require_shallow(value, name)
    return value


def _values(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(
        parse_int=Number, parse_float=Number, parse_constant=Number, strict=False
    )
    end = 0
    while following := _VISIBLE.search(text, end):
        start = following.start()
        if end and not (following[0] in "{[" and "\n" in text[end:start]):
            raise json.JSONDecodeError("Extra data", text, start)
        value, end = decoder.raw_decode(text, start)
        yield value


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: map_texts(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [map_texts(inner, change) for inner in value]
    return change(value) if type(value) is str else value


def read_json(value: Any, raw: str, read_text: ReadText) -> list[Document]:
    results: list[dict[str, Any]] = []
    rest = _take_results(value, results)
    documents = [_result_document(result, read_text) for result in results]
    blocks = list(_records(rest, "", read_text))
    if not documents:
        return [Document(blocks, raw)]
    # Beside search results, short fields echo the query and its timing; prose is an answer.
    blocks = [replace(b, kind="aside") if _is_envelope(b) else b for b in blocks]
    if any(block.kind in ("prose", "line") for block in blocks):
        documents.append(Document(blocks, _dump(rest), partial=True))
    return documents


def _is_envelope(block: Block) -> bool:
    pairs = block.text.split("; ")
    echo = (
        r"(?:.*: )?(?:q|query|\w*time\w*|took|\w*_?id|type|status|engine|total\w*|count|page): .*"
    )
    return block.kind == "line" and all(re.fullmatch(echo, pair, re.IGNORECASE) for pair in pairs)


def _take_results(value: Any, results: list[dict[str, Any]], depth: int = 0) -> Any:
    """`value` without its search results, which go into `results`."""
    if depth == 0 and _url(value) and any(value.get(key) for key in _TEXT_KEYS):
        results.append(value)
        return None
    if isinstance(value, list):
        results += filter(_url, value)
        return [item for item in value if not _url(item)]
    if isinstance(value, dict) and depth < 3:
        return {key: _take_results(inner, results, depth + 1) for key, inner in value.items()}
    return value


def _url(item: Any) -> str | None:
    if not isinstance(item, dict) or not any(item.get(key) for key in (*_TEXT_KEYS, "title")):
        return None
    for key in _URL_KEYS:
        url = item.get(key)
        is_usable = isinstance(url, str) and url.strip() and len(url) <= limits.NAME_CHARACTERS
        if is_usable and (key == "url" or "://" in str(url)):
            return normalize(str(url).strip())
    return None


def _result_document(result: dict[str, Any], read_text: ReadText) -> Document:
    url = _url(result)
    title_key = next((key for key in _TITLE_KEYS if isinstance(result.get(key), str)), None)
    title = squeeze(normalize(result[title_key])) if title_key else None
    dates = {key: date for key in _DATE_KEYS if (date := stated_date(result.get(key))) is not None}
    blocks: list[Block] = []
    others = {}
    for key, value in result.items():
        texts = value if isinstance(value, list) else [value]
        if key in _TEXT_KEYS and all(isinstance(text, str) for text in texts):
            blocks += (block for text in texts for block in read_text(normalize(text)))
        elif key not in (title_key, *dates, *_BOOKKEEPING) and value != url:
            others[key] = value
    if not blocks and title:
        blocks.append(Block(title))
    blocks += _records(others, "", read_text)
    updates = (stated_date(result.get(key)) for key in _UPDATE_KEYS)
    date = next((each for each in (*updates, *dates.values()) if each is not None), None)
    return Document(blocks, _dump(result), url, title, date, True)


def _records(value: Any, path: str, read_text: ReadText) -> Iterator[Block]:
    lead = f"{path}: " if path else ""
    if _is_field(value):
        if text := _field(value):
            yield Block(lead + text, "line", "\n")
    elif isinstance(value, str):
        yield Block(path or "text", "heading", level=1)
        yield from (replace(b, level=b.level + 1) for b in read_text(normalize(value)))
        yield Block("", "heading", "", level=1)
    elif isinstance(value, list):
        for item in value:
            yield from _records(item, path, read_text)
    else:
        named = {squeeze(normalize(key)): inner for key, inner in value.items()}
        fields = {key: _field(inner) for key, inner in named.items() if _is_field(inner)}
        if line := "; ".join(f"{key}: {text}" for key, text in fields.items() if text):
            yield Block(lead + line, "line", "\n")
        # What is nested in a record is about that record, so it carries the record's name.
        owner = next((text for key, text in fields.items() if _NAMING_KEYS.fullmatch(key)), "")
        for key, inner in named.items():
            if key not in fields:
                inner_path = " ".join(filter(None, (path, owner[:60], key)))
                yield from _records(inner, inner_path[-200:], read_text)


def _is_field(value: Any) -> bool:
    if isinstance(value, list):
        short = (not isinstance(item, dict | list) and len(str(item)) < 40 for item in value)
        return all(short)
    if isinstance(value, str):
        return len(value) <= _LONG_VALUE or " " not in value
    return not isinstance(value, dict)


def _field(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_field, value))
    if isinstance(value, str):
        return squeeze(normalize(value))
    return "" if value is None else json.dumps(value)


def _dump(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_dump(k)}: {_dump(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_dump, value)) + "]"
    return value if isinstance(value, Number) else normalize(json.dumps(value, ensure_ascii=False))
