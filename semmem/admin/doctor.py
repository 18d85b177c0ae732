"""`doctor`: check that a store's indexes, vectors and quotes agree with its records."""

import logging
from collections.abc import Callable
from functools import partial

from semmem.admin.reindex import reindex
from semmem.errors import ModelError, StoreError
from semmem.models.embedders.protocol import Vectors
from semmem.records import Diagnosis
from semmem.runtime.embedding_language import language_advice
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.store import UNSCRUBBED
from semmem.store.tables import captures, changes, jobs, occurrences, settings, text_pieces, vectors

_PROBES = 200
_FOUND = 50
# Share of probe vectors that a healthy HNSW index may miss: Chroma's parallel insertion
# occasionally leaves a point unlinked.
_SHARE_A_GRAPH_MAY_MISS = 0.05


def doctor(scope: Scope, repair: bool) -> Diagnosis:
    def written(mend: Callable[[Sql], None]) -> None:
        with scope.store.database.write() as sql:
            mend(sql)

    if damage := _unreadable(scope):  # every other check reads the texts
        return Diagnosis([], [damage])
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
    _advise_on_language(scope)
    return Diagnosis(repaired, problems)


def _advise_on_language(scope: Scope) -> None:
    """It goes to the log, since the store is sound either way."""
    try:
        advice = language_advice(scope.store)
    except (ModelError, StoreError) as error:
        advice = f"The store's language was not checked. {error}"
    if advice:
        logging.getLogger("semmem").warning(advice)


def _unreadable(scope: Scope) -> str | None:
    try:
        with scope.read() as sql:
            text_pieces.verify(sql)
    except StoreError as error:
        return str(error)
    return None


def _keywords(scope: Scope) -> str | None:
    """Check the keyword index by looking up each fact under its longest keyword."""
    try:
        with scope.read() as sql:
            missing = 0
            for rows in occurrences.in_batches(sql):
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
        wrong = len(vectors.unsound(sql)) + len(occurrences.neither_embedded_nor_queued(sql))
    return f"{wrong:,} vector(s) are missing or unsound." if wrong else None


def _queue_vectors(sql: Sql) -> None:
    vectors.remove(sql, vectors.unsound(sql))
    lacking = occurrences.neither_embedded_nor_queued(sql)
    jobs.add(sql, (jobs.Job(jobs.EMBED, row.id, row.id, row.namespace) for row in lacking))
    vectors.recount(sql)


def _index(scope: Scope) -> str | None:
    """Check the vector index's point count, and that searches for sampled vectors return them."""
    with scope.read() as sql:
        stored, seq = settings.load(sql), changes.newest(sql)
        if vectors.unsound(sql):
            return "The vector index cannot be checked while vectors are unsound."
        expected, ids = vectors.count(sql), vectors.sample_ids(sql, _PROBES)
        sample = vectors.points(sql, ids)
    index = scope.store.index(stored)
    held, lost = index.count(), 0
    for probe in sample.batches(1) if sample else ():
        found = index.search(probe.vectors[0], _FOUND, probe.partitions, probe.groups)
        found = found or []
        lost += probe.ids[0] not in found and not _is_crowded_out(scope, probe.vectors[0], found)
    with scope.read() as sql:
        if changes.newest(sql) != seq:
            return None  # a concurrent write explains any difference
    if held != expected or lost > _SHARE_A_GRAPH_MAY_MISS * len(ids):
        return f"The vector index holds {held:,} of {expected:,} points; {lost} probe(s) failed."
    return None


def _is_crowded_out(scope: Scope, vector: Vectors, found: list[int]) -> bool:
    """Whether near-duplicates of `vector` fill the results, so that it may rightly be absent."""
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
        for row in (row for rows in occurrences.in_batches(sql) for row in rows):
            if row.capture != capture:
                capture, text = row.capture, captures.text(sql, row.capture)
            wrong += text[row.span_start : row.span_end] != (row.quote or row.text)
    return f"{wrong:,} quote(s) differ from their source's text; {advice}." if wrong else None


def _traces(scope: Scope) -> str | None:
    return None if scope.store.unscrubbed_erasures() is None else UNSCRUBBED
