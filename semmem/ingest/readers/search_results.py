"""JSON as tools return it. Each search result is a source of its own, however it is wrapped."""

import json
import re
from typing import Any

from semmem import limits
from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document, squeeze
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.json import ReadText, dump_json, parse_json, records
from semmem.text.times import stated_date

_URL_KEYS = ("url", "link", "href", "uri", "source")
_TITLE_KEYS = ("title", "name", "headline")
_UPDATE_KEYS = ("updated", "updated_at", "last_updated", "modified", "dateModified")
_DATE_KEYS = ("date", "published_date", "publishedDate", "published_at", "published", "page_age")
_TEXT_KEYS = (
    *("content", "snippet", "text", "body", "description", "summary", "abstract"),
    *("raw_content", "markdown", "highlights", "extra_snippets", "excerpts"),
)
# The key that a model provider's built-in web search returns instead of the page's text.
_SEALED_TEXT = "encrypted_content"
# Keys under which a search API echoes the query. If stored, the query would be its own top hit.
_ECHOED_KEYS = ("q", "query")
_CONTENT_BLOCKS = ("text", "image", "audio", "resource")
_RESULT_KEYS = {
    *("content", "isError", "structuredContent", "resultType", "_meta"),
    *("is_error", "structured_content", "result_type", "meta"),
}
_BLOCK_KEYS = {
    *("type", "text", "data", "resource", "annotations"),
    *("mimeType", "_meta", "mime_type", "meta"),
}
# JSON between a few words, such as "Found 3 results:", or in a fence.
_FRAMED = re.compile(r"\s*+((?:[^\n]{0,200}?\n){0,4}?[^\n\[{]{0,100}?)(?=\[\s*[\[{]|\{\s*\")")
_LONGEST_FRAME = 400
_FENCE = re.compile(r"```\w*")
# Stands for a text or a list that held nothing but search results.
_EMPTIED = object()


def read_json(value: Any, raw: str, read_text: ReadText) -> list[Document]:
    results: list[dict[str, Any]] = []
    rest = _take_results(value, results)
    if not results:
        return [Document(_blocks(value, _is_mcp_result(value), read_text), raw)]
    # An MCP result may have them twice, as text and as structured content.
    distinct = {dump_json(result): result for result in results}
    documents = [_result_document(result, read_text) for result in distinct.values()]
    if blocks := _blocks(_without_echo(rest), _is_mcp_result(value), read_text):
        documents.append(Document(blocks, dump_json(rest), partial=True))
    return documents


def framed_results(text: str) -> list[dict[str, str]] | None:
    """`text` as an MCP text block, if it is search results in JSON with a few words around them."""
    results: list[dict[str, Any]] = []
    _take_from_text(text, results)
    return [{"type": "text", "text": text}] if results else None


def _blocks(value: Any, is_mcp_result: bool, read_text: ReadText) -> list[Block]:
    if is_mcp_result:
        return [block for text in _mcp_texts(value) for block in read_text(text)]
    return [*records(value, "", read_text)]


def _is_mcp_result(value: Any) -> bool:
    """Whether it is a tool's result in MCP's form, or only that result's content blocks."""
    is_whole = isinstance(value, dict) and value.keys() <= _RESULT_KEYS
    parts = value.get("content") if is_whole else value
    return isinstance(parts, list) and bool(parts) and all(map(_is_content_block, parts))


def _mcp_texts(value: Any) -> list[str]:
    """Each text of an MCP result, and its structured content if that says more. Skips images."""
    result = value if isinstance(value, dict) else {"content": value}
    texts = ['{"isError": true}'] if result.get("isError") or result.get("is_error") else []
    for part in result.get("content", []):
        if isinstance(part.get("text"), str):
            texts.append(part["text"])
        elif "resource" in part:
            texts.append(dump_json(part["resource"]))
    if data := result.get("structuredContent") or result.get("structured_content"):
        inner = data["result"] if isinstance(data, dict) and data.keys() == {"result"} else data
        spellings = (dump_json(data), inner if isinstance(inner, str) else dump_json(inner))
        said = {"".join(text.split()) for text in texts}
        if said.isdisjoint("".join(each.split()) for each in spellings):
            texts.append(dump_json(data))
    return texts


def _is_content_block(part: Any) -> bool:
    has_its_keys = isinstance(part, dict) and part.keys() <= _BLOCK_KEYS
    return has_its_keys and part.get("type") in _CONTENT_BLOCKS


def _without_echo(value: Any) -> Any:
    """Remove the echoed query and the emptied result lists from a search response."""
    if not isinstance(value, dict):
        return value or {}
    kept = {key: _without_echo(v) if isinstance(v, dict) else v for key, v in value.items()}
    return {key: v for key, v in kept.items() if key not in _ECHOED_KEYS and v not in ([], {})}


def _take_results(value: Any, results: list[dict[str, Any]], depth: int = 0) -> Any:
    """`value` without its search results, which go into `results`."""
    if depth == 0 and _url(value) and any(value.get(key) for key in _TEXT_KEYS):
        results.append(value)
        return None
    if isinstance(value, list):
        results += filter(_url, value)
        rest = (_take_from_item(item, results) for item in value if not _url(item))
        return [item for item in rest if item is not _EMPTIED]
    if isinstance(value, dict) and depth < 3:
        kept = {key: _take_results(inner, results, depth + 1) for key, inner in value.items()}
        return {key: inner for key, inner in kept.items() if inner is not _EMPTIED}
    return _take_from_text(value, results) if type(value) is str else value


def _take_from_item(item: Any, results: list[dict[str, Any]]) -> Any:
    """Look inside a content block or a list of results. Any other record keeps what it holds."""
    if isinstance(item, list) and item and all(map(_url, item)):
        results += item
        return _EMPTIED
    if not _is_content_block(item):
        return item
    resource = item.get("resource")
    if isinstance(resource, dict) and isinstance(resource.get("text"), str):
        if (text := _take_from_text(resource["text"], results)) is not resource["text"]:
            return text if text is _EMPTIED else {"type": "text", "text": text}
        if _url(resource):
            results.append(resource)
            return _EMPTIED
    if not isinstance(item.get("text"), str):
        return item
    text = _take_from_text(item["text"], results)
    return text if text is _EMPTIED else item | {"text": text}


def _take_from_text(text: str, results: list[dict[str, Any]]) -> Any:
    """`text` without the search results that it holds as JSON."""
    opening = _FRAMED.match(text) if "http" in text or '"url"' in text else None
    if not opening:
        return text
    end = max(text.rfind("]"), text.rfind("}")) + 1
    try:
        value = parse_json(text[opening.end() : end], "The text")
    except (json.JSONDecodeError, InputError):
        return text  # it only looks like JSON, and is read as text
    count = len(results)
    rest = _take_results(value, results) if len(text) - end <= _LONGEST_FRAME else None
    if len(results) == count:
        return text
    rest, frame = _without_echo(rest), _FENCE.sub("", f"{opening[1]}\n{text[end:]}").strip()
    return "\n\n".join(filter(None, (frame, rest and dump_json(rest)))) or _EMPTIED


def _url(item: Any) -> str | None:
    if not isinstance(item, dict) or not any(map(item.get, (*_TEXT_KEYS, _SEALED_TEXT))):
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
            blocks += (block for text in texts for block in read_text(text))
        elif key not in (title_key, *dates, _SEALED_TEXT) and value != url:
            others[key] = value
    if not blocks and title:
        blocks.append(Block(title))
    blocks += records(others, "", read_text)
    updates = (stated_date(result.get(key)) for key in _UPDATE_KEYS)
    date = next((each for each in (*updates, *dates.values()) if each is not None), None)
    return Document(blocks, dump_json(result), url, title, date, True)
