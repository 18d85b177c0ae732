"""From parts to text. A source's label, and a place, are written once for the parts they share."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from semmem.present.escaping import fenced
from semmem.present.parts import ELLIPSIS, NOWHERE, Excerpt, Lines, Part, Table, voice

PLACE = "§ "
HEADER_RULE = "| - |"


def render(parts: Iterable[Part]) -> str:
    lines: list[str] = []
    last: Excerpt | Table | Lines | None = None
    for part in parts:
        if not isinstance(part, Excerpt | Table | Lines):
            lines.append(str(part))
            last = None
            continue
        if last is None or last.source != part.source:
            lines.append(str(part.source))
            last = None
        # Without a line between them, a table with no header would join the one before.
        would_join = isinstance(last, Table) and isinstance(part, Table) and not part.header
        if would_join or _place(part) != (_place(last) if last else ""):
            lines.append(PLACE + (_place(part) or NOWHERE))
        if part.after_gap:
            lines.append(ELLIPSIS)
        lines += _body(part)
        if part.more_rows:
            lines.append(f"{ELLIPSIS} {part.more_rows} more row{'s' if part.more_rows > 1 else ''}")
        last = part
    return "\n".join(lines)


def under_days(lines: Iterable[tuple[str, str]], opening: str = PLACE) -> Iterator[str]:
    """Lines that each come with a day, which is said once for a run that shares it."""
    for day, run in groupby(lines, lambda line: line[0]):
        yield opening + day
        yield from (line for _, line in run)


def _place(part: Excerpt | Table | Lines) -> str:
    pieces = [part.place, part.mark]
    if isinstance(part, Lines) and not part.starts_late and (first := part.runs[0].line):
        more = part.runs[0].text.count("\n")
        pieces.append(f"lines {first}-{first + more}" if more else f"line {first}")
    return ", ".join(filter(None, pieces))


def _body(part: Excerpt | Table | Lines) -> Iterable[str]:
    match part:
        case Excerpt():
            return [voice(part.origin, part.note) + part.text]
        case Table():
            return _table(part)
        case Lines():
            return [fenced("\n".join(_lines(part)))]


def _table(table: Table) -> Iterator[str]:
    if table.header:
        yield _row(table.header)
        yield HEADER_RULE
    for position, row in enumerate(table.rows):
        if position in table.gaps:
            yield ELLIPSIS
        yield _row(row)


def _row(cells: Iterable[str]) -> str:
    escaped = (cell.replace("|", "\\|") for cell in cells)
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in escaped)


def _lines(lines: Lines) -> Iterator[str]:
    for position, run in enumerate(lines.runs):
        if position or lines.starts_late:
            yield f"{ELLIPSIS} line {run.line}:" if run.line else ELLIPSIS
        yield run.text
        if run.alike:
            yield f"{ELLIPSIS} {run.alike} more like this"
    if lines.ends_early:
        yield ELLIPSIS
