"""Finding the format of some content, checking its size, and handing it to its reader."""

import dataclasses
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

from semmem import checks, limits
from semmem.errors import InputError
from semmem.ingest.blocks import Block, Content, Document, unplaced
from semmem.ingest.readers import BINARY, FORMATS, binary, messages, reader
from semmem.ingest.readers.decode import decode, looks_binary, plain_lines, printed_lines
from semmem.ingest.readers.json import map_texts, parse_json
from semmem.ingest.readers.search_results import framed_results, read_json
from semmem.ingest.readers.sniff import HTML, Giver, opens_as_output, sniff
from semmem.text.templates import coarse_template

_HIGHLIGHT = re.compile(r"</?(?:b|strong|em|mark)>")
# Fact boundaries in each format, used to estimate the number of facts before parsing.
_SENTENCE_BREAK = r"[.!?]\s+|[。！？](?=.)\s*"
_TEXT_BREAK = re.compile(rf"{_SENTENCE_BREAK}|\n\s*")
_HTML_BREAK = re.compile(rf"{_SENTENCE_BREAK}|<(?:p|li|tr|br|div)\b", re.IGNORECASE)
_JSON_BREAK = re.compile(rf'{_SENTENCE_BREAK}|\\n|\{{\s*"')


def read_content(
    content: object, name: str, without_own_output: Callable[[str], str], giver: Giver = "person"
) -> Content:
    """Read text, bytes, a file or JSON-like data."""
    if content is None:
        raise InputError("content is None; give text, bytes, a Path or a list of messages.")
    if isinstance(content, list | tuple) and any(isinstance(each, Path) for each in content):
        raise InputError("content is a list of paths; ingest them one by one.")
    is_file = isinstance(content, Path)
    if isinstance(content, Path):
        name, content = str(content), _file_bytes(checks.path(content))
    form = None if giver == "command" else _format_by_name(name)
    if isinstance(content, bytes | bytearray | memoryview):
        checks.source_size(len(content), name)
        data = binary.unpacked(bytes(content), name)
        checks.source_size(len(data), name)
        if data and (
            found := binary.format_of(data, name, form if is_file or form == "mail" else None)
        ):
            document = reader(found)(data, name)
            checks.source_size(len(document.raw), name)
            return Content(document.raw, [document])
        content = decode(data, name) if data else ""
    elif not isinstance(content, str):
        form = None
    raw = as_text(content, name)
    checks.source_size(len(raw), name)
    if looks_binary(raw):
        raise InputError(f"{name} is binary, not text; pass a file as a Path or as bytes.")
    raw = checks.storable(raw)
    if not raw.strip("\ufeff").strip():
        raise InputError(f"{name} is empty; there is nothing to store.")
    # Ignore the suffix if it misleads: a URL or tool may return a file as HTML, JSON or a log.
    if form in (*BINARY, "plain") or (not is_file and _is_wrapped(raw, form)):
        form = None
    if giver == "model":
        form = FORMATS[".md"]
    return Content(raw, _Reader(name, without_own_output).documents(raw, form, giver))


def as_text(value: object, name: str = "The content") -> str:
    """Return a string unchanged, and anything else as the JSON that a model would be shown."""
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, default=_plain_data)
    except RecursionError:
        raise InputError(f"{name} nests more than {limits.JSON_DEPTH} deep; flatten it.") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not text, bytes, a Path or JSON data: {error}.") from error


def _format_by_name(name: str) -> str | None:
    file = re.split(r"[/\\]", re.sub(r"(://[^?#]*).*", r"\1", name))[-1].lower().removesuffix(".gz")
    is_host = re.fullmatch(r"\w+://[^/]*", name)
    if is_host or (" " in file and "(" in file):
        return None
    if file in ("makefile", "dockerfile"):
        return "code"
    return FORMATS.get(PurePath(file).suffix)


def _is_wrapped(text: str, form: str | None) -> bool:
    is_page = re.match(r"\s*<(?:!doctype\s+)?html", text[:1000], re.IGNORECASE)
    is_json = form in ("json", "notebook") or re.match(r'\s*\[?\s*{\s*"', text[:1000])
    is_output = form != "lines" and opens_as_output(plain_lines(text[:5000]))
    return bool(is_page or is_json or is_output)


def _ends_lines_with_returns(text: str, giver: Giver) -> bool:
    """Whether text with no line feed is saved so, and is not one line that is redrawn."""
    if "\n" in text:
        return False
    wordings = set(map(coarse_template, plain_lines(text[:20_000]).split("\n")[:-1])) - {""}
    return giver == "person" or len(wordings) > 2


class _Reader:
    def __init__(self, name: str, without_own_output: Callable[[str], str]) -> None:
        self._name = name
        self._without_own_output = without_own_output
        self._depth = 0

    def documents(self, raw: str, form: str | None, giver: Giver) -> list[Document]:
        given, text = raw, plain_lines(raw)
        if form == "json" or (form is None and text.lstrip()[:1] in '[{"'):
            original = self._json(text, required=form == "json")
            value = map_texts(original, self._without_own_output)
            if isinstance(value, dict) and "nbformat" in value and "cells" in value:
                form = "notebook"
            elif isinstance(value, dict | list):
                _check_length(text, _JSON_BREAK, self._name)
                return self._data(value, raw, giver)
            elif value != original:
                given, text, form = value, plain_lines(value), None
            else:
                form = None
        text, suffix = self._without_own_output(text), ""
        if not form and giver == "tool" and not self._depth and (blocks := framed_results(text)):
            _check_length(text, _JSON_BREAK, self._name)
            return self._data(blocks, raw, giver)
        if not form:
            text = text if giver == "command" else messages.without_thinking(text)
            suffix = sniff(text, giver)
            form = FORMATS[suffix]
        if form == "lines" and "\r" in given and not _ends_lines_with_returns(given, giver):
            text = self._without_own_output(printed_lines(given))
        if form != "lines":
            _check_length(text, _HTML_BREAK if form == "html" else _TEXT_BREAK, self._name)
        name = self._name + suffix if form == "code" else self._name
        document = reader(form)(text, name)
        return [replace(document, raw=raw)]

    def _data(self, value: Any, raw: str, giver: Giver) -> list[Document]:
        written = partial(self._inner_blocks, "person")
        if chat := messages.read_messages(value, raw, written):
            return [chat]
        if giver != "person":
            documents = read_json(value, raw, partial(self._inner_blocks, "tool"))
            # Search results, which name their own sources, quote what people wrote.
            if not any(each.source for each in documents):
                return documents
        return read_json(value, raw, written)

    def _json(self, text: str, *, required: bool) -> Any:
        try:
            return parse_json(text, self._name)
        except json.JSONDecodeError as error:
            if required:
                raise InputError(f"{self._name} is not valid JSON: {error}.") from error
            return None

    def _inner_blocks(self, giver: Giver, text: str) -> list[Block]:
        """Read a string found inside JSON, which may itself be HTML, a log, code or more JSON."""
        self._depth += 1
        try:
            if "\n" not in text.strip():  # a title or a snippet, more often than output
                giver = "person"
            if giver == "person" and not HTML.match(text):
                text = _HIGHLIGHT.sub("", text)
            documents = self.documents(text, "plain" if self._depth > 4 else None, giver)
        finally:
            self._depth -= 1
        blocks = (block for each in documents for block in messages.as_hearsay(each).blocks)
        found = unplaced(block for block in blocks if block.text or block.type == "heading")
        return [replace(found[0], gap="\n\n"), *found[1:]] if found else []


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
