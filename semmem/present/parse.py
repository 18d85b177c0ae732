"""From text back to parts, to recognize what semmem wrote when it is handed back."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from semmem.present.notices import OPENING, parse_notice
from semmem.present.parts import (
    ELLIPSIS,
    GAP_IN_LINES,
    LINE_NUMBERS,
    MARK,
    MORE_ROWS,
    NOWHERE,
    VOICES,
    Excerpt,
    Lines,
    Part,
    Run,
    Source,
    Step,
    Table,
)
from semmem.present.render import HEADER_RULE, PLACE
from semmem.text.patterns import lazy

if TYPE_CHECKING:
    from semmem.records import Origin

_LABEL = lazy(r"\[([SR]\d{1,12})\](?= |$)", re.MULTILINE)
_STEP = lazy(r"^- (?:(R\d{1,12}) )?(.{1,100}\(.{0,100}\))$", re.MULTILINE)
_FENCE = lazy(r"`{3,}")
_ROW = lazy(r"\|(?:.*\|)?")
_NOTE = lazy(r"note (N\d+):")
_OPENINGS = "|".join(map(re.escape, (PLACE, "| ", *(each.strip() for each in VOICES.values()))))
# The lines under a label. A fence ends before the next label, since semmem would have escaped that.
_EVIDENCE, _INDENTED_EVIDENCE = (
    lazy(
        rf"(?:\r?\n{indent}(?:(?:{_OPENINGS}|note N\d+:)[^\n]*|…(?: \d{{1,12}} more rows?)?(?=\r?$)"
        rf"|(`{{3,}})\r?(?:\n(?!{_LABEL.pattern})[^\n]*)*?\n{indent}\1(?=\r?$)))*",
        re.MULTILINE,
    )
    for indent in ("", r"[ \t]*")
)


class Section(NamedTuple):
    """A label with the evidence under it, or any other line. `parts` is empty if it is not ours."""

    text: str
    parts: list[Part]

    @property
    def looks_like_a_notice(self) -> bool:
        line = self.text.strip()
        return line.startswith(OPENING) and line.endswith("]")


def parse(text: str) -> list[Part | str]:
    """The parts that `text` renders. A line that renders none is given as it is."""
    found: list[Part | str] = []
    for section in sections(text):
        found += section.parts or [section.text]
    return found


def sections(text: str) -> Iterator[Section]:
    """`text` cut at line breaks, which joining the sections with line breaks restores."""
    start = 0
    while start <= len(text):
        end = _end_of_line(text, start)
        line = text[start:end].strip()
        parts: list[Part] = []
        if label := _LABEL.match(line):
            below, end = end, _end_of_line(text, evidence_at(text, end))
            source = Source(label[1], line[label.end() :])
            lines = [each.removesuffix("\r") for each in text[below:end].split("\n")[1:]]
            parts = _evidence(source, lines) or [source]
        elif notice := parse_notice(line):
            parts = [notice]
        elif step := _STEP.fullmatch(line):
            parts = [Step(step[1], step[2])]
        yield Section(text[start:end], parts)
        start = end + 1


def may_be_ours(text: str) -> bool:
    """A quick test, which also sees into JSON."""
    return OPENING in text or bool(_LABEL.search(text))


def labels_at(text: str) -> Iterator[tuple[str, int, int]]:
    """Each label or handle that may open evidence, with where it and the words after it start."""
    return ((label[1], label.start(), label.end() + 1) for label in _LABEL.finditer(text))


def evidence_at(text: str, position: int, *, indented: bool = False) -> int:
    """Where the evidence ends that stands under the line that ends at `position`."""
    found = (_INDENTED_EVIDENCE if indented else _EVIDENCE).match(text, position)
    return found.end() if found else position


def steps_in(text: str) -> Iterator[tuple[str, int, int]]:
    """The handle of each step of a research log, and the span of its call."""
    return ((step[1], *step.span(2)) for step in _STEP.finditer(text) if step[1])


def _end_of_line(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _evidence(source: Source, lines: Sequence[str]) -> list[Part]:
    parts: list[Excerpt | Table | Lines] = []
    place, mark, after_gap, at = "", "", False, 0
    while at < len(lines):
        line, end = lines[at], at + 1
        where: dict[str, Any] = {"source": source, "place": place, "mark": mark}
        where["after_gap"], after_gap = after_gap, line == ELLIPSIS
        if line.startswith(PLACE):
            place, mark = _place_and_mark(line.removeprefix(PLACE))
            if end == len(lines) or lines[end].startswith(PLACE):  # not ours, but still its words
                parts.append(Excerpt(**where, text=line))
        elif parts and (more := MORE_ROWS.fullmatch(line)):
            parts[-1] = replace(parts[-1], more_rows=int(more[1]))
        elif _FENCE.fullmatch(line):
            end = lines.index(line, end) + 1
            parts.append(_lines(lines[at + 1 : end - 1], where))
        elif _ROW.fullmatch(line):
            table, end = _table(lines, at)
            parts.append(replace(Table(**where), **table))
        elif named := _NOTE.match(line):
            parts.append(Excerpt(**where, origin="note", note=named[1], text=line[named.end() :]))
        elif not after_gap:
            voices = (key for key in VOICES if line.startswith(VOICES[key].strip()))
            origin: Origin = next(voices, "source")
            parts.append(
                Excerpt(**where, origin=origin, text=line.removeprefix(VOICES[origin].strip()))
            )
        at = end
    return [*parts]


def _place_and_mark(text: str) -> tuple[str, str]:
    if mark := MARK.search(text):
        return text[: mark.start()] + text[mark.end() :], mark[1]
    return "" if text == NOWHERE else text, ""


def _table(lines: Sequence[str], at: int) -> tuple[dict[str, Any], int]:
    """The fields of the table that starts at `at`, and where it ends."""

    def is_header(at: int) -> bool:
        return at + 1 < len(lines) and lines[at + 1] == HEADER_RULE

    def is_row(at: int) -> bool:
        return at < len(lines) and bool(_ROW.fullmatch(lines[at])) and not is_header(at)

    header: tuple[str, ...] = ()
    if is_header(at):
        header, at = _cells(lines[at]), at + 2
    rows: list[tuple[str, ...]] = []
    gaps = set()
    while is_row(at) or (rows and is_row(at + 1) and lines[at] == ELLIPSIS):
        if lines[at] == ELLIPSIS:
            gaps.add(len(rows))
        else:
            rows.append(_cells(lines[at]))
        at += 1
    return {"header": header, "rows": tuple(rows), "gaps": frozenset(gaps)}, at


def _cells(line: str) -> tuple[str, ...]:
    return tuple(cell.replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1])


def _lines(lines: Sequence[str], where: dict[str, Any]) -> Lines:
    numbers = LINE_NUMBERS.search(where["place"])
    if numbers:
        where = where | {"place": where["place"][: numbers.start()]}
    number = int(numbers[1]) if numbers else None
    runs: list[Run] = []
    waiting: list[str] = []
    for line in lines:
        if not (gap := GAP_IN_LINES.fullmatch(line)):
            waiting.append(line)
            continue
        if waiting:
            runs.append(Run("\n".join(waiting), number, int(gap["alike"] or 0)))
        waiting, number = [], int(gap["line"]) if gap["line"] else None
    if waiting or not runs:
        runs.append(Run("\n".join(waiting), number))
    starts_late = bool(lines and GAP_IN_LINES.fullmatch(lines[0]))
    return Lines(
        **where, runs=tuple(runs), starts_late=starts_late, ends_early=[*lines[-1:]] == [ELLIPSIS]
    )
