"""Where a capture's facts stand: their lines, pages, spans and headings."""

from collections.abc import Iterable

from semmem.store.db.protocol import Sql
from semmem.store.ids import id_range
from semmem.store.occurrence import Occurrence
from semmem.store.tables import packs
from semmem.store.tables.occurrences import between, fields, ids_where, select

_SPAN = ("span_start", "span_end")


def last_up_to_line(sql: Sql, capture: int, line: int) -> Occurrence | None:
    """The first fact of the last line that starts no later than `line`."""
    nearest = sql.one(
        """SELECT id, more FROM occurrences WHERE id BETWEEN ? AND ? AND line <= ?
        ORDER BY line DESC, id LIMIT 1""",
        *(*id_range(capture), line),
    )
    if nearest is None:
        return None
    # A long line may have begun in the pack before.
    first = max(nearest[0] - (1 << packs.BITS), id_range(capture)[0])
    rows = between(sql, first, sum(nearest))
    earlier = (row for row in rows if row.line is not None and row.line <= line)
    return max(earlier, key=lambda row: row.line or 0)


def first_from_page(sql: Sql, capture: int, page: int) -> Occurrence | None:
    order = "ORDER BY id LIMIT 1"
    rows = select(sql, f"id BETWEEN ? AND ? AND page >= ? {order}", *id_range(capture), page)
    return rows[0] if rows else None


def first_verbatim_after(sql: Sql, capture: int, offset: int) -> int | None:
    """Start offset of the first "code" or "line" fact that ends after `offset`."""
    condition = "type IN ('code', 'line') AND span_end > ? ORDER BY id LIMIT 1"
    found = fields(sql, _SPAN, f"id BETWEEN ? AND ? AND {condition}", *id_range(capture), offset)
    return next((start for _, start, end in found if end > offset), None)


def spans(sql: Sql, capture: int) -> list[tuple[int, int, int]]:
    """The start, end and id of each fact that quotes the capture word for word, in order."""
    found = fields(sql, _SPAN, "id BETWEEN ? AND ? AND origin != 'model'", *id_range(capture))
    return [(start, end, id_) for id_, start, end in found]


def page_ends(sql: Sql, capture: int) -> list[tuple[int, int]]:
    """The page and the end of each fact that has a page, in order."""
    condition = "id BETWEEN ? AND ? AND origin != 'model' AND page IS NOT NULL"
    found = fields(sql, ("page", "span_end"), condition, *id_range(capture))
    return [(page, end) for _, page, end in found]


def types_in(sql: Sql, capture: int) -> set[str]:
    statement = "SELECT DISTINCT type FROM occurrences WHERE id BETWEEN ? AND ?"
    return set(sql.column(statement, *id_range(capture)))


def count_records(sql: Sql, capture: int) -> int:
    return len(ids_where(sql, "id BETWEEN ? AND ? AND type = 'record'", *id_range(capture)))


def headings(sql: Sql, captures: Iterable[int]) -> list[str]:
    statement = "SELECT DISTINCT heading FROM occurrences WHERE id BETWEEN ? AND ?"
    return [each for id_ in captures for each in sql.column(statement, *id_range(id_)) if each]
