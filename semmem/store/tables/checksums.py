"""Checksums of text that the records do not hold: digests, notices, and what was erased.

They let ingestion recognize semmem's own output, and keep `sync` from undoing an erasure.
"""

from collections.abc import Iterable

from semmem.store.db.protocol import Sql
from semmem.store.ids import fingerprint


def add(sql: Sql, namespace: int, texts: Iterable[str]) -> int:
    """Store the checksums of `texts`, and return how many were new."""
    wanted = set(texts)
    new = wanted - held(sql, namespace, wanted)
    rows = [(namespace, fingerprint("shown", namespace, text)) for text in new]
    sql.many("INSERT INTO checksums (namespace, checksum) VALUES (?, ?)", rows)
    return len(new)


def held(sql: Sql, namespace: int, texts: Iterable[str]) -> set[str]:
    """Those of `texts` whose checksums are stored."""
    wanted = {fingerprint("shown", namespace, text): text for text in texts}
    statement = "SELECT checksum FROM checksums WHERE namespace = ? AND checksum IN [?]"
    return {wanted[checksum] for checksum in sql.column(statement, namespace, [*wanted])}


def holds(sql: Sql, namespace: int, text: str) -> bool:
    return bool(held(sql, namespace, [text]))


def clear(sql: Sql, namespace: int) -> None:
    sql.run("DELETE FROM checksums WHERE namespace = ?", namespace)
