"""Taking facts out of one capture: its texts, and the headings that semmem made from them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from semmem.store.tables.occurrences import Occurrence
from semmem.text import printing
from semmem.text.cells import identifying
from semmem.text.terms import STOP_WORDS, terms
from semmem.upkeep.erasure.matching import Finder, Span, in_original, vocabulary, words_of

# Links are listed after a document or a message, each on a line, and there after its speaker.
_LINK = re.compile(r"^(?:[^\n\[]*: )?(\[(?P<text>.+)\]\((?P<address>.*)\))$", re.MULTILINE)
_CAPTION_START = 30


class Texts(NamedTuple):
    clean: str
    raw: str | None


@dataclass(frozen=True)
class Blanked:
    """A capture without some of its words."""

    texts: Texts
    title: str | None
    spans: list[Span]
    # The addresses that those words linked to.
    addresses: list[str]
    # The facts that stood in those words, and the others whose heading or title changed.
    going: list[Occurrence]
    reworded: list[Occurrence]
    # Whether no more than its title and headings is left.
    is_empty: bool


def blank_capture(
    texts: Texts, title: str | None, rows: Sequence[Occurrence], spans: Sequence[Span]
) -> Blanked:
    """Blank `spans` of the clean text, and the same words where semmem copied them."""
    going = _standing_in(texts.clean, spans, rows)
    between = blank(texts.clean, ((row.span_start, row.span_end) for row in rows))
    links = _orphaned_links(texts.clean, between, spans)
    spans = [*spans, *(link.span(1) for link in links), *_in_headings(between, going)]
    clean = blank(texts.clean, spans)
    lost = lost_words(texts.clean, clean)
    new_title = title and blank(title, _whole_lines(title, going))
    # A column's name is in every row, but in a heading it is the source's and not the row's.
    columns = vocabulary(" ".join(cell.name for row in going for cell in row.cells()))
    in_headings = Finder((word,) for word in lost - columns)
    gone = {row.id for row in going}
    staying = [row for row in rows if row.id not in gone]
    headings = {
        each: each and blank(each, [*in_headings.spans(each), *_captions_from(each, going)])
        for each in {row.heading for row in staying}
    }
    reworded = [
        _reworded(row, headings[row.heading], title, new_title)
        for row in staying
        if (headings[row.heading], new_title) != (row.heading, title)
    ]
    framing = [title or "", *{f"{row.heading or ''} {row.speaker or ''}" for row in rows}]
    is_empty = not staying and vocabulary(clean) <= vocabulary(" ".join(framing))
    raw = texts.raw and _blank_raw(texts.raw, texts.clean, spans, lost)
    addresses = [link["address"] for link in links]
    return Blanked(Texts(clean, raw), new_title, spans, addresses, going, reworded, is_empty)


def blank(text: str, spans: Iterable[Span]) -> str:
    """`text` with each character in `spans` masked, so that offsets do not change."""
    pieces, position = [], 0
    for start, end in sorted(spans):
        if end > position:
            pieces += [text[position:start], printing.ERASED * (end - max(start, position))]
            position = end
    return "".join([*pieces, text[position:]])


def blank_data(value: Any, spans_in: Callable[[str], list[Span]]) -> Any:
    """JSON data with `blank` applied to every string value."""
    if isinstance(value, dict):
        return {key: blank_data(inner, spans_in) for key, inner in value.items()}
    if isinstance(value, list):
        return [blank_data(inner, spans_in) for inner in value]
    return blank(value, spans_in(value)) if isinstance(value, str) else value


def lost_words(before: str, after: str) -> set[str]:
    """The words, other than stop words, that blanking has removed from a text entirely."""
    return vocabulary(before) - vocabulary(after) - STOP_WORDS


def said_by(row: Occurrence) -> str:
    """Its text or, for a row or record, its values without their columns' names."""
    return " ".join(cell.value for cell in row.cells()) or row.text


def wordings(row: Occurrence) -> list[str]:
    """The forms in which all or part of a fact can be printed."""
    values = [cell.value for cell in row.cells()]
    lines = row.text.split("\n") if row.is_verbatim else []
    return [row.text, " ".join(values), *values, *lines]


def _standing_in(clean: str, spans: Sequence[Span], rows: Sequence[Occurrence]) -> list[Occurrence]:
    blanked = blank(clean, spans)
    return [
        row
        for row in rows
        if blanked[row.span_start : row.span_end] != clean[row.span_start : row.span_end]
    ]


def _orphaned_links(clean: str, between: str, spans: Sequence[Span]) -> list[re.Match[str]]:
    """The links listed `between` the facts whose link text occurs only in erased text."""
    links = [*_LINK.finditer(between)]
    going = " ".join(clean[start:end] for start, end in spans)
    staying = blank(clean, [*spans, *(link.span(1) for link in links)])
    return [link for link in links if link["text"] in going and link["text"] not in staying]


def _in_headings(between: str, going: list[Occurrence]) -> list[Span]:
    """Where erased facts, or the names of erased records, stand again between the facts."""
    records = (row for row in going if row.type == "record")
    names = (cell.value[:60] for record in records for cell in identifying(record.cells()))
    return [*Finder(map(words_of, names)).spans(between), *_whole_lines(between, going)]


def _captions_from(heading: str, going: Sequence[Occurrence]) -> Iterator[Span]:
    """Where the heading of a table's rows repeats an erased sentence, or the start of one."""
    for row in going:
        said = " ".join(row.text.split()).rstrip(":.")
        start = heading.find(said[:_CAPTION_START]) if row.type == "prose" and " " in said else -1
        if start >= 0:
            pairs = enumerate(zip(heading[start:], said, strict=False), start)
            end = min(start + len(said), len(heading))
            yield start, next((at for at, (a, b) in pairs if a != b), end)


def _whole_lines(text: str, rows: Sequence[Occurrence]) -> list[Span]:
    """The lines of `text` that say what one of `rows` says, and nothing more."""
    said = {words_of(row.text) for row in rows} - {()}
    return [line.span() for line in re.finditer(".+", text) if words_of(line[0]) in said]


def _blank_raw(raw: str, clean: str, spans: Sequence[Span], lost: set[str]) -> str | None:
    """The raw text without the same words, or `None` if markup hides some of them."""
    same = in_original(raw, clean, spans)
    if same is None:
        return None
    blanked = blank(raw, same)
    return None if lost & vocabulary(blanked) else blanked


def _reworded(
    row: Occurrence, heading: str | None, old_title: str | None, title: str | None
) -> Occurrence:
    before = terms(f"{old_title or ''} {row.heading or ''}")
    after = terms(" ".join(filter(None, (title, heading, row.text, row.speaker, row.names))))
    gone = set(before).difference(after)
    kept = " ".join(term for term in row.terms.split() if term not in gone)
    return row._replace(heading=heading, terms=kept)
