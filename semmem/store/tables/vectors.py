"""The unit vectors in the record store, from which any index can be built.

A vector is `_INT8` and a byte for each number. Those from formats 1 and 2 stay float16.
The same text has the same vector, whose bytes are kept once: the other rows name their `original`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from operator import neg

import numpy as np
from numpy.typing import NDArray

from semmem.errors import ModelError
from semmem.store.db.protocol import Sql
from semmem.store.ids import capture_of, partition
from semmem.store.tables import changes, packs, settings
from semmem_backends.protocol import Points, Vectors

# Codes put near neighbours slightly out of order, so this many more are fetched, and rescored.
SPARE_CANDIDATES = 20
# As float16 this is a NaN, which no vector has.
_INT8 = b"\xff\xff"
_BYTES = "COALESCE((SELECT vector FROM vectors WHERE id = v.original), v.vector)"


def encode(vectors: Vectors) -> list[bytes]:
    """Each vector's largest number becomes ±127. Its length, which is 1, gives the scale back."""
    largest = np.abs(vectors).max(axis=1, keepdims=True).clip(1e-12)
    return [_INT8 + row.tobytes() for row in (vectors * (127 / largest)).round().astype(np.int8)]


def decode(blobs: Sequence[bytes]) -> Vectors:
    if all(blob.startswith(_INT8) for blob in blobs):  # twice as quick
        joined = np.frombuffer(b"".join(blobs), np.int8).reshape(len(blobs), -1)
        rows = joined[:, len(_INT8) :].astype(np.float32)
    else:
        rows = np.array([*map(_numbers, blobs)], np.float32)
    rows /= np.sqrt(np.einsum("nd,nd->n", rows, rows)).clip(1e-12)[:, None]
    return rows


def _numbers(blob: bytes) -> NDArray[np.int8 | np.float16]:
    if blob.startswith(_INT8):
        return np.frombuffer(blob, np.int8, offset=len(_INT8))
    return np.frombuffer(blob, "<f2")


def _sizes(dimensions: int) -> list[int]:
    """The bytes that a sound vector has, in either form."""
    return [len(_INT8) + dimensions, 2 * dimensions]


def known(sql: Sql, digests: Iterable[int]) -> dict[int, bytes]:
    """The stored vectors for these text hashes, by hash."""
    return dict(
        sql.all(
            f"""SELECT digest, {_BYTES} FROM vectors v
            WHERE id IN (SELECT MIN(id) FROM vectors WHERE digest IN [?] GROUP BY digest)""",
            [*digests],
        )
    )


def by_id(sql: Sql, ids: list[int]) -> dict[int, bytes]:
    return dict(sql.all(f"SELECT id, {_BYTES} FROM vectors v WHERE id IN [?]", ids))


def nearest_of(sql: Sql, ids: list[int], vector: Vectors, count: int) -> list[int]:
    """The `count` of `ids` that are nearest to `vector`, by the stored vectors."""
    sizes = _sizes(len(vector))
    found = {id_: blob for id_, blob in by_id(sql, ids).items() if len(blob) in sizes}
    cosines = np.einsum("nd,d->n", decode([*found.values()]), vector).tolist() if found else []
    return [id_ for _, id_ in sorted(zip(map(neg, cosines), found, strict=True))[:count]]


def ids_after(sql: Sql, last: int, limit: int) -> list[int]:
    return sql.column("SELECT id FROM vectors WHERE id > ? ORDER BY id LIMIT ?", last, limit)


def add(sql: Sql, embedder: str, rows: Sequence[tuple[int, int, bytes]]) -> None:
    """Store (occurrence, digest, vector) rows, for the occurrences that still lack a vector."""
    ids = [row[0] for row in rows]
    lacking = packs.existing(sql, ids).difference(by_id(sql, ids))
    if not lacking:
        return
    stored = settings.load(sql)
    settings.refuse_conflict(stored, embedder=embedder)
    dimensions = len(_numbers(rows[0][2]))
    if not stored.dimensions:
        settings.save(sql, replace(stored, dimensions=dimensions))
    check_dimensions(stored, dimensions)
    _insert(sql, [row for row in rows if row[0] in lacking])
    settings.add_to_total(sql, "vectors", len(lacking))
    changes.log(sql, "put", lacking)


def _insert(sql: Sql, rows: Sequence[tuple[int, int, bytes]]) -> None:
    found = sql.all(
        """SELECT digest, COALESCE(original, id) FROM vectors
        WHERE id IN (SELECT MIN(id) FROM vectors WHERE digest IN [?] GROUP BY digest)""",
        [digest for _, digest, _ in rows],
    )
    originals: dict[int, int] = dict(found)
    values: list[tuple[int, int, bytes, int | None]] = []
    for id_, digest, vector in rows:
        original = originals.setdefault(digest, id_)
        values.append(
            (id_, digest, vector, None) if original == id_ else (id_, digest, b"", original)
        )
    sql.many("INSERT INTO vectors (id, digest, vector, original) VALUES (?, ?, ?, ?)", values)


def remove(sql: Sql, ids: list[int]) -> None:
    _hand_down(sql, ids)
    removed = sql.run("DELETE FROM vectors WHERE id IN [?]", ids)
    sql.run("DELETE FROM staged_vectors WHERE id IN [?]", ids)
    settings.add_to_total(sql, "vectors", -removed)


def _hand_down(sql: Sql, going: list[int]) -> None:
    """Move the bytes of each original that goes to the first of its copies that stays."""
    heirs = sql.all(
        """SELECT MIN(c.id), v.id, v.digest FROM vectors v
        JOIN vectors c ON c.digest = v.digest AND c.original = v.id
        WHERE v.id IN [?] AND v.original IS NULL AND NOT (c.id + 0 IN [?])
        GROUP BY v.id, v.digest""",
        *(going, going),
    )
    sql.many("UPDATE vectors SET original = ? WHERE original = ? AND digest = ?", heirs)
    sql.many(
        """UPDATE vectors SET original = NULL, vector = (SELECT vector FROM vectors WHERE id = ?)
        WHERE id = ?""",
        [(original, heir) for heir, original, _ in heirs],
    )


def recount(sql: Sql) -> None:
    settings.set_counter(sql, settings.WHOLE_STORE, "vectors", count(sql))


def count(sql: Sql) -> int:
    return int(sql.value("SELECT COUNT(*) FROM vectors"))


def unsound(sql: Sql) -> list[int]:
    """The vectors that have the wrong length, or no occurrence."""
    return sql.column(
        f"""SELECT id FROM vectors v WHERE length({_BYTES}) NOT IN (?, ?)
        OR NOT EXISTS (SELECT 1 FROM occurrences o WHERE {packs.holds("v.id")})""",
        *_sizes(settings.load(sql).dimensions),
    )


def sample_ids(sql: Sql, size: int) -> list[int]:
    return sql.column("SELECT MIN(id) FROM vectors GROUP BY digest ORDER BY digest LIMIT ?", size)


def distinct(sql: Sql, namespace: int, limit: int) -> list[bytes]:
    """A sample of a namespace's vectors, one for each text."""
    return sql.column(
        f"""SELECT {_BYTES} FROM vectors v WHERE id IN (
            SELECT MIN(v.id) FROM vectors v JOIN occurrences o ON {packs.holds("v.id")}
            WHERE o.namespace = ? GROUP BY v.digest ORDER BY v.digest LIMIT ?)""",
        namespace,
        limit,
    )


def check_dimensions(stored: settings.Settings, dimensions: int) -> None:
    if stored.dimensions and stored.dimensions != dimensions:
        raise ModelError(
            f"The embedder {stored.embedder!r} gave {dimensions} numbers, but this store's "
            f"vectors have {stored.dimensions}; a changed model needs a new name, and a reindex."
        )


def points(sql: Sql, ids: list[int]) -> Points | None:
    """What an index should hold for those of `ids` that have a vector."""
    rows = sql.all(
        f"""SELECT v.id, o.namespace, o.valid_to, {_BYTES}
        FROM vectors v JOIN occurrences o ON {packs.holds("v.id")} WHERE v.id IN [?]""",
        ids,
    )
    if not rows:
        return None
    return Points(
        ids=[row[0] for row in rows],
        vectors=decode([row[3] for row in rows]),
        partitions=[partition(row[1], closed=row[2] is not None) for row in rows],
        groups=[capture_of(row[0]) for row in rows],
    )


def resume_staging(sql: Sql, embedder: int) -> int:
    """Keep only the staged vectors that this embedder made, and count them."""
    sql.run("DELETE FROM staged_vectors WHERE embedder != ?", embedder)
    return int(sql.value("SELECT COUNT(*) FROM staged_vectors"))


def unstaged(sql: Sql, after: int = -1, limit: int = 2**62) -> list[int]:
    return sql.column(
        """SELECT id FROM vectors v WHERE id > ?
        AND NOT EXISTS (SELECT 1 FROM staged_vectors s WHERE s.id = v.id) ORDER BY id LIMIT ?""",
        *(after, limit),
    )


def stage(sql: Sql, embedder: int, by_occurrence: Mapping[int, bytes]) -> None:
    sql.many(
        """INSERT INTO staged_vectors (id, embedder, vector)
        SELECT id, ?, ? FROM vectors WHERE id = ? ON CONFLICT DO NOTHING""",
        [(embedder, vector, id_) for id_, vector in by_occurrence.items()],
    )


def adopt_staged(sql: Sql) -> None:
    sql.run(
        """UPDATE vectors SET vector = s.vector FROM staged_vectors s
        WHERE s.id = vectors.id AND original IS NULL"""
    )
    sql.run("DELETE FROM staged_vectors")
