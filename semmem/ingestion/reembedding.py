"""Embedding a whole store again. The new vectors wait beside the old until all are made."""

from __future__ import annotations

from dataclasses import replace

from semmem.billing import Meter
from semmem.ingestion.indexing import embedded_text
from semmem.records import Progress
from semmem.scope import Embedding
from semmem.store import captures, changes, jobs, occurrences, settings, vectors
from semmem.store.database import Database, Sql
from semmem.store.ids import fingerprint
from semmem.store.store import new_generation

_BATCH = 128
_UNSTAGED = "FROM vectors v WHERE NOT EXISTS (SELECT 1 FROM staged_vectors s WHERE s.id = v.id)"


def reembed(meter: Meter, embedding: Embedding, progress: Progress | None) -> None:
    """After an interruption, the same embedder carries on from where it stopped."""
    database, embedder = meter.database, fingerprint(embedding.name)
    dimensions = len(embedding.query("A model that cannot work should fail first.", meter))
    with database.write() as sql:
        sql.run("DELETE FROM staged_vectors WHERE embedder != ?", embedder)
        total = settings.counter(sql, settings.WHOLE_STORE, "vectors")
        done = sql.value("SELECT COUNT(*) FROM staged_vectors")
    last = -1
    while ids := _next_ids(database, last):
        _stage(meter, embedding, ids)
        last, done = ids[-1], done + len(ids)
        if progress:
            progress(done, max(done, total))
    with database.write() as sql:
        _switch(sql, embedding.name, dimensions)


def _next_ids(database: Database, last: int) -> list[int]:
    with database.read() as sql:
        return sql.column(f"SELECT id {_UNSTAGED} AND id > ? ORDER BY id LIMIT ?", last, _BATCH)


def _stage(meter: Meter, embedding: Embedding, ids: list[int]) -> None:
    with meter.database.read() as sql:
        rows = occurrences.select(sql, "id IN [?]", ids)
        found = captures.by_id(sql, {row.capture for row in rows})
    for namespace in {row.namespace for row in rows}:
        texts = {r.id: embedded_text(found[r.capture], r) for r in rows if r.namespace == namespace}
        distinct = [*dict.fromkeys(texts.values())]
        made = vectors.encode(embedding.documents(distinct, replace(meter, namespace=namespace)))
        by_text = dict(zip(distinct, made, strict=True))
        with meter.database.write() as sql:
            sql.many(
                """INSERT INTO staged_vectors (id, embedder, vector)
                SELECT id, ?, ? FROM vectors WHERE id = ? ON CONFLICT DO NOTHING""",
                [(fingerprint(embedding.name), by_text[text], id_) for id_, text in texts.items()],
            )


def _switch(sql: Sql, embedder: str, dimensions: int) -> None:
    # What was written since the last batch is queued like any other fact without a vector.
    late = occurrences.select(sql, f"id IN (SELECT id {_UNSTAGED})")
    jobs.add(sql, (jobs.Job(jobs.EMBED, row.id, row.id, row.namespace) for row in late))
    vectors.remove(sql, [row.id for row in late])
    sql.run("UPDATE vectors SET vector = s.vector FROM staged_vectors s WHERE s.id = vectors.id")
    sql.run("DELETE FROM staged_vectors")
    fresh = replace(
        settings.load(sql), embedder=embedder, dimensions=dimensions, generation=new_generation()
    )
    settings.save(sql, fresh)
    changes.log(sql, "reset", [0])
