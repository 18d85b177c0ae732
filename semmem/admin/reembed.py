"""Re-embedding a whole store. New vectors are staged, then swapped in once all are ready."""

from dataclasses import replace

from semmem.records import Progress
from semmem.runtime.billing import Meter
from semmem.runtime.embedding import Embedding, embedded_text
from semmem.store.db.protocol import Database, Sql
from semmem.store.ids import fingerprint
from semmem.store.store import new_generation
from semmem.store.tables import captures, changes, jobs, occurrences, settings, vectors

_BATCH = 128


def reembed(meter: Meter, embedding: Embedding, progress: Progress | None) -> None:
    """Re-embed every fact. An interrupted run resumes if it is given the same embedder."""
    database, embedder = meter.database, fingerprint(embedding.name)
    dimensions = len(embedding.query("A model that cannot work should fail first.", meter))
    with database.write() as sql:
        total = settings.counter(sql, settings.WHOLE_STORE, "vectors")
        done = vectors.resume_staging(sql, embedder)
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
        return vectors.unstaged(sql, last, _BATCH)


def _stage(meter: Meter, embedding: Embedding, ids: list[int]) -> None:
    with meter.database.read() as sql:
        rows = occurrences.by_id(sql, ids)
        found = captures.by_id(sql, {row.capture for row in rows})
    for namespace in {row.namespace for row in rows}:
        texts = {r.id: embedded_text(found[r.capture], r) for r in rows if r.namespace == namespace}
        distinct = [*dict.fromkeys(texts.values())]
        made = vectors.encode(embedding.documents(distinct, replace(meter, namespace=namespace)))
        by_text = dict(zip(distinct, made, strict=True))
        with meter.database.write(namespace) as sql:
            staged = {id_: by_text[text] for id_, text in texts.items()}
            vectors.stage(sql, fingerprint(embedding.name), staged)


def _switch(sql: Sql, embedder: str, dimensions: int) -> None:
    # Facts written since the last batch have no staged vector, so queue them for embedding.
    late = occurrences.by_id(sql, vectors.unstaged(sql))
    jobs.add(sql, (jobs.Job(jobs.EMBED, row.id, row.id, row.namespace) for row in late))
    vectors.remove(sql, [row.id for row in late])
    vectors.adopt_staged(sql)
    fresh = replace(
        settings.load(sql), embedder=embedder, dimensions=dimensions, generation=new_generation()
    )
    settings.save(sql, fresh)
    changes.log(sql, "reset", [0])
