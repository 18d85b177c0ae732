"""The subheadings inside a table, such as "Current assets", and which rows stand under each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from semmem.ingest.readers.table_headers import Row, distinct
from semmem.text.figures import is_value

_MOST_IN_A_ROW = 2
_DEEPEST = 3
# In points. Labels whose starts differ by less are flush.
_INDENT = 1.5
_DEEPEST_INDENT = 40


class Place(NamedTuple):
    """Where a row stands, and how its label is set, as far as its format tells."""

    line: int | None = None
    page: int | None = None
    indent: float = 0
    is_bold: bool = False


@dataclass
class _Group:
    name: str
    place: Place
    has_colon: bool
    # Whether the first thing under it is indented. `None` until there is one.
    is_indented: bool | None = None
    has_groups: bool = False


def subheadings(rows: Sequence[Row], places: Sequence[Place]) -> Iterator[list[str] | None]:
    """For each row the subheadings above it, or `None` if it is one itself."""
    heads = [_is_subheading(rows, places, at) for at in range(len(rows))]
    counts = Counter(_name(row) for row, is_head in zip(rows, heads, strict=True) if is_head)
    above: list[_Group] = []
    for row, place, is_head in zip(rows, places, heads, strict=True):
        if is_head:
            group = _Group(_name(row), place, distinct(row)[0].endswith(":"))
            while above and not _holds(above[-1], group, is_repeated=counts[group.name] > 1):
                above.pop()
            if above:
                above[-1].has_groups = True
                _note_first(above[-1], place)
            above.append(group)
            yield None
            continue
        if above:
            _note_first(above[-1], place)
        while above and row[0] and _is_outdented(place, above[-1]) and not _sums(row, above[-1]):
            above.pop()
        yield [group.name for group in above[-_DEEPEST:]]
        closed = next((at for at, group in enumerate(above) if _sums(row, group)), len(above))
        del above[closed:]


def _note_first(group: _Group, place: Place) -> None:
    if group.is_indented is None:
        group.is_indented = place.indent > group.place.indent + _INDENT


def _name(row: Row) -> str:
    return distinct(row)[0].rstrip(":")


def _is_one_text(row: Row) -> bool:
    """Whether it holds a label alone, or words that are merged over several columns."""
    said = distinct(row)
    if len(said) != 1 or not any(row[1:]):
        return len(said) == 1
    return row.count(said[0]) > 1 and not is_value(said[0]) and any(map(str.isalpha, said[0]))


def _is_subheading(rows: Sequence[Row], places: Sequence[Place], at: int) -> bool:
    if not _is_one_text(rows[at]):
        return False
    later = range(at + 1, min(at + 1 + _MOST_IN_A_ROW, len(rows)))
    first = next((each for each in later if not _is_one_text(rows[each])), None)
    if first is None or not any(map(is_value, rows[first][1:])):
        return False
    # An indented remark on the row before heads nothing, whereas a centred heading does.
    is_remark = 0 < places[at].indent - places[first].indent - _INDENT < _DEEPEST_INDENT
    return not (is_remark and at and rows[first][0] and not places[at].is_bold)


def _holds(outer: _Group, inner: _Group, *, is_repeated: bool) -> bool:
    """Whether the subheading `inner` stands under `outer`, and does not follow it as an equal."""
    if re.match(r"\(\d\) ", inner.name):
        return False  # a note below the table, with figures of its own
    if outer.is_indented is None:
        is_marked = outer.place.is_bold or outer.has_colon or outer.name.isupper()
        is_over = inner.place.indent > outer.place.indent + _INDENT or is_repeated
        return is_marked or is_over or not (inner.place.is_bold or inner.has_colon)
    words, others = outer.name.split(), inner.name.split()
    if words[1:] and words[1:] == others[1:]:
        return False  # "Investing activities" after "Operating activities", however it is set
    indent = inner.place.indent - outer.place.indent
    if abs(indent) > _INDENT:
        return indent > 0
    if outer.place.is_bold != inner.place.is_bold:
        return outer.place.is_bold
    is_lesser = outer.name.isupper() and not inner.name.isupper()
    return outer.has_groups and (is_lesser or is_repeated)


def _is_outdented(place: Place, group: _Group) -> bool:
    return bool(group.is_indented) and place.indent <= group.place.indent + _INDENT


def _sums(row: Row, group: _Group) -> bool:
    """Whether it is the group's last row, as "Total current assets" is."""
    words = re.findall(r"\w+", row[0].casefold())
    return words == ["total", *re.findall(r"\w+", group.name.casefold())]
