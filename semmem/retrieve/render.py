"""Chosen facts as cited text: each source's label once, and its facts in their own order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from semmem.records import Page
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text import markup
from semmem.text.templates import LineLayout
from semmem.text.times import iso_day

# A table's column names, by their positions.
Header = dict[int, str]


class Passage(NamedTuple):
    row: Occurrence
    capture: Capture
    # When the fact stopped being true, if it has.
    outdated: int | None = None
    # What other sources say instead.
    rivals: Sequence[Passage] = ()

    def cut(self, start: int, end: int) -> Passage:
        """Only this much of its text, with a mark on each side where some is left out."""
        row, text = self.row, self.row.text[start:end]
        before, after = start > 0, end < len(row.text)
        if row.is_verbatim:
            whole = LineLayout.decode(row.layout)
            cuts = whole.starts_mid_line or before, whole.ends_mid_line or after
            line = row.line and row.line + row.text.count("\n", 0, start)
            layout = LineLayout(*cuts, whole.alike).encode()
            span = row.span_start + start, row.span_start + start + len(text)
            row = row._replace(text=text, layout=layout, line=line)
            row = row._replace(span_start=span[0], span_end=span[1])
        elif before or after:
            marked = markup.GAP_LINE * before + text + markup.GAP_LINE * after
            row = row._replace(text=marked, layout=None)
        return self._replace(row=row)


def render(passages: Sequence[Passage]) -> str:
    """Render passages as cited text, with sources in the order of their first passage."""
    by_source: dict[int, list[Passage]] = {}
    for passage in passages:
        by_source.setdefault(passage.capture.label_number, []).append(passage)
    return "\n".join(line for group in by_source.values() for line in _source_lines(group))


def render_page(page: Page) -> str:
    lines = [page.text]
    if page.label:  # topics and picked rows have no label: their text already has citations
        lines = [markup.label_line(page.label, page.source, page.title), *_page_lines(page)]
    if page.matches is not None:
        rest = f"; continues at offset {page.next_offset}" * (page.next_offset is not None)
        lines.append(markup.notice(f"{page.matches} row(s) match{rest}"))
    elif page.next_offset is not None:
        lines.append(markup.notice(f"continues at offset {page.next_offset}"))
    return "\n".join(filter(None, lines))


def _page_lines(page: Page) -> Iterator[str]:
    if not page.verbatim:
        lines = filter(str.strip, page.text.splitlines())
        yield from (markup.PREFIXES[page.origin] + markup.inert(line) for line in lines)
        return
    text = page.text.removesuffix("\n")
    if page.line:
        yield markup.PLACE + _line_numbers([(page.line, page.line + text.count("\n"))])
    yield from markup.fenced([text])


def line_of(passage: Passage, index: int) -> Passage:
    """One line of a piece of code, as a passage of its own."""
    row = passage.row
    *before, text = row.text.split("\n")[: index + 1]
    start = row.span_start + sum(len(line) + 1 for line in before)
    whole, end = LineLayout.decode(row.layout), start + len(text)
    cuts = whole.starts_mid_line and not before, whole.ends_mid_line and end == row.span_end
    placed = row._replace(span_start=start, span_end=end, line=row.line and row.line + index)
    return passage._replace(row=placed._replace(text=text, layout=LineLayout(*cuts).encode()))


def label_of(capture: Capture) -> str:
    return markup.label_line(
        capture.label, capture.source, capture.title, _day(capture), capture.folders
    )


def place_of(row: Occurrence) -> str:
    return ", ".join(filter(None, (row.heading, f"p. {row.page}" if row.page else None)))


def words_of(passage: Passage) -> str:
    row = passage.row
    text = (
        markup.one_line(row.text)
        if row.type == "prose"
        else " ".join(markup.inert(row.text).splitlines())
    )
    if passage.outdated is not None:
        return f"{text} (outdated as of {iso_day(passage.outdated)})"
    if passage.rivals:
        labels = dict.fromkeys(rival.capture.label for rival in passage.rivals)
        return f"{text} (disagrees with {', '.join(labels)})"
    return text


def _source_lines(group: list[Passage]) -> Iterator[str]:
    group.sort(key=lambda p: (p.capture.valid_from, p.capture.id, p.row.span_start, p.row.id))
    days = {_day(passage.capture) for passage in group}
    titles = {passage.capture.title for passage in group}
    day = next(iter(days)) if len(days) == 1 else None
    title = next(iter(titles)) if len(titles) == 1 else None
    first = group[0].capture
    yield markup.label_line(first.label, first.source, title, day, first.folders)
    place, last, header = "", None, Header()
    for run in _runs(group):
        row, capture, outdated = run[0].row, run[0].capture, run[0].outdated
        own_title = None if title else capture.title and markup.shorten(capture.title, 120)
        parts = [own_title, None if day else _day(capture), place_of(row)]
        is_block = row.is_verbatim or (_is_tabular(run[0]) and (len(run) > 1 or _fits(header, row)))
        if is_block:
            parts += [row.speaker, _line_numbers(_ranges(run)) if row.is_verbatim else None]
            parts.append(None if outdated is None else f"outdated as of {iso_day(outdated)}")
        if (here := ", ".join(filter(None, parts))) != place:
            yield markup.PLACE + (markup.one_line(here) or "elsewhere")
        elif last and "prose" not in (last.type, row.type) and last.id + 1 != row.id:
            yield markup.GAP_LINE
        if row.is_verbatim:
            yield from markup.fenced([*_verbatim_lines([each.row for each in run])])
        elif is_block:
            yield from _table_lines([each.row for each in run], header)
        else:
            yield _paragraph(run)
        if not is_block or row.is_verbatim:
            header.clear()
        place, last = here, run[-1].row


def _runs(group: Sequence[Passage]) -> Iterator[list[Passage]]:
    """Passages that share a paragraph, a fence or a table."""
    run: list[Passage] = []
    columns = Header()
    for passage in group:
        if run and not _continues(run[-1], passage, columns):
            yield run
            run, columns = [], Header()
        run.append(passage)
        columns |= {cell.column: cell.name for cell in passage.row.cells()}
    yield run


def _continues(last: Passage, passage: Passage, columns: Header) -> bool:
    a, b = last.row, passage.row
    if last.capture.id != passage.capture.id or b.origin == "model":
        return False
    if (a.type, a.origin) != (b.type, b.origin):
        return False
    if b.type == "prose" or not (b.is_verbatim or (_is_tabular(last) and _is_tabular(passage))):
        return a.block == b.block and (a.heading == b.heading or b.type == "prose")
    if (place_of(a), a.speaker, last.outdated) != (place_of(b), b.speaker, passage.outdated):
        return False
    named = [columns[cell.column] == cell.name for cell in b.cells() if cell.column in columns]
    return b.is_verbatim or (all(named) and 2 * len(named) >= len(b.cells()) and a.block != b.block)


def _is_tabular(passage: Passage) -> bool:
    return bool(passage.row.cells()) and not passage.rivals


def _fits(header: Header, row: Occurrence) -> bool:
    return all(header.get(cell.column) == cell.name for cell in row.cells())


def _paragraph(run: Sequence[Passage]) -> str:
    row = run[0].row
    speaker = f"{markup.one_line(row.speaker)}: " if row.speaker else ""
    line = markup.PREFIXES[row.origin] + speaker + words_of(run[0])
    for last, passage in pairwise(run):
        line += (" " if passage.row.id == last.row.id + 1 else markup.GAP) + words_of(passage)
    return line


def _table_lines(rows: Sequence[Occurrence], header: Header) -> Iterator[str]:
    """Render rows as table lines. Updates and prints `header` only if their columns differ."""
    if not all(_fits(header, row) for row in rows):
        header.clear()
        header |= sorted({(cell.column, cell.name) for row in rows for cell in row.cells()})
        if any(header.values()):
            yield from (markup.table_line(header.values()), markup.HEADER_RULE)
    for last, row in pairwise([None, *rows]):
        if last and row and row.id != last.id + 1:
            yield markup.GAP_LINE
        values = {cell.column: cell.value for cell in row.cells()} if row else {}
        yield markup.table_line(values.get(column, "") for column in header)


def _verbatim_lines(rows: Sequence[Occurrence]) -> Iterator[str]:
    shown = Counter(row.id - row.twin for row in rows)
    last_examples = {row.id - row.twin: row.id for row in rows}
    text = ""
    for last, row, following in zip([None, *rows], rows, [*rows[1:], None], strict=False):
        layout = LineLayout.decode(row.layout)
        if last and _is_next(last, row):
            text += "\n" * (row.span_start - last.span_end)
        else:
            text = markup.GAP_LINE * layout.starts_mid_line
        text += row.text
        if not following or not _is_next(row, following):
            yield text + markup.GAP_LINE * layout.ends_mid_line
            others = layout.alike - shown[row.id - row.twin]
            if others > 0 and last_examples[row.id - row.twin] == row.id:
                yield f"{markup.GAP_LINE} {others} more like this"
            elif following:
                yield markup.GAP_LINE


def _is_next(last: Occurrence, row: Occurrence) -> bool:
    """Whether only line breaks separate `last` and `row` in their source."""
    breaks = row.span_start - last.span_end
    is_inside_a_line = (
        LineLayout.decode(last.layout).ends_mid_line
        or LineLayout.decode(row.layout).starts_mid_line
    )
    if row.id - last.id not in (0, 1) or (is_inside_a_line and breaks):
        return False
    if last.line is None or row.line is None:
        return breaks <= 1 + (row.id - last.id)
    return row.line == last.line + last.text.count("\n") + breaks


def _ranges(run: Sequence[Passage]) -> list[tuple[int, int]]:
    ranges: list[tuple[int, int]] = []
    for last, row in zip([None, *(p.row for p in run)], (p.row for p in run), strict=False):
        if row.line is not None:
            first = ranges.pop()[0] if ranges and last and _is_next(last, row) else row.line
            ranges.append((first, row.line + row.text.count("\n")))
    return ranges


def _line_numbers(ranges: Sequence[tuple[int, int]]) -> str:
    listed = ", ".join(f"{first}" + f"-{last}" * (last > first) for first, last in ranges)
    return ("line " if listed.isdigit() else "lines ") + listed if listed else ""


def _day(capture: Capture) -> str | None:
    return None if capture.date is None else iso_day(capture.date)
