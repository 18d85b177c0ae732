"""What the tools `remember` and `forget` tell a model, at the moment when it can mend a note."""

from collections.abc import Iterator, Sequence

import numpy as np

from semmem.models.embedders.protocol import unit
from semmem.present import Notice, Part, Say, fit, joined
from semmem.records import Fact
from semmem.retrieve.facts import facts_at
from semmem.retrieve.passages import Passage, parts_of
from semmem.runtime.scope import Scope
from semmem.store.ids import fact_number
from semmem.store.tables import captures, notes, occurrences, vectors
from semmem.text.times import to_ticks

# Most notes are about this, which makes all of them alike to an embedder.
_USUAL_SUBJECT = "The user"
# With that taken out, a note is suggested from this cosine on, and this share of the nearest one's.
_LEAST_COSINE, _SHARE_OF_NEAREST = 0.35, 0.7
_MOST_SUGGESTED = 3
_MOST_NAMED = 4


def remembered(scope: Scope, note: Fact, budget: int) -> str:
    """The note's name, what it closed, and the current notes that it may replace."""
    fact, since = fact_number(note.id) or 0, to_ticks(note.recorded_at)
    with scope.read() as sql:
        replaced = [r for r in occurrences.replaced_by(sql, [fact]) if (r.closed_at or 0) >= since]
        closed = facts_at(sql, replaced, scope.now())
    said = joined(Say.REMEMBERED(note.note, note.label), *_closed(closed))
    alike = _alike(scope, fact, [row.id for row in replaced])

    def show(chosen: Sequence[Passage]) -> list[Part]:
        return [said + Say.MAY_REPLACE(), *parts_of(chosen)] if chosen else [said]

    return fit(alike, show, budget, scope.count, mark=lambda _: (), patience=len(alike)).text


def forgotten(facts: Sequence[Fact]) -> str:
    return str(joined(*_closed(facts), Say.KEPT_ON_RECORD()))


def _closed(facts: Sequence[Fact]) -> Iterator[Notice]:
    named = [*{fact.id: fact.note for fact in facts if fact.note}.values()][:_MOST_NAMED]
    if named:
        yield Say.CLOSED_NOTES(", ".join(named))
    if others := len({fact.id for fact in facts}) - len(named):
        yield Say.CLOSED_STATEMENTS(others)


def _alike(scope: Scope, fact: int, replaced: list[int]) -> list[Passage]:
    """The open notes nearest to this one, unless those that it `replaced` are far nearer."""
    with scope.read() as sql:
        ids = notes.open_by_fact(sql, scope.namespace.id)
        stored = vectors.by_id(sql, [*ids.values(), *replaced])
    own = stored.pop(ids.get(fact, 0), None)
    if own is None or not stored:
        return []
    subject = scope.embedding.documents([_USUAL_SUBJECT], scope.meter)[0]
    every = vectors.decode([own, *stored.values()])
    every = unit(every - np.outer(every @ subject, subject))
    cosines = dict(zip(stored, (every[1:] @ every[0]).tolist(), strict=True))
    least = max(_LEAST_COSINE, _SHARE_OF_NEAREST * max(cosines.values()))
    near = (id_ for id_ in cosines if cosines[id_] >= least and id_ not in replaced)
    nearest = sorted(near, key=lambda id_: -cosines[id_])[:_MOST_SUGGESTED]
    with scope.read() as sql:
        rows = sorted(occurrences.by_id(sql, nearest), key=lambda row: -cosines[row.id])
        found = captures.by_id(sql, {row.capture for row in rows})
    return [Passage(row, found[row.capture]) for row in rows]
