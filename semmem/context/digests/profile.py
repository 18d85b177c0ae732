"""What can be said of a table's columns, and which of its rows stand out."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from statistics import fmean
from typing import Any

from semmem.context.digests.signals import is_status
from semmem.tables import Column, Table, Value
from semmem.tables.columns import as_text
from semmem.text.cells import Cell, identifying
from semmem.text.printing import shorten
from semmem.text.terms import is_loose, terms

FEW_VALUES = 8
_LONGEST_VALUE = 60
_SAMPLED_ROWS = 20
# What a value is worth by its form. Ids and dates rank highest: a model cannot guess them.
_WORTH_BY_FORM = [
    (re.compile(r"\d{4}-\d\d-\d\d"), 0.7),
    (re.compile(r"\d{4}-\d\d-\d\d[T ].*|\S*(?:://|@)\S*"), 0.15),
    (re.compile(r"(?:(?=[^\s,]*\d)(?=[^\s,]*[^\W\d])[^\s,]{4,64}|[A-Z]{5,12})(?:, \S+)*"), 1.0),
    (re.compile(r".{1,24}"), 0.3),
]
_ASKED_FOR = 0.35
_USUAL_LENGTH = 80
_WITH_A_DIGIT = re.compile(r"\b[^\W\d]*\d\w*")
# A value is rare in at most one row of this many, and all rare values in one of `_MOSTLY`.
_RARE = 20
_MOSTLY = 6
# A number is odd if it lies this many times further out than the others are spread.
_FAR = 3


def described(column: Column, counts: Counter[Any], most: int) -> str:
    """Its values with their counts if there are at most `most`, or else their range or number."""
    nulls = counts[None]
    present = [(value, count) for value, count in counts.most_common() if value is not None]
    values = [value for value, _ in present]
    is_unique = bool(present) and present[0][1] == 1
    if not present:
        return "all null"
    if len(counts) == 1:
        return f"all {_short(values[0])}"
    is_measure = column.type in ("integer", "real") and is_unique and most <= FEW_VALUES
    if len(present) <= most and not (is_measure and len(present) > 2):
        text = ", ".join(_short(v) if is_unique else f"{_short(v)} ({n})" for v, n in present)
    elif column.type != "text":
        text = f"{_short(min(values))} to {_short(max(values))}"
    elif present[0][1] > max(counts.total() // _RARE, 2):
        top = ", ".join(f"{_short(value)} ({count})" for value, count in present[:3] if count > 1)
        text = f"{len(present)} distinct, most often {top}"
    else:
        text = f"{len(present)} distinct, such as {_short(values[0])}"
    return f"{text}; {nulls} null" if nulls else text


def worth(column: Column, asked: set[str], usual_depth: int) -> float:
    """How likely the model is to need a column, for its length. Deeper fields are worth less."""
    depth = max(column.label.count(".") - usual_depth, 0)
    own = fmean(map(_worth, column.written[:_SAMPLED_ROWS])) * 0.7**depth
    return own + _ASKED_FOR if is_status(column) or asked.intersection(terms(column.label)) else own


def identifiers(table: Table) -> list[Column]:
    """The columns that tell a row from the others: its identifier, and its name or title."""
    filled = [each for each in table.columns if any(each.values)]
    varying = [each for each in filled if each.values.count(each.values[0]) < table.size] or filled
    found = identifying([Cell(at, each.label, "?") for at, each in enumerate(varying)])
    if found:
        return [*dict.fromkeys(varying[cell.column] for cell in found)]
    return sorted(varying[:3], key=lambda each: -len(set(each.values)))[:1]


def telling_columns(table: Table) -> list[Column]:
    """All but the nearly empty columns, if those are so many that a value in one is nothing odd."""
    most_empty = table.size - table.size // _MOSTLY
    filled = [each for each in table.columns if each.values.count(None) <= most_empty]
    return filled if filled and len(table.columns) > 3 * len(filled) else [*table.columns]


def odd_rows(table: Table, columns: Sequence[Column]) -> dict[int, list[Column]]:
    """One row for each rare value, the oddest first, with the columns in which it is odd."""
    scores: Counter[int] = Counter()
    signs: dict[int, list[Column]] = {}
    kinds = []
    for column in columns:
        rare = _rare_rows(column) or _far_rows(column)
        for rows in rare:
            kinds.append(rows)
            for row in rows:
                scores[row] += (
                    (2 if is_status(column) else 1) * table.size // len(rows) // len(rare)
                )
                signs.setdefault(row, []).append(column)
    examples = {max(rows, key=scores.__getitem__) for rows in kinds}
    return {row: signs[row] for row in sorted(examples, key=lambda row: (-scores[row], row))}


def matching_rows(table: Table, asked: set[str]) -> list[int]:
    """The rows that match the query best. A term in n rows adds 1/n, and a common one nothing."""
    asked = {term for term in asked if not is_loose(term)}
    if not asked:
        return []
    found_in = cache(lambda value: asked.intersection(terms(as_text(value))))
    held: list[set[str]] = [set() for _ in range(table.size)]
    for column in table.columns:
        for found, value in zip(held, column.written, strict=True):
            if value is not None and not isinstance(value, bool):
                found |= found_in(value)
    counts = Counter(term for found in held for term in found)
    rare = {term: 1 / count for term, count in counts.items() if 2 * count < table.size}
    scores = [math.fsum(rare.get(term, 0) for term in found) for found in held]
    best = max(scores)
    rows = (row for row, score in enumerate(scores) if score and 2 * score >= best)
    return sorted(rows, key=lambda row: -scores[row])


def _rare_rows(column: Column) -> list[list[int]]:
    """The rows of each rare value, if most rows share a few values, or a few forms of value."""
    size = len(column.values)
    for kinds in _kinds(column):
        counts = Counter(kinds)
        rare = {kind for kind, count in counts.items() if count <= max(size // _RARE, 1)}
        usual = len(counts) - len(rare)
        is_plain = usual <= min(FEW_VALUES, size // _MOSTLY) and len(rare) <= FEW_VALUES
        if rare and is_plain and _MOSTLY * sum(counts[kind] for kind in rare) <= size:
            groups = [kind for kind in counts if kind in rare]
            return [[row for row, each in enumerate(kinds) if each == kind] for kind in groups]
    return []


def _kinds(column: Column) -> Iterator[Sequence[object]]:
    """Ever coarser ways to group a column's values."""
    if column.type != "date":
        yield column.values
    if column.type == "text":
        form = cache(lambda value: value and _WITH_A_DIGIT.sub("#", value[:_USUAL_LENGTH]))
        yield [*map(form, column.values)]
    if column.type in ("integer", "real"):
        yield [isinstance(value, int | float) and value < 0 for value in column.values]
    yield [value is None for value in column.values]


def _far_rows(column: Column) -> list[list[int]]:
    numbers = sorted(value for value in column.values if isinstance(value, int | float))
    if len(numbers) < FEW_VALUES:
        return []
    edge = max(len(numbers) // _RARE, 1)
    low, high = numbers[edge], numbers[-1 - edge]
    ends = ((numbers[0], low - numbers[0]), (numbers[-1], numbers[-1] - high))
    return [[column.values.index(end)] for end, gap in ends if gap > _FAR * (high - low) > 0]


def _worth(value: Value) -> float:
    if not value:
        return 0.03
    text = as_text(value)
    forms = (each for form, each in _WORTH_BY_FORM if form.fullmatch(text[:300]))
    return next(forms, 0.12) * min(_USUAL_LENGTH / len(text), 1)


def _short(value: Value) -> str:
    return shorten(as_text(value), _LONGEST_VALUE)
