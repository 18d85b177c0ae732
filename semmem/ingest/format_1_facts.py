"""Writing into a store that began in format 1, whose facts must keep their ids.

Format 1 ignored case when it made an id, and read everything as sentences and single lines.
"""

from collections.abc import Sequence

from semmem.ingest.duplicates import fact_id, normal_form
from semmem.store.db.protocol import Sql
from semmem.store.tables import occurrences, settings
from semmem.store.tables.captures import Capture, NewCapture
from semmem.store.tables.occurrences import Occurrence


def last_capture(sql: Sql) -> int:
    """The id of the last capture that was written in format 1, or 0."""
    return settings.counter(sql, settings.WHOLE_STORE, "format 1 captures")


def with_known_ids(
    sql: Sql, about: NewCapture | Capture, rows: Sequence[Occurrence]
) -> Sequence[Occurrence]:
    """Give each row its format 1 fact id, if the store already has the same text under that id."""
    if not last_capture(sql):
        return rows
    old_ids, earlier = [], list[str]()
    for row in rows:
        as_prose = row._replace(type="prose")
        old_ids.append(
            fact_id(row.namespace, about.source, about.title, as_prose, earlier, _any_case)
        )
        earlier.append(row.text)
    known = {(old.fact, normal_form(old.text)) for old in occurrences.of_facts(sql, set(old_ids))}
    return [
        row._replace(fact=old) if (old, normal_form(row.text)) in known else row
        for row, old in zip(rows, old_ids, strict=True)
    ]


def is_read_differently(sql: Sql, known: Capture, rows: Sequence[Occurrence]) -> bool:
    """Whether `known` is a format 1 capture whose stored rows differ from the new `rows`."""
    if known.id > last_capture(sql) or known.origin != "source":
        return False
    old = [row for row in occurrences.of_capture(sql, known.id) if row.origin == "source"]
    return [(r.type, r.heading, r.text) for r in old] != [(r.type, r.heading, r.text) for r in rows]


def _any_case(text: str) -> str:
    return normal_form(text).casefold()
