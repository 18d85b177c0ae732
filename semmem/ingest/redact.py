"""Redacts secrets from a reader's output, in both the clean text and the raw text."""

import html
import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from semmem.ingest.blocks import Block, Content, Document
from semmem.text.cells import SEPARATOR, Cell, row_text
from semmem.text.policy import Policy, Secret, find, merged, replaced

# Maps each secret's value to its kind.
Values = Mapping[str, str]
_TELLING_START = 12


def redact(policy: Policy, content: Content) -> tuple[Content, int]:
    """Return the redacted content and the number of distinct secrets found."""
    redacted = [_redact_document(policy, document) for document in content.documents]
    documents = [document for document, _ in redacted]
    values = {value: kind for _, found in redacted for value, kind in found.items()}
    if len(documents) == 1 and content.documents[0].raw == content.raw:
        return Content(documents[0].raw, documents), len(values)
    raw = _redact_raw(policy, content.raw, values) or "\n\n".join(each.raw for each in documents)
    return Content(raw, documents), len(values)


def _redact_document(policy: Policy, document: Document) -> tuple[Document, Values]:
    clean = document.clean_text()
    secrets = find(policy, clean)
    values = {clean[each.start : each.end]: each.kind for each in secrets}
    blocks = [*_blocks(policy, document, secrets)] if secrets else document.blocks
    safe = replace(
        document,
        blocks=_with_safe_sections(policy, blocks, values),
        source=document.source and policy.redact(document.source),
        title=document.title and policy.redact(document.title),
        warnings=tuple(map(policy.redact, document.warnings)),
    )
    raw = None if document.raw == clean else _redact_raw(policy, document.raw, values)
    return replace(safe, raw=raw or safe.clean_text()), values


def _blocks(policy: Policy, document: Document, secrets: list[Secret]) -> Iterator[Block]:
    """Redact each block. One secret, such as a private key, may span several blocks."""
    starts, ends = [each.start for each in secrets], [each.end for each in secrets]
    for offset, block in document.placed_blocks():
        inside = secrets[bisect_right(ends, offset) : bisect_left(starts, offset + len(block.text))]
        text = replaced(block.text, inside, offset)
        if text or not block.text:
            speaker, cells = (
                block.speaker and policy.redact(block.speaker),
                _cells(block, inside, offset, text),
            )
            yield replace(block, text=text, speaker=speaker, cells=cells)


def _with_safe_sections(policy: Policy, blocks: Sequence[Block], values: Values) -> Sequence[Block]:
    """Redact section names, which may repeat a secret or its prefix in a form no rule matches."""
    safe = {section: policy.redact(section) for section in {b.section for b in blocks} if section}
    for value, kind in values.items():
        pattern = re.compile(re.escape(value[:_TELLING_START]) + r"\S*")
        safe = {old: pattern.sub(Secret(0, 0, kind).placeholder, new) for old, new in safe.items()}
    if all(old == new for old, new in safe.items()):
        return blocks
    return [replace(block, section=safe.get(block.section or "")) for block in blocks]


def _cells(block: Block, secrets: list[Secret], offset: int, redacted: str) -> tuple[Cell, ...]:
    """The block's cells, redacted like its text. Empty if a secret spans two cells."""
    cells = []
    for cell in block.cells if secrets else ():
        start, end = offset + len(cell.text) - len(cell.value), offset + len(cell.text)
        inside = [each for each in secrets if start <= each.start and each.end <= end]
        cells.append(cell._replace(value=replaced(cell.value, inside, start)))
        offset = end + len(SEPARATOR)
    return block.cells if not secrets else tuple(cells) if row_text(cells) == redacted else ()


def _redact_raw(policy: Policy, raw: str, values: Values) -> str | None:
    """Redact `raw`. `None` if one of `values` cannot be located, as when markup splits it."""
    secrets = find(policy, raw)
    covered = {_letters(raw[each.start : each.end]) for each in secrets}
    for value, kind in values.items():
        if _letters(value) not in covered:
            spellings = {value, html.escape(value), json.dumps(value)[1:-1]}
            places = [m.span() for each in spellings for m in re.finditer(re.escape(each), raw)]
            if not places:
                return None
            secrets += (Secret(*place, kind) for place in places)
    return replaced(raw, merged(secrets))


def _letters(text: str) -> str:
    return re.sub(r"\\[nr]|\W", "", text)
