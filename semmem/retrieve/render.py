"""Chosen facts as cited text: each source's label once, and its sentences in their own order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from semmem.records import Page
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text import markup
from semmem.text.times import iso_day


class Passage(NamedTuple):
    row: Occurrence
    capture: Capture
    # When the fact stopped being true, if it has.
    outdated: int | None = None
    # What other sources say instead.
    rivals: Sequence[Passage] = ()


def render(passages: Sequence[Passage]) -> str:
    """Sources come in the order of their first passage."""
    by_source: dict[int, list[Passage]] = {}
    for passage in passages:
        by_source.setdefault(passage.capture.label_number, []).append(passage)
    return "\n".join(line for group in by_source.values() for line in _source_lines(group))


def render_page(page: Page) -> str:
    lines = [page.text]
    if page.label:  # a topic has none, and is cited text already
        prefix = markup.PREFIXES[page.origin]
        lines = [markup.label_line(page.label, page.source, page.title)]
        lines += (prefix + markup.inert(line) for line in page.text.splitlines() if line.strip())
    if page.next_offset is not None:
        lines.append(markup.notice(f"continues at offset {page.next_offset}"))
    return "\n".join(lines)


def label_of(capture: Capture) -> str:
    return markup.label_line(capture.label, capture.source, capture.title, _day(capture))


def place_of(row: Occurrence) -> str:
    return ", ".join(filter(None, (row.heading, f"p. {row.page}" if row.page else None)))


def words_of(passage: Passage) -> str:
    text = markup.one_line(passage.row.text)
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
    shared_day = next(iter(days)) if len(days) == 1 else None
    shared_title = next(iter(titles)) if len(titles) == 1 else None
    yield markup.label_line(
        group[0].capture.label, group[0].capture.source, shared_title, shared_day
    )

    place, line, last = "", "", None
    for passage in group:
        row, capture = passage.row, passage.capture
        title = None if shared_title else capture.title and markup.shorten(capture.title, 120)
        here = ", ".join(
            filter(None, (title, None if shared_day else _day(capture), place_of(row)))
        )
        if last and _same_paragraph(last, row):
            line += (" " if row.id == last.id + 1 else markup.GAP) + words_of(passage)
        else:
            if line:
                yield line
            if here != place:
                yield markup.PLACE + (markup.one_line(here) or "elsewhere")
            speaker = f"{markup.one_line(row.speaker)}: " if row.speaker else ""
            line = markup.PREFIXES[row.origin] + speaker + words_of(passage)
        place, last = here, row
    yield line


def _same_paragraph(one: Occurrence, other: Occurrence) -> bool:
    same_voice = one.origin == other.origin != "model"
    return same_voice and (one.capture, one.block) == (other.capture, other.block)


def _day(capture: Capture) -> str | None:
    return None if capture.date is None else iso_day(capture.date)
