"""Stored facts as parts to show: a document's in their own order, notes and messages by time."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from semmem import present
from semmem.present import Excerpt, Lines, Part, Run, Say, Sentence, Source, Table
from semmem.present.rows import (
    Header,
    fits_header,
    has_hole,
    place_of,
    rows_not_shown,
    table_of,
    with_rows,
)
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.templates import LineLayout
from semmem.text.times import iso_day

# The parts for one source's rows, kept by a caller that tries many choices of the same passages.
Built = dict[tuple[Occurrence, ...], list[Part]]


class Passage(NamedTuple):
    row: Occurrence
    capture: Capture
    # When the fact stopped being true, if it has.
    outdated: int | None = None
    # What other sources say instead.
    rivals: Sequence[Passage] = ()

    @property
    def told_at(self) -> int | None:
        return self.capture.told_at(self.row)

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
            row = row._replace(text=present.marked(text, before, after), layout=None)
        return self._replace(row=row)


def parts_of(
    passages: Iterable[Passage], *, count_rows: bool = False, built: Built | None = None
) -> list[Part]:
    """The parts that show passages, with sources in the order of their first passage.

    Those that hold notes or messages form one list, in which the latest word comes last.
    """
    shown, built = [*passages], {} if built is None else built
    told = [each for each in shown if each.told_at is not None]
    telling = {each.capture.label_number for each in told}
    groups: dict[int | None, list[Passage]] = {}
    for passage in shown:
        label = passage.capture.label_number
        groups.setdefault(None if label in telling else label, []).append(passage)
    parts: list[Part] = []
    for key, group in groups.items():
        by_source = groupby(in_order(group), lambda each: each.capture.label_number)
        for run in ([*run] for _, run in by_source):
            if (rows := tuple(each.row for each in run)) not in built:
                built[rows] = [*_parts_of_source(run, count_rows)]
            parts += built[rows]
        if key is None and _share_a_day(told):
            parts.append(Say.OLDEST_FIRST())
    return parts


def in_time(passage: Passage) -> tuple[int, ...]:
    row, told_at = passage.row, passage.told_at
    time = passage.capture.valid_from if told_at is None else told_at
    return time, passage.capture.id, row.span_start, row.id


def in_order(passages: Sequence[Passage]) -> list[Passage]:
    """The oldest first, but a backdated replacement still comes after what it replaced."""
    if not any(each.row.replaced_by for each in passages):
        return sorted(passages, key=in_time)
    placed: list[tuple[tuple[int, ...], Passage]] = []
    times: dict[int | None, int] = {}
    for each in sorted(passages, key=lambda each: -each.row.id):
        row, (time, *rest) = each.row, in_time(each)
        if row.valid_to is not None and row.valid_to <= time:
            time = min(time, times.get(row.replaced_by, time))
        times[row.fact] = time
        placed.append(((time, *rest), each))
    return [each for _, each in sorted(placed, key=lambda pair: pair[0])]


def _share_a_day(told: Sequence[Passage]) -> bool:
    """Whether the days leave the order open. That of one conversation needs no saying."""
    occasions = {(each.capture.id, _day_of(each)) for each in told}
    return len({day for _, day in occasions}) < len(occasions)


def line_of(passage: Passage, index: int) -> Passage:
    """One line of a piece of code, as a passage of its own."""
    row = passage.row
    *before, text = row.text.split("\n")[: index + 1]
    start = row.span_start + sum(len(line) + 1 for line in before)
    whole, end = LineLayout.decode(row.layout), start + len(text)
    cuts = whole.starts_mid_line and not before, whole.ends_mid_line and end == row.span_end
    placed = row._replace(span_start=start, span_end=end, line=row.line and row.line + index)
    return passage._replace(row=placed._replace(text=text, layout=LineLayout(*cuts).encode()))


def source_of(capture: Capture) -> Source:
    return Source.of(capture.label, capture.source, capture.title, _day(capture), capture.folders)


def sources_for(label: str, found: Iterable[Capture]) -> set[Source]:
    """Every way in which these captures can be introduced under a label (S1) or a handle (R1)."""
    sources, names = set(), set()
    for capture in found:
        names.add(capture.source)
        sources |= {
            Source.of(label, capture.source, title, day, folders)
            for title in (capture.title, None)
            for day in (_day(capture), None)
            for folders in range(len(re.split(r"[/\\]", capture.source)))
        }
    return sources | {Source(label, f"{len(names)} sources")}


def _parts_of_source(group: list[Passage], count_rows: bool) -> Iterator[Part]:
    days = {day for each in group for day in (_day_of(each), _day(each.capture))}
    titles = {passage.capture.title for passage in group}
    day = next(iter(days)) if len(days) == 1 else None
    title = next(iter(titles)) if len(titles) == 1 else None
    first = group[0].capture
    source = Source.of(first.label, first.source, title, day, first.folders)
    last_place, last, header = ("", ""), None, Header()
    not_shown = rows_not_shown(each.row for each in group) if count_rows else {}
    for run in _runs(group):
        row, capture, rows = run[0].row, run[0].capture, [each.row for each in run]
        if last and table_of(last) != table_of(row):
            header.clear()
        is_plain = len(run) == 1 and not fits_header(header, row) and not has_hole(row)
        is_table = _is_tabular(run[0]) and not is_plain
        own_title = None if title else capture.title and present.short_title(capture.title)
        places = [own_title, None if day else _day_of(run[0]), place_of(row, in_table=is_table)]
        mark = ""
        if row.is_verbatim or is_table:
            places.append(row.speaker)
            mark = present.outdated_since(ended) if (ended := _outdated(run[0])) else ""
        place = ", ".join(filter(None, places))
        is_apart = last and "prose" not in (last.type, row.type) and last.id + 1 != row.id
        is_same_place = (place, mark) == last_place
        after_gap = bool(is_apart and is_same_place and not (row.is_verbatim and row.line))
        where: dict[str, Any] = {"source": source, "place": place, "after_gap": after_gap}
        where |= {"mark": mark, "more_rows": not_shown.get(rows[-1].id, 0)}
        if row.is_verbatim:
            yield Lines(**where, runs=(*_line_runs(rows),))
        elif is_table:
            yield with_rows(Table(**where), rows, header)
        else:
            text = Excerpt.text_of(_sentences(run), row.speaker)
            yield Excerpt(**where, text=text, origin=row.origin, note=capture.note)
        if not is_table:
            header.clear()
        last_place, last = (place, mark), rows[-1]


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
    if (a.type, a.origin, a.said_at) != (b.type, b.origin, b.said_at):
        return False
    if b.type == "prose" or not (b.is_verbatim or (_is_tabular(last) and _is_tabular(passage))):
        return a.block == b.block and (a.heading == b.heading or b.type == "prose")
    if (table_of(a), a.speaker, last.outdated) != (table_of(b), b.speaker, passage.outdated):
        return False
    if place_of(a, in_table=True) != place_of(b, in_table=True):
        return False
    named = [columns[cell.column] == cell.name for cell in b.cells() if cell.column in columns]
    is_alike = 2 * len(named) >= len(b.cells()) or (b.table() and a.block_size == b.block_size == 1)
    return b.is_verbatim or bool(all(named) and is_alike and a.block != b.block)


def _is_tabular(passage: Passage) -> bool:
    return bool(passage.row.cells()) and not passage.rivals


def _sentences(run: Sequence[Passage]) -> Iterator[Sentence]:
    for last, passage in zip([None, *run], run, strict=False):
        row = passage.row
        yield Sentence(
            " ".join(row.text.split()) if row.type == "prose" else row.text,
            after_gap=last is not None and last.row.id + 1 != row.id,
            outdated=_outdated(passage),
            rivals=[*dict.fromkeys(rival.capture.label for rival in passage.rivals)],
        )


def _line_runs(rows: Sequence[Occurrence]) -> Iterator[Run]:
    shown = Counter(row.id - row.twin for row in rows)
    last_examples = {row.id - row.twin: row.id for row in rows}
    first, text = rows[0], ""
    for row, following in zip(rows, [*rows[1:], None], strict=True):
        text += row.text
        if following and _is_next(row, following):
            text += "\n" * (following.span_start - row.span_end)
            continue
        start, end = LineLayout.decode(first.layout), LineLayout.decode(row.layout)
        is_last_example = last_examples[row.id - row.twin] == row.id
        alike = max(end.alike - shown[row.id - row.twin], 0) if is_last_example else 0
        yield Run(present.marked(text, start.starts_mid_line, end.ends_mid_line), first.line, alike)
        first, text = following or row, ""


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


def _outdated(passage: Passage) -> str | None:
    return None if passage.outdated is None else iso_day(passage.outdated)


def _day(capture: Capture) -> str | None:
    return None if capture.shown_date is None else iso_day(capture.shown_date)


def _day_of(passage: Passage) -> str | None:
    return _day(passage.capture) if passage.row.said_at is None else iso_day(passage.row.said_at)
