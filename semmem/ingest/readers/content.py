"""Telling what kind of content this is, and handing it to its reader."""

import dataclasses
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import UUID

from semmem import checks, limits
from semmem.errors import InputError
from semmem.ingest.blocks import Block, Content, Document
from semmem.ingest.readers import binary, messages
from semmem.ingest.readers.csv import looks_tabular, read_table
from semmem.ingest.readers.decode import decode, looks_binary, normalize
from semmem.ingest.readers.json import map_texts, parse_json, read_json
from semmem.ingest.readers.plain import read_plain

_HTML = re.compile(
    r"\s*(?:<\?xml[^>]{0,200}>\s*)?(?:<!--.{0,2000}?-->\s*){0,5}"
    r"<(?:!doctype\s+html|html|head|body|meta|title|article|main|section|div|p|h[1-6]|table|ul)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_MARKDOWN = re.compile(
    r"^(?:#{1,6} \S|```|\|? ?:?-{3,}:? ?\|)|\*\*\w[^*\n]{0,200}(?<=[\w.:?!)])\*\*|\]\(http",
    re.MULTILINE,
)
_STARRED_TITLE = re.compile(r"\s*\S.{0,200}\n\*{4,}\n")  # reStructuredText, which has **bold** too
_HIGHLIGHT = re.compile(r"</?(?:b|strong|em|mark)>")
# What comes between two facts, in each kind of text.
_SENTENCE_BREAK = r"[.!?]\s+|[。！？](?=.)\s*"
_TEXT_BREAK = re.compile(rf"{_SENTENCE_BREAK}|\n\s*")
_HTML_BREAK = re.compile(rf"{_SENTENCE_BREAK}|<(?:p|li|tr|br|div)\b", re.IGNORECASE)
_JSON_BREAK = re.compile(rf'{_SENTENCE_BREAK}|\\n|\{{\s*"')
_FORMATS = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".csv": "table",
    ".tsv": "table",
    ".py": "plain",
    ".rst": "plain",
    ".log": "plain",
}


def read_content(content: object, name: str, drop_echoes: Callable[[str], str]) -> Content:
    """Read text, bytes, a file or JSON-like data. `drop_echoes` removes semmem's own output."""
    if content is None:
        raise InputError("content is None; give text, bytes, a Path or a list of messages.")
    if isinstance(content, list | tuple) and any(isinstance(each, Path) for each in content):
        raise InputError("content is a list of paths; ingest them one by one.")
    suffix = ""
    if isinstance(content, Path):
        name, suffix = str(content), Path(content.name.lower().removesuffix(".gz")).suffix
        content = _file_bytes(checks.path(content))
    if isinstance(content, bytes | bytearray | memoryview):
        _check_size(len(content), name)
        data = binary.unpacked(bytes(content), name)
        _check_size(len(data), name)
        if document := binary.read_binary(data, name, suffix):
            _check_size(len(document.raw), name)
            return Content(document.raw, [document])
        content = decode(data, name)
    raw = as_text(content, name)
    _check_size(len(raw), name)
    if looks_binary(raw):
        raise InputError(f"{name} is binary, not text; pass a file as a Path or as bytes.")
    raw = checks.storable(raw)
    if not raw.strip("\ufeff").strip():
        raise InputError(f"{name} is empty; there is nothing to store.")
    if not suffix and name.lower().endswith((".csv", ".tsv")):
        suffix = ".csv"
    documents = _Reader(name, drop_echoes).documents(raw, _FORMATS.get(suffix))
    return Content(raw, documents)


def as_text(value: object, name: str = "The content") -> str:
    """Text as it is, and anything else as the JSON that a model would be shown."""
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, default=_plain_data)
    except RecursionError:
        raise InputError(f"{name} nests more than {limits.JSON_DEPTH} deep; flatten it.") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not text, bytes, a Path or JSON data: {error}.") from error


class _Reader:
    def __init__(self, name: str, drop_echoes: Callable[[str], str]) -> None:
        self._name = name
        self._drop_echoes = drop_echoes
        self._depth = 0

    def documents(self, raw: str, form: str | None) -> list[Document]:
        text = normalize(raw)
        if form == "json" or (form is None and text.lstrip()[:1] in '[{"'):
            value = self._json(text, required=form == "json")
            if isinstance(value, dict | list):
                _check_length(text, _JSON_BREAK, self._name)
            original, value = value, map_texts(value, self._drop_echoes)
            if messages.is_message_list(value):
                return [messages.read_messages(value, raw, self._inner_blocks)]
            if isinstance(value, dict | list):
                return read_json(value, raw, self._inner_blocks)
            if value != original:
                text = normalize(value)
        return [replace(self._text(self._drop_echoes(text), form), raw=raw)]

    def _json(self, text: str, *, required: bool) -> Any:
        try:
            return parse_json(text, self._name)
        except json.JSONDecodeError as error:
            if required:
                raise InputError(f"{self._name} is not valid JSON: {error}.") from error
            return None

    def _text(self, text: str, form: str | None) -> Document:
        is_html = form == "html" or (form is None and _HTML.match(text) and "\n# " not in text)
        _check_length(text, _HTML_BREAK if is_html else _TEXT_BREAK, self._name)
        if is_html:
            from semmem.ingest.readers.html import read_html

            return read_html(text, self._name)
        if form == "table" or (form is None and looks_tabular(text)):
            return read_table(text, self._name)
        if form == "markdown" or (form is None and _looks_like_markdown(text)):
            from semmem.ingest.readers.markdown import read_markdown

            return read_markdown(text)
        return Document(read_plain(text), text)

    def _inner_blocks(self, text: str) -> list[Block]:
        """Text inside JSON may be a page, or JSON again."""
        if self._depth > 3:
            return read_plain(text)
        self._depth += 1
        try:
            documents = self.documents(
                text if _HTML.match(text) else _HIGHLIGHT.sub("", text), None
            )
        finally:
            self._depth -= 1
        return [block for each in documents for block in messages.as_hearsay(each).blocks]


def _looks_like_markdown(text: str) -> bool:
    return not _STARRED_TITLE.match(text) and _MARKDOWN.search(text) is not None


def _file_bytes(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder; ingest the files in it one by one.")
        with path.open("rb") as file:
            return file.read(limits.SOURCE_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; check the path.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def _check_size(size: int, name: str) -> None:
    if size > limits.SOURCE_BYTES:
        raise InputError(f"{name} is over the limit of {limits.SOURCE_BYTES:,} bytes; split it.")


def _check_length(text: str, breaks: re.Pattern[str], name: str) -> None:
    """Refuse too many facts by a quick count, before parsing takes minutes and gigabytes."""
    most = limits.FACTS_PER_SOURCE
    if len(text) > most and next(islice(breaks.finditer(text.strip()), most - 1, None), None):
        raise InputError(f"{name} holds over {most:,} sentences, lines or records; split it.")


def _plain_data(value: Any) -> Any:
    if callable(getattr(value, "model_dump", None)):
        return value.model_dump(mode="json", exclude_none=True)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, date | Decimal | Path | UUID):
        return str(value)
    raise TypeError(f"it holds a {type(value).__name__}")
