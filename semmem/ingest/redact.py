"""Redacts secrets from a reader's output, in both the clean text and the raw text.

Each may show what the other hides: only the raw text has an element's name, and only the clean text
has a cell beside its column's name. So a value that is found in either is taken out of both.
"""

import html
import json
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from semmem.ingest.blocks import Block, Content, Document
from semmem.text.cells import SEPARATOR, Cell, row_text
from semmem.text.policy import Policy, find, kind_in_field, merged, replaced
from semmem.text.secrets.values import Secret

# The value and the kind of each secret in a text, as often as it was found.
Values = list[tuple[str, str]]
_DISTINCTIVE_START = 12
_TOKEN = re.compile(r"\\[nrt]|[^\W_]+|\S")
_REST_OF_WORD = re.compile(r"\S*")


def redact(policy: Policy, content: Content) -> tuple[Content, int]:
    """Return the redacted content and the number of distinct secrets found."""
    redacted = [_redact_document(policy, document) for document in content.documents]
    documents = [document for document, _ in redacted]
    values = [value for _, found in redacted for value in found]
    if len(documents) == 1 and content.documents[0].raw == content.raw:
        return Content(documents[0].raw, documents), len(dict(values))
    raw = _redact_raw(content.raw, find(policy, content.raw), values)
    return Content(raw or "\n\n".join(each.raw for each in documents), documents), len(dict(values))


def _redact_document(policy: Policy, document: Document) -> tuple[Document, Values]:
    clean = document.clean_text()
    secrets = merged([*find(policy, clean), *_in_cells(policy, document)])
    raw = None
    if document.raw != clean:
        in_raw = find(policy, document.raw)
        missed = _missed(_values(document.raw, in_raw), _values(clean, secrets))
        spellings = {each: kind for value, kind in missed.items() for each in _as_read(value)}
        secrets = merged([*secrets, *_Finder(spellings).places(clean)])
        wanted = _values(clean, secrets)
        in_title = [each for each in set(wanted) if each[0] in (document.title or "")]
        raw = _redact_raw(document.raw, in_raw, wanted + in_title)
    values = _values(clean, secrets)
    blocks = [*_blocks(policy, document, secrets)] if secrets else document.blocks
    title = document.title
    if title:
        title = _redact_names(policy, [title], values)[title]
    safe = replace(
        document,
        blocks=_with_safe_sections(policy, blocks, values),
        source=document.source and policy.redact(document.source),
        title=title,
        warnings=tuple(map(policy.redact, document.warnings)),
    )
    return replace(safe, raw=raw or safe.clean_text()), values


def _in_cells(policy: Policy, document: Document) -> Iterator[Secret]:
    if not any(block.cells for block in document.blocks):
        return
    for offset, block in document.placed_blocks():
        for start, end, cell in _placed_cells(block, offset):
            if kind := kind_in_field(policy, cell.name, cell.value):
                yield Secret(start, end, kind)


def _blocks(policy: Policy, document: Document, secrets: list[Secret]) -> Iterator[Block]:
    """Redact each block. One secret, such as a private key, may span several blocks."""
    starts, ends = [each.start for each in secrets], [each.end for each in secrets]
    for offset, block in document.placed_blocks():
        inside = secrets[bisect_right(ends, offset) : bisect_left(starts, offset + len(block.text))]
        if not inside and not block.speaker:
            yield block
        elif (text := replaced(block.text, inside, offset)) or not block.text:
            speaker, cells = (
                block.speaker and policy.redact(block.speaker),
                _cells(block, inside, offset, text),
            )
            yield replace(block, text=text, speaker=speaker, cells=cells)


def _with_safe_sections(policy: Policy, blocks: Sequence[Block], values: Values) -> Sequence[Block]:
    safe = _redact_names(policy, [*{block.section for block in blocks if block.section}], values)
    if all(old == new for old, new in safe.items()):
        return blocks
    return [replace(block, section=safe.get(block.section or "")) for block in blocks]


def _redact_names(policy: Policy, names: list[str], values: Values) -> dict[str, str]:
    """Redact titles or sections, which may repeat a secret or its start where no rule sees it."""
    starts = _Finder({value[:_DISTINCTIVE_START]: kind for value, kind in values})
    safe = {}
    for name in names:
        repeats = (
            each._replace(end=each.end + len(_REST_OF_WORD.findall(name, each.end)[0]))
            for each in starts.places(name)
        )
        safe[name] = replaced(name, merged([*find(policy, name), *repeats]))
    return safe


def _cells(block: Block, secrets: list[Secret], offset: int, redacted: str) -> tuple[Cell, ...]:
    """The block's cells, redacted like its text. Empty if a secret spans two cells."""
    if not secrets:
        return block.cells
    cells = []
    for start, end, cell in _placed_cells(block, offset):
        inside = [each for each in secrets if start <= each.start and each.end <= end]
        cells.append(cell._replace(value=replaced(cell.value, inside, start)))
    return tuple(cells) if row_text(cells) == redacted else ()


def _placed_cells(block: Block, offset: int) -> Iterator[tuple[int, int, Cell]]:
    """Each cell, with the span of its value in the clean text."""
    for cell in block.cells:
        end = offset + len(cell.text)
        yield end - len(cell.value), end, cell
        offset = end + len(SEPARATOR)


def _redact_raw(raw: str, secrets: list[Secret], values: Values) -> str | None:
    """Redact `raw`. `None` if one of `values` cannot be located, as when markup splits it."""
    missed = _missed(values, _values(raw, secrets))
    spellings = {each: kind for value, kind in missed.items() for each in _as_written(value)}
    secrets = merged([*secrets, *_Finder(spellings).places(raw)])
    return None if _missed(values, _values(raw, secrets)) else replaced(raw, secrets)


def _values(text: str, secrets: list[Secret]) -> Values:
    return [(text[each.start : each.end], each.kind) for each in secrets]


def _missed(wanted: Values, found: Values) -> dict[str, str]:
    """The kind of each value that is in `wanted` more often than in `found`."""
    lacking = Counter(_letters(value) for value, _ in wanted)
    lacking.subtract(_letters(value) for value, _ in found)
    return {value: kind for value, kind in wanted if lacking[_letters(value)] > 0}


def _letters(value: str) -> str:
    """What a value's spellings have in common."""
    return re.sub(r"\\[nr]|\\u[\da-fA-F]{4}|&#?\w+;|[^A-Za-z\d]", "", value) or value


def _as_written(value: str) -> set[str]:
    escaped = html.escape(value), html.escape(value, quote=False), json.dumps(value)[1:-1]
    return {value, *escaped}


def _as_read(value: str) -> set[str]:
    return {value, html.unescape(value), re.sub(r"\\(\W)", r"\1", value)}


class _Finder:
    """Finds any number of known values in one pass over a text."""

    def __init__(self, kinds: Mapping[str, str]) -> None:
        self._kinds = {value.strip(): kind for value, kind in kinds.items()}
        self._lengths = defaultdict[str, set[int]](set)
        for value in self._kinds:
            if first := _TOKEN.match(value):
                self._lengths[first[0][:_DISTINCTIVE_START]].add(len(value))

    def places(self, text: str) -> Iterator[Secret]:
        for token in _TOKEN.finditer(text) if self._kinds else ():
            for length in self._lengths.get(token[0][:_DISTINCTIVE_START], ()):
                start, end = token.start(), token.start() + length
                is_whole = length >= _DISTINCTIVE_START or not text[end : end + 1].isalnum()
                if is_whole and end <= len(text) and (kind := self._kinds.get(text[start:end])):
                    yield Secret(start, end, kind)
