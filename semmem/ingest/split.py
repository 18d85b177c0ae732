"""Cutting a document's blocks into facts, verbatim. How a block is cut depends on its type."""

import re
import textwrap
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from semmem import limits
from semmem.errors import InputError
from semmem.ingest.blocks import DEFAULT_IMPORTANCE, Block, Document
from semmem.ingest.captions import with_captions
from semmem.records import FactType, Kind, Origin
from semmem.text.cells import SEPARATOR, Cell, Extent, identifying, layout_of, row_text
from semmem.text.kinds import Role, stated_kind
from semmem.text.names import subject_of, words
from semmem.text.pronouns import opens_with_pronoun
from semmem.text.sentences import bounded_spans, sentence_spans
from semmem.text.templates import LineLayout, grouped, template, templates

_LONGEST_HEADING = 150
_LONGEST_PART_TITLE = 50
_FURTHEST_ANTECEDENT = 6
# A "name: value" line, such as "Dose: 5 mg". Its subject is the short line above it.
_FIELD = re.compile(r"(?:[-*•] )?[^:.]{1,30}: .{1,60}(?<![.!?])")
_LONGEST_OWNER = 60
# In characters: the longest text kept whole, and the size of the parts that longer text is cut to.
_LONGEST_VERBATIM = 1_200
_LONGEST_PART = 600
_FEW_TEMPLATES = 280
# The end of a document closes every section, as a heading above all others would.
_END = Block("", "heading", level=-1)


@dataclass(slots=True)
class Statement:
    """A fact before it is stored. `start` and `end` are offsets in the clean text."""

    text: str
    start: int
    end: int
    origin: Origin = "source"
    type: FactType = "prose"
    block: int = 0
    heading: str | None = None
    page: int | None = None
    line: int | None = None
    speaker: str | None = None
    role: Role | None = None
    turn: int | None = None
    kind: Kind = "fact"
    importance: float = DEFAULT_IMPORTANCE
    layout: str | None = None
    quote: str | None = None
    block_size: int = 1
    antecedent: int = 0
    key: str | None = None
    names: tuple[str, ...] = ()
    twin: int = 0


def split(document: Document, name: str) -> list[Statement]:
    if document.note:
        return [Statement(document.raw, 0, len(document.raw), "note", **document.note._asdict())]
    statements: list[Statement] = []
    subject, first = subject_of(document.title), 0
    tables: list[list[tuple[int, int]]] = []
    for offset, block, heading in _under_headings(document):
        if block.opens_table:
            tables.append([])
        fact_type = "prose" if block.type in ("heading", "aside") else block.type
        first = first if block.continues else len(statements)
        for part in _CUTTERS[fact_type](block):
            text, turned = block.text[part.start : part.end], bisect_right(block.breaks, part.start)
            statement = Statement(  # by position, which is far quicker than by keyword
                text,
                offset + part.start,
                offset + part.end,
                document.origin,
                fact_type,
                first,
                " > ".join(filter(None, (heading, block.section, part.owner))) or None,
                block.page and block.page + turned,
                block.line and block.line + turned + part.lines_before,
                block.speaker,
                block.role,
                block.turn,
                stated_kind(text, block.role) if fact_type == "prose" else "fact",
                block.importance,
                part.layout,
            )
            if fact_type == "prose":
                statement.antecedent = _antecedent(statement, statements, subject)
            elif fact_type == "row" and tables and block.cells:
                tables[-1].append((len(statements), 0 if part.owner else block.subheadings))
            statements.append(statement)
        if len(statements) > limits.FACTS_PER_SOURCE:
            raise InputError(f"{name} holds over {limits.FACTS_PER_SOURCE:,} sentences; split it.")
    sizes = Counter(statement.block for statement in statements)
    for statement in statements:
        statement.block_size = sizes[statement.block]
    for table in filter(None, tables):
        _mark_extent(statements, table)
    _share_vectors(statements)
    _share_vectors_of_records(statements)
    return statements


class _Part(NamedTuple):
    start: int
    end: int
    layout: str | None = None
    lines_before: int = 0
    # The id or name of a split row, added to the heading of each part after the first.
    owner: str = ""


def _sentences(block: Block) -> Iterator[_Part]:
    return (_Part(*span) for span in sentence_spans(block.text))


def _verbatim(block: Block) -> Iterator[_Part]:
    """Keep the block whole or, if too long, split it at line breaks (mid-line if necessary)."""
    text, start, lines_before = block.text, 0, 0
    if 0 < len(text) <= _LONGEST_VERBATIM:
        yield _Part(0, len(text))
        return
    while start < len(text):
        end = len(text)
        if end - start > _LONGEST_VERBATIM:
            breaks = (text.rfind(mark, start + 1, start + _LONGEST_PART) for mark in "\n ,")
            end = next((at for at in breaks if at > start), start + _LONGEST_PART)
        is_cut = start > 0 and text[start - 1] != "\n", end < len(text) and text[end] != "\n"
        yield _Part(start, end, LineLayout(*is_cut).encode(), lines_before)
        following = end
        while text[following : following + 1] == "\n":
            following += 1
        start, lines_before = following, lines_before + text.count("\n", start, following)


def _cells(block: Block) -> Iterator[_Part]:
    """Keep the row whole or, if too long, split it between cells (mid-cell if necessary)."""
    if not block.cells:
        yield from (_Part(*span) for span in bounded_spans(block.text, 0, len(block.text)))
        return
    groups: list[list[Cell]] = [[]]
    size = 0
    for cell in block.cells:
        if groups[-1] and size + len(cell.text) > _LONGEST_PART:
            groups.append([])
            size = 0
        groups[-1].append(cell)
        size += len(cell.text) + len(SEPARATOR)
    name = (
        " ".join(cell.value[:60] for cell in identifying(block.cells) or block.cells[:1])
        if len(block.text) > _LONGEST_PART
        else ""
    )
    start = 0
    for cells in groups:
        end = start + len(row_text(cells))
        if end - start <= _LONGEST_VERBATIM:
            yield _Part(start, end, layout_of(cells), owner=name if start else "")
        else:
            yield from (_Part(*span, owner=name) for span in bounded_spans(block.text, start, end))
        start = end + len(SEPARATOR)


_CUTTERS = {
    "prose": _sentences,
    "code": _verbatim,
    "line": _verbatim,
    "row": _cells,
    "record": _cells,
}


def _mark_extent(statements: list[Statement], table: list[tuple[int, int]]) -> None:
    """`table` has the position of each of its facts, and the number of subheadings above it."""
    rows = len({statements[at].block for at, _ in table})
    for at, subheadings in table:
        if layout := statements[at].layout:
            extent = Extent(table[0][0], table[-1][0], rows, subheadings)
            statements[at].layout = extent.added_to(layout)


def _share_vectors(statements: list[Statement]) -> None:
    """Link each log line to the first one with the same template. Only that one is embedded."""
    positions = [at for at, each in enumerate(statements) if each.type == "line"]
    exact = templates([statements[at].text for at in positions])
    keys = grouped(exact, max(_FEW_TEMPLATES, len(positions) // 8))
    counts, firsts = Counter(exact), dict[str, int]()
    for at, key, own in zip(positions, keys, exact, strict=True):
        line = statements[at]
        line.twin = at - firsts.setdefault(key, at)
        if counts[own] > 2 and line.block_size == 1 and len(own) > 20:
            line.layout = _with_count(line.layout, counts[own])


@lru_cache(maxsize=1024)
def _with_count(layout: str | None, alike: int) -> str | None:
    return LineLayout.decode(layout)._replace(alike=alike).encode()


def _share_vectors_of_records(statements: list[Statement]) -> None:
    """In a long list, link each record to the first that differs only in numbers and ids.

    An embedder hardly tells those apart, while keywords do.
    """
    records = [(at, each) for at, each in enumerate(statements) if each.type in ("row", "record")]
    if len(records) <= _FEW_TEMPLATES:
        return
    firsts: dict[tuple[str, ...], int] = {}
    for at, record in records:
        # Cell by cell, since a template is made from the start of a text alone.
        key = tuple(map(template, (record.heading or "", *record.text.split(SEPARATOR))))
        record.twin = at - firsts.setdefault(key, at)


def _under_headings(document: Document) -> Iterator[tuple[int, Block, str | None]]:
    """The blocks that state facts, each with the headings above it."""
    captioned = replace(document, blocks=with_captions(document.blocks))
    placed = (each for each in captioned.placed_blocks() if each[1].type != "aside")
    above: list[Block] = []
    for (offset, block), (_, following) in pairwise(chain(placed, [(0, _END)])):
        if block.type == "heading":
            above = [outer for outer in above if outer.level < block.level]
            heads_nothing = following.type == "heading" and following.level <= block.level
            # A heading with nothing under it is stored as a fact, or it could never be found.
            if not heads_nothing and len(block.text) <= _LONGEST_HEADING:
                above.append(block)
                continue
        yield offset, block, _path(above, document.title, block.page) if above else None


def _path(above: list[Block], title: str | None, page: int | None) -> str | None:
    path = [outer.text for outer in above if outer.text not in ("", title)]
    if path[1:] and page:  # a part's title stands over many pages, and in every place
        path[0] = textwrap.shorten(path[0], _LONGEST_PART_TITLE, placeholder="…")
    return " > ".join(path[-3:]) or None


def _antecedent(statement: Statement, earlier: list[Statement], subject: str | None) -> int:
    """The distance back to the sentence that names this statement's subject, or 0 for none."""
    is_field = _FIELD.fullmatch(statement.text) and not statement.speaker
    if not is_field and not opens_with_pronoun(statement.text):
        return 0
    for distance, other in enumerate(reversed(earlier[-_FURTHEST_ANTECEDENT:]), 1):
        if (
            other.type != "prose"
            or other.heading != statement.heading
            or (other.speaker and other.block != statement.block)
        ):
            break
        if is_field and not _FIELD.fullmatch(other.text):
            return distance if len(other.text) <= _LONGEST_OWNER else 0
        if not is_field and not opens_with_pronoun(other.text):
            opening = [word for word in words(other.text[:80]) if word != "the"][:1]
            # No antecedent is needed if the subject is in the title, which the label shows.
            return 0 if subject and opening == subject.split()[:1] else distance
    return 0
