"""Finds a speaker's earlier statements for the extractor, and closes those it says are replaced."""

from collections.abc import Sequence

import numpy as np

from semmem.store.db.protocol import Sql
from semmem.store.fact_ids import normal_form
from semmem.store.ids import partition
from semmem.store.tables import captures, occurrences, vectors
from semmem.store.tables.occurrences import Occurrence
from semmem.text.terms import terms
from semmem.upkeep import closing

_SHOWN = 10
_CONSIDERED = 2_000


def near_statements(sql: Sql, sentences: Sequence[Occurrence]) -> list[Occurrence]:
    """Earlier statements by the passage's speakers, and notes naming them, most similar first."""
    speakers = {row.speaker for row in sentences if row.is_a_persons}
    first = sentences[0]
    prefix = partition(first.namespace, closed=False)
    tokens = [prefix + term for speaker in speakers for term in terms(speaker or "")[:1]]
    ids = {int(id_) for found in sql.postings(tokens, 0, 2**62, _CONSIDERED) for id_ in found}
    rows = occurrences.by_id(sql, ids)
    found = captures.by_id(sql, {first.capture, *(row.capture for row in rows)})

    def when(row: Occurrence) -> tuple[int, int, int]:
        return found[row.capture].valid_from, row.capture, row.span_start

    earlier = [
        row
        for row in rows
        if (row.speaker in speakers or row.origin == "note") and when(row) < when(first)
    ]
    # If a fact was extracted from a sentence, show the fact and omit the sentence.
    gists = [row for row in earlier if row.origin == "model"]
    quoted = {row.id for row in occurrences.overlapping(sql, gists) if row.origin == "source"}
    newest_first = {row.fact: row for row in reversed(earlier) if row.id not in quoted}
    return _nearest(sql, [*newest_first.values()], sentences)[:_SHOWN]


def close_replaced(
    sql: Sql, new: Occurrence, named: object, statements: Sequence[Occurrence], now: int
) -> None:
    """Close the statement that the model says `new` replaces, if the same speaker made it."""
    if not isinstance(named, str) or new.speaker is None or not new.is_a_persons:
        return
    wanted = normal_form(named).casefold().removeprefix("- ")
    for old in statements:
        is_theirs = old.speaker == new.speaker or (
            old.origin == "note" and set(terms(new.speaker)[:1]) <= set(old.terms.split())
        )
        came_first = old.capture != new.capture or old.span_end <= new.span_start
        spellings = (normal_form(text).casefold() for text in (old.text, line(old)))
        if is_theirs and came_first and wanted in spellings:
            rows = occurrences.of_fact(sql, old.namespace, old.fact)
            found = captures.by_id(sql, {new.capture, *(row.capture for row in rows)})
            at = found[new.capture].valid_from
            rows = [row for row in rows if found[row.capture].valid_from <= at]
            closing.replace(sql, closing.with_spoken_quotes(sql, rows), new, at, now, "replaced")


def line(row: Occurrence) -> str:
    return " ".join((f"{row.speaker}: {row.text}" if row.speaker else row.text).split())


def _nearest(sql: Sql, rows: list[Occurrence], sentences: Sequence[Occurrence]) -> list[Occurrence]:
    """Sort by cosine to the passage. Rows that have no vector yet come first."""
    asked = vectors.by_id(sql, [row.id for row in sentences])
    known = vectors.by_id(sql, [row.id for row in rows])
    if not asked or not known:
        return rows
    cosines = vectors.decode([*known.values()]) @ vectors.decode([*asked.values()]).T
    best = dict(zip(known, np.max(cosines, axis=1).tolist(), strict=True))
    return sorted(rows, key=lambda row: -best.get(row.id, 1))
