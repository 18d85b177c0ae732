"""Records, rows and aligned columns: errors and cursors, then a profile and the odd rows.

A table of a few rows is shown by its values, since a profile of it would be no shorter.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from semmem.context.digests import profile, signals
from semmem.context.digests.plan import Choice, Picks, Plan, Result, Stored, in_turns
from semmem.context.digests.table_view import TableView
from semmem.present import Notice, Say
from semmem.tables import Column, Table
from semmem.text.cells import GROUP, is_title
from semmem.text.terms import terms

FEW_ROWS = 6
# A list of up to this many rows has every identifier shown first, or else if there is room.
_SHORT_LIST = 30
_LISTED_IF_ROOM = 100
_FIELDS_OF_A_HIT = 10
_MOST_TABLES = 40
_FIRST_COLUMNS = 16
_MOST_EXAMPLES = 4
_LONG_TEXT = 160
_ODD = "odd rows"
_MATCHES = "best matches"


def plan(result: Result, stored: Stored) -> Plan:
    if not result.tables:
        return Plan((), (), lambda _: Say.PART_SHOWN())
    main = result.tables[0]
    tables = [table for table in result.tables if table.size and not table.is_inline]
    views = [
        # Lines, whose rank is 1, come after the table that is made of them.
        TableView(stored.source, table, result.asked, at - len(tables))
        for at, table in enumerate(sorted(tables, key=lambda each: not _is_envelope(each, main)))
    ]
    if len(result.sources) > 1 and (main.title or main.size > 1):
        # Each of these records is a source, and is shown as a document.
        views = [view for view in views if not _is_within(view.table, main)]
    errors = [choices for view in views if (choices := [*_errors(view)])]
    urgent = chain(
        (choices[0] for choices in errors[:1]),
        (choice for view in views for choice in _paging(view)),
        in_turns(*errors),
        # Its texts may be longer than its fields, but must not crowd out what the record is.
        (v.whole(c) for v in views if v.table is main and main.size == 1 for c in v.identifiers),
    )

    def tell(picks: Picks) -> Notice:
        unit = "records" if main.form == "records" else "rows"
        shown = sum(view.rows_shown(picks.get(view, ())) for view in views if view.table is main)
        if shown < main.size and main.size > FEW_ROWS:
            counted = Say.PROFILE(main.size, unit)
            return counted + Say.WITH(shown, "shown") if shown else counted
        if all(view.shows_all(picks.get(view, ())) for view in views):
            return Say.SHOWN(shown, main.size, unit)
        if main.size == 1:
            return Say.PART_SHOWN()
        return Say.SHOWN(shown, main.size, unit) + Say.IN_PART()

    return Plan(urgent, _rest(views[:_MOST_TABLES], main), tell, bool(errors), Say.QUERY_IT())


def is_all_in_lists(tables: Sequence[Table]) -> bool:
    """Whether these are many records, with no long text outside of them."""
    outside = (column for table in tables if table.size == 1 for column in table.columns)
    is_list = bool(tables) and tables[0].form == "records" and tables[0].size > FEW_ROWS
    return is_list and not any(map(is_long_text, outside))


def are_more_than_hits(tables: Sequence[Table]) -> bool:
    """Whether records that each have a URL are too many or too wide for a search's hits."""
    main = tables[0] if tables else None
    if main is None or main.size <= FEW_ROWS:
        return False
    return main.size > _SHORT_LIST or len(main.columns) > _FIELDS_OF_A_HIT


def _is_envelope(table: Table, main: Table) -> bool:
    return table is not main and table.size == 1 and table.form == "records" and not table.parent


def _is_within(table: Table | None, main: Table) -> bool:
    return table is not None and (table is main or _is_within(table.parent, main))


def is_long_text(column: Column) -> bool:
    """Whether the value of a lone record is a text, which is shown as a document or as lines."""
    text = str(column.written[0]).strip()
    return " " in text and (len(text) > _LONG_TEXT or "\n" in text) and not is_title(column.label)


def _errors(view: TableView) -> Iterator[Choice]:
    """One row for each kind of failure, and then more of the same kinds."""
    failures = signals.failures(view.table)
    kinds = {tuple(c.values[each.row] for c in each.columns): each for each in reversed(failures)}
    examples = dict.fromkeys([*sorted(kinds.values(), key=lambda each: each.row), *failures[:2]])
    caption = f"errors in {len(failures)} of {view.table.size} rows"
    identifiers = view.identifiers if failures and view.table.size > 1 else []
    for row, columns in islice(examples, _MOST_EXAMPLES):
        yield view.row(row, [*columns, *identifiers], caption)


def _paging(view: TableView) -> Iterator[Choice]:
    if view.table.size == 1 and view.table.form == "records" and not view.table.parent:
        columns = signals.paging(view.table)
        view.uncut.update(column for column in columns if not is_long_text(column))
        yield from map(view.whole, columns)


def _rest(views: Sequence[TableView], main: Table) -> Iterator[Choice]:
    """Lists that are part of another list are named early, and described last."""
    small = [view for view in views if view.table.size <= FEW_ROWS]
    lists = [view for view in views if view.table.size > FEW_ROWS]
    inner = [view for view in lists if view.table.parent and view.table.parent.size > 1]
    outer = [view for view in lists if view not in inner]
    if main.size <= FEW_ROWS:
        values = _values(small, main)
        yield from islice(values, _FIRST_COLUMNS)
        yield from (view.names(FEW_ROWS) for view in lists)
        yield from values
    for view in outer:
        yield from _identifiers(view, _SHORT_LIST)
    yield from in_turns(*map(_opening, outer))
    yield from (view.names() for view in views if view.table is not main)
    for view in outer:
        yield from _examples(view)
    if main.size > FEW_ROWS:
        yield from islice(_values(small, main), _FIRST_COLUMNS)
    yield from in_turns(*(map(view.describe, view.worths) for view in (*outer, *inner)))
    for view in inner:
        yield from islice(_odd(view), 2)
    for view in outer:
        yield from _identifiers(view, _LISTED_IF_ROOM)
        yield from _whole_columns(view)
    yield from (view.names() for view in small)


def _identifiers(view: TableView, longest: int) -> Iterator[Choice]:
    if view.table.size <= longest:
        # The odd row is the one that a model could not have guessed.
        yield from islice(_odd(view), 1)
        yield from (view.describe(column, longest) for column in view.identifiers[:1])


def _opening(view: TableView) -> Iterator[Choice]:
    """The columns, with those of few values before the others, and the oddest row among them."""
    columns = [*view.worths][:_FIRST_COLUMNS]
    if view.table.size <= _SHORT_LIST:
        yield from map(view.describe, columns[:2])
    yield from (view.names(FEW_ROWS), view.names())
    few = [column for column in columns if 1 < len(view.counts[column]) <= profile.FEW_VALUES]
    yield from map(view.describe, few[:3])
    yield from islice(_odd(view), 1)
    yield from (view.row(row, view.identifiers, _MATCHES) for row in view.matching[:1])
    yield from map(view.describe, (*few[3:], *columns))


def _odd(view: TableView) -> Iterator[Choice]:
    for row, columns in islice(view.odd.items(), _MOST_EXAMPLES):
        yield view.row(row, [*columns[:3], *view.identifiers], _ODD)


def _examples(view: TableView) -> Iterator[Choice]:
    """The odd rows and those that match the query, whole."""
    odd = [(row, _ODD) for row in islice(view.odd, _MOST_EXAMPLES)]
    matching = [(row, _MATCHES) for row in view.matching[:_MOST_EXAMPLES]]
    columns = [*view.identifiers, *islice(view.worths, _FIRST_COLUMNS)]
    for row, caption in (*odd[:1], *matching[:1], *odd[1:], *matching[1:]):
        yield view.row(row, [*columns, *view.odd.get(row, ())], caption)


def _whole_columns(view: TableView) -> Iterator[Choice]:
    """A short list's columns, each with every row. A long list shows how its first rows look."""
    if view.table.size > _SHORT_LIST:
        columns = [*view.identifiers, *islice(view.worths, _FIRST_COLUMNS)]
        yield from (view.row(row, columns, "first rows") for row in range(2))
        return
    keys = _keys(view)
    for column in view.worths:
        if column not in keys and len(view.counts[column]) > 1:
            yield view.whole(*keys, column)


def _keys(view: TableView) -> list[Column]:
    return [*view.identifiers[:1], *(each for each in view.table.columns if each.label == GROUP)]


def _values(views: Sequence[TableView], main: Table) -> Iterator[Choice]:
    """The columns of small tables, the most needed first."""
    ranked: list[tuple[float, Choice]] = []
    for view in views:
        table = view.table
        nearness = 1 if table is main else 0.8 if table.parent in (None, main) else 0.4
        if view.asked.intersection(terms(table.title)):
            nearness *= 1.3
        keys = _keys(view) if table.size > 1 else []
        for column, worth in view.worths.items():
            if table is main and column in view.identifiers:
                worth = max(worth, 1)
            is_empty = column.written.count(None) == table.size
            if not is_empty and not (table.size == 1 and is_long_text(column)):
                ranked.append((worth * nearness, view.whole(*keys, column)))
    return (choice for _, choice in sorted(ranked, key=lambda pair: -pair[0]))
