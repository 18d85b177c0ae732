"""`doctor`: check a whole store's records against what is derived from them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from semmem.errors import StoreError
from semmem.models.embedders import Vectors
from semmem.records import Diagnosis
from semmem.reindexing import reindex
from semmem.scope import Scope
from semmem.store import captures, changes, jobs, occurrences, settings, vectors
from semmem.store.database import Sql
from semmem.store.occurrences import Occurrence
from semmem.store.store import UNSCRUBBED

_PROBES = 200
_FOUND = 50
# A sound graph can miss a point: Chroma's parallel insertion now and then leaves one unlinked.
_SHARE_A_GRAPH_MAY_MISS = 0.05
_UNQUEUED = """NOT EXISTS (SELECT 1 FROM vectors v WHERE v.id = o.id) AND NOT EXISTS (
    SELECT 1 FROM jobs j WHERE task = 'embed' AND first_id BETWEEN o.id - 1000 AND o.id
    AND last_id >= o.id)"""
_UNSOUND = """SELECT id FROM vectors v WHERE length(vector) != ?
    OR NOT EXISTS (SELECT 1 FROM occurrences o WHERE o.id = v.id)"""


def doctor(scope: Scope, repair: bool) -> Diagnosis:
    def written(mend: Callable[[Sql], None]) -> None:
        with scope.write() as sql:
            mend(sql)

    repaired, problems = [], []
    for check, mend in (
        (_keywords, partial(written, occurrences.reindex_keywords)),
        (_vectors, partial(written, _queue_vectors)),
        (_index, partial(reindex, scope, None, None, None, None)),
        (_records, None),
        (_traces, scope.store.scrub),
    ):
        problem = check(scope)
        if problem and repair and mend:
            mend()
            if check(scope) is None:
                repaired.append(problem)
                continue
        if problem:
            problems.append(problem)
    return Diagnosis(repaired, problems)


def _batches(sql: Sql) -> Iterator[list[Occurrence]]:
    last = -1
    while rows := occurrences.select(sql, "id > ? ORDER BY id LIMIT 2000", last):
        yield rows
        last = rows[-1].id


def _keywords(scope: Scope) -> str | None:
    """Each fact is looked up by its longest keyword."""
    try:
        with scope.read() as sql:
            missing = 0
            for rows in _batches(sql):
                entries = map(occurrences.keyword_entry, rows)
                probes = {id_: max(tokens.split(), key=len) for id_, tokens in entries if tokens}
                tokens = [*set(probes.values())]
                found = sql.postings(tokens, rows[0].id, rows[-1].id, 2 * len(rows))
                held = {(t, int(i)) for t, ids in zip(tokens, found, strict=True) for i in ids}
                missing += sum((token, id_) not in held for id_, token in probes.items())
    except StoreError as error:
        return f"The keyword index cannot be read. {error}"
    return f"The keyword index lacks {missing:,} fact(s)." if missing else None


def _vectors(scope: Scope) -> str | None:
    with scope.read() as sql:
        wrong = len(sql.column(_UNSOUND, 2 * settings.load(sql).dimensions))
        wrong += sql.value(f"SELECT COUNT(*) FROM occurrences o WHERE {_UNQUEUED}")
    return f"{wrong:,} vector(s) are missing or unsound." if wrong else None


def _queue_vectors(sql: Sql) -> None:
    unsound = sql.column(_UNSOUND, 2 * settings.load(sql).dimensions)
    vectors.remove(sql, unsound)
    lacking = occurrences.select(sql, _UNQUEUED)
    jobs.add(sql, (jobs.Job(jobs.EMBED, row.id, row.id, row.namespace) for row in lacking))
    vectors.recount(sql)


def _index(scope: Scope) -> str | None:
    """The count must match, and a sample of vectors must find themselves."""
    with scope.read() as sql:
        stored, seq = settings.load(sql), changes.newest(sql)
        if sql.one(f"{_UNSOUND} LIMIT 1", 2 * stored.dimensions):
            return "The vector index cannot be checked while vectors are unsound."
        expected = sql.value("SELECT COUNT(*) FROM vectors")
        ids = sql.column(
            "SELECT MIN(id) FROM vectors GROUP BY digest ORDER BY digest LIMIT ?", _PROBES
        )
        sample = vectors.points(sql, ids)
    index = scope.store.index(stored)
    held, lost = index.count(), 0
    for probe in sample.batches(1) if sample else ():
        found = index.search(probe.vectors[0], _FOUND, probe.partitions, probe.groups)
        found = found or []
        lost += probe.ids[0] not in found and not _is_crowded_out(scope, probe.vectors[0], found)
    with scope.read() as sql:
        if changes.newest(sql) != seq:
            return None  # others are writing, so the two were never meant to agree
    if held != expected or lost > _SHARE_A_GRAPH_MAY_MISS * len(ids):
        return f"The vector index holds {held:,} of {expected:,} points; {lost} probe(s) failed."
    return None


def _is_crowded_out(scope: Scope, vector: Vectors, found: list[int]) -> bool:
    """Whether all that was found is as near to `vector` as it is to itself."""
    with scope.read() as sql:
        others = [*vectors.by_id(sql, found).values()]
    if len(others) < _FOUND:
        return False
    return bool((vectors.decode(others) @ vector).min() >= 0.99 * (vector @ vector))


def _records(scope: Scope) -> str | None:
    advice = "restore the store from a backup"
    with scope.read() as sql:
        if damage := sql.damage():
            return f"The database is damaged ({damage}); {advice}."
        wrong, capture, text = 0, None, ""
        for row in (row for rows in _batches(sql) for row in rows):
            if row.capture != capture:
                capture, text = row.capture, captures.text(sql, row.capture) or ""
            wrong += text[row.span_start : row.span_end] != (row.quote or row.text)
    return f"{wrong:,} quote(s) differ from their source's text; {advice}." if wrong else None


def _traces(scope: Scope) -> str | None:
    return None if scope.store.unscrubbed_erasures() is None else UNSCRUBBED
