"""A thread's end, at which the messages since its last one become facts."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, Self

from semmem.ingest.pipeline import Details, prepare
from semmem.ingest.write import Batch, Written, write
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.ids import occurrence_id
from semmem.store.tables import links, settings, threads
from semmem.store.tables.threads import MessageRow, ThreadRow
from semmem.text import printing, times


class Ending(NamedTuple):
    """Messages, and their facts ready to write."""

    thread: ThreadRow
    said: Sequence[MessageRow]
    batch: Batch

    @classmethod
    def of(cls, scope: Scope, thread: ThreadRow, said: Sequence[MessageRow]) -> Self:
        by_day = groupby(said, lambda row: row.time // times.DAY)
        days = [_prepared(scope, thread, [*rows]) for _, rows in by_day]
        drafts = [draft for day in days for draft in day.drafts]
        warnings = tuple(warning for day in days for warning in day.warnings)
        return cls(thread, said, Batch(drafts, "", sum(day.secrets for day in days), warnings))

    def write(self, sql: Sql, scope: Scope, current: ThreadRow) -> Written | None:
        """Store the facts, linked to their messages, unless an erasure has changed those."""
        if threads.messages(sql, current, self.thread.ingested_to, len(self.said)) != self.said:
            return None
        written = write(sql, scope, self.batch)
        for draft, capture in zip(self.batch.drafts, written.captures, strict=True):
            for number, group in groupby(enumerate(draft.turns), key=itemgetter(1)):
                if number is not None:
                    ids = (occurrence_id(capture.id, position) for position, _ in group)
                    links.add(sql, current.namespace, "message", current.id, ids, number)
        if current.ingested_to < self.said[-1].number:
            threads.save(sql, current._replace(ingested_to=self.said[-1].number))
            settings.add_to_counter(sql, current.namespace, "endings")
        return written


def _prepared(scope: Scope, thread: ThreadRow, rows: Sequence[MessageRow]) -> Batch:
    """One day's messages, whose turns are their numbers in the thread."""
    said = [
        {
            # With its number, a message that repeats an earlier one is never taken for a retry.
            "number": row.number,
            "time": times.to_datetime(row.time).isoformat(),
            "role": "tool" if row.type == "tool_result" else row.role,
            "speaker": row.speaker or row.role,
            "content": row.content.replace(printing.ERASED, ""),
        }
        for row in rows
    ]
    date = times.to_datetime(rows[-1].time)
    batch = prepare(scope, said, Details(thread.source, date=date, allow_blank=True))
    drafts = [
        replace(draft, turns=[None if at is None else rows[at].number for at in draft.turns])
        for draft in batch.drafts
    ]
    return replace(batch, drafts=drafts)
