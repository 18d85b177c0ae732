"""The rows that were added or removed, and the fields that differ in those that stayed."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, zip_longest

from semmem.context.digests import profile
from semmem.context.digests.changes.kinds import Change, Kind
from semmem.context.digests.plan import Result
from semmem.context.digests.records import is_long_text
from semmem.present import shortened
from semmem.tables import Column, Table
from semmem.tables.columns import as_text
from semmem.text.cells import SEPARATOR
from semmem.text.templates import steady
from semmem.text.terms import as_words

# The label of a field that says when a row was seen, by which call, or how long that took.
# A date such as `due` or `starts_at` is data.
_OF_THE_CLOCK = re.compile(
    r"(?:^| )(?:age|duration|elapsed|took|latency|uptime|timestamp|time|ts"
    r"|created|updated|modified|fetched|generated|checked|seen)(?: (?:at|on|ms|s|seconds))?$"
    r"|^(?:request|trace) id$"
)
_FIRST_COLUMNS = 3
_MOST_FIELDS = 6
_LONGEST_VALUE, _LEAD_IN = 60, 15


@dataclass(frozen=True)
class _Side:
    """A table in one of the two results."""

    table: Table
    # The key of each row of the table that this one is nested in.
    owners: Sequence[str] = ()

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {each.name: each for each in self.table.columns if not _is_of_the_clock(each)}

    def text(self, name: str, row: int) -> str:
        value = self.columns[name].written[row] if name in self.columns else None
        return "" if value is None else as_text(value)

    def owner(self, row: int) -> str:
        return self.owners[self.table.parents[row] - 1] if self.owners else ""

    def fields(self, names: Sequence[str], row: int) -> str:
        own = (f"{name}: {text}" for name in names if (text := self.text(name, row)))
        return SEPARATOR.join(filter(None, (self.owner(row), *own)))

    def keys(self, names: Sequence[str]) -> list[str]:
        return [self.fields(names, row) for row in range(self.table.size)]

    def differs(self, name: str, row: int, other: "_Side", its_row: int) -> bool:
        ours, theirs = self.text(name, row), other.text(name, its_row)
        if ours == theirs:
            return False
        is_date = name in self.columns and self.columns[name].type == "date"
        return is_date or steady(ours) != steady(theirs)


def are_comparable(earlier: Result, result: Result) -> bool:
    forms = [table.form for each in (earlier, result) for table in each.tables[:1]]
    return len(forms) == 2 and forms[0] == forms[1]


def is_list(result: Result) -> bool:
    """Whether its tables hold all of it. One record may hold a text, which is compared by lines."""
    return result.tables[0].form == "records" and result.tables[0].size > 1


def compare(earlier: Result, result: Result) -> Iterator[Change]:
    if not are_comparable(earlier, result):
        return
    before, after = _by_name(earlier), _by_name(result)
    keys: dict[Table | None, list[str]] = {}
    # A nested row is known by its owner, so owners come first.
    for name in sorted(after | before, key=lambda name: _depth((before | after)[name])):
        nothing = Table(name, "records", 0, ())
        old, new = (
            _Side(table, keys.get(table.parent, ()))
            for table in (before.get(name, nothing), after.get(name, nothing))
        )
        key = _key(old, new)
        keys |= {side.table: side.keys(key) for side in (old, new)}
        title = f"{name.lstrip('_')}, " if name and key else ""
        for kind, text in _differences(old, new, key, has_texts=not is_list(result)):
            yield Change(kind, title + text)


def are_reordered(earlier: Result, result: Result) -> bool:
    old, new = _Side(earlier.tables[0]), _Side(result.tables[0])
    key = _key(old, new) or [*new.columns]
    return [*map(steady, old.keys(key))] != [*map(steady, new.keys(key))]


def _by_name(result: Result) -> dict[str, Table]:
    tables = (table for table in result.tables if not table.is_inline)
    return {table.name.removeprefix(result.handle): table for table in tables}


def _depth(table: Table) -> int:
    return 1 + _depth(table.parent) if table.parent else 0


def _is_of_the_clock(column: Column) -> bool:
    label = as_words(column.label.rpartition(".")[2]).casefold()
    if not _OF_THE_CLOCK.search(label) or (label == "age" and column.type == "integer"):
        return False
    return column.type != "boolean" and any(re.search(r"\d", str(v)) for v in column.written[:9])


def _key(old: _Side, new: _Side) -> list[str]:
    """The one or two columns that tell the rows apart in both results, if there are any."""
    sides = [side for side in (new, old) if side.table.size]
    if not sides or (old.table.size == new.table.size == 1 and not new.table.parent):
        return []
    named = [each.name for each in profile.identifiers(sides[0].table)]
    first = [*sides[0].columns][:_FIRST_COLUMNS]
    names = [n for n in dict.fromkeys([*named, *first]) if all(n in s.columns for s in sides)]

    def is_key(key: Sequence[str]) -> bool:
        found = [set(side.keys(key)) for side in sides]
        if any(len(own) < side.table.size for own, side in zip(found, sides, strict=True)):
            return False
        # A column of measurements has no two values alike either, but few of them stay.
        return 2 * len(set.intersection(*found)) >= min(map(len, found))

    # Rows that differ in a number may be different rows, unless it is called their identifier.
    texts = [n for n in names if sides[0].columns[n].type in ("text", "date") or n in named]
    candidates = chain(combinations(texts, 1), combinations(texts, 2))
    return [*next(filter(is_key, candidates), ())]


def _differences(
    old: _Side, new: _Side, key: Sequence[str], *, has_texts: bool
) -> Iterator[tuple[Kind, str]]:
    names = [*dict.fromkeys([*key, *new.columns, *old.columns])]
    if not key and old.table.size == new.table.size == 1:
        for name in names:
            columns = (side.columns[name] for side in (old, new) if name in side.columns)
            is_text = has_texts and all(map(is_long_text, columns))
            if not is_text and new.differs(name, 0, old, 0):
                yield Kind.FIELD_CHANGED, _turn(name, old.text(name, 0), new.text(name, 0))
        return
    was, now = (_places(side, key or names, is_exact=bool(key)) for side in (old, new))
    # A row that came or went with its owner is no change of its own.
    moved = set(old.owners) ^ set(new.owners) if old.owners and new.owners else set()
    for own, row in now.items():
        if own not in was:
            if new.owner(row) not in moved:
                yield Kind.ROW_ADDED, new.fields(names[:_MOST_FIELDS], row)
        elif differing := [name for name in names if new.differs(name, row, old, was[own])]:
            turns = (_turn(n, old.text(n, was[own]), new.text(n, row)) for n in differing)
            yield Kind.ROW_CHANGED, SEPARATOR.join(filter(None, [new.fields(key, row), *turns]))
    for own, row in was.items():
        if own not in now and old.owner(row) not in moved:
            yield Kind.ROW_REMOVED, old.fields(names[:_MOST_FIELDS], row)


def _places(side: _Side, names: Sequence[str], *, is_exact: bool) -> dict[Hashable, int]:
    """Each row by its values in these columns, and by how many before it have the same."""
    seen: Counter[str] = Counter()
    places: dict[Hashable, int] = {}
    for row, text in enumerate(side.keys(names)):
        own = text if is_exact else steady(text)
        seen[own] += 1
        places[own, seen[own]] = row
    return places


def _turn(name: str, before: str, after: str) -> str:
    """Long values are shown from where they part."""
    start = 0
    if max(len(before), len(after)) > _LONGEST_VALUE:
        parting = (at for at, (a, b) in enumerate(zip_longest(before, after)) if a != b)
        start = max(next(parting) - _LEAD_IN, 0)
    old, new = (shortened(text, start, start + _LONGEST_VALUE) for text in (before, after))
    return f"{name}: {old or 'null'} → {new or 'null'}"
