"""A note or a message that was repeated later is shown as of the last time.

Otherwise, of "A", "B" and "A" again, "B" could pass for the latest.
"""

from collections.abc import Callable, Hashable, Sequence

from semmem.retrieve.pool import Pool
from semmem.store.db.protocol import Sql
from semmem.store.fact_ids import normal_form
from semmem.store.ids import capture_of
from semmem.store.tables import validity
from semmem.store.tables.occurrences import Occurrence
from semmem.text.periods import period_in
from semmem.text.pronouns import lacks_subject, opens_with_pronoun


def last_times(sql: Sql, rows: Sequence[Occurrence], allows: Callable[[int], bool]) -> list[int]:
    """The id of the last statement of each note and message, in the allowed captures."""
    facts = {row.fact for row in rows if row.speaker or row.origin == "note"}
    stated = validity.open_in_order_of_time(sql, facts) if facts else []
    return [*{fact: id_ for fact, id_ in stated if allows(capture_of(id_))}.values()]


def as_last_told(
    pool: Pool, rows: Sequence[Occurrence], what_it_says: Callable[[Occurrence], Hashable]
) -> list[Occurrence]:
    """`rows`, each replaced by its last statement, unless the query asks about its own time."""
    told = {
        row.id: time
        for row, capture in zip(pool.rows, pool.row_captures, strict=True)
        if (time := capture.told_at(row)) is not None
    }
    if not told:
        return [*rows]
    copies = [row for row in pool.rows if row.id in told]
    copies.sort(key=lambda row: (row.valid_to is None, told[row.id], row.id))
    last = {what_it_says(row): row for row in copies}
    start, end = period_in(pool.query, pool.now) or (0, 0)
    # "Keep it up!" is wanted for the rest of its message, which a later copy does not have.
    asides = set(pool.ids[pool.cosines < pool.blocks.best(pool.cosines)].tolist())

    def latest(row: Occurrence) -> Occurrence:
        stays = row.id not in told or row.id in asides or start <= told[row.id] < end
        return row if stays else last[what_it_says(row)]

    return [*dict.fromkeys(map(latest, rows))]


def its_fact(row: Occurrence) -> Hashable:
    return row.fact


def its_words(row: Occurrence) -> Hashable:
    """A sentence about "my bike" is a fact of its own in each thread, but says the same in all."""
    if row.speaker and not (opens_with_pronoun(row.text) or lacks_subject(row.text)):
        return row.speaker, normal_form(row.text)
    return row.fact
