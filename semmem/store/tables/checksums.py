"""Checksums that let ingestion recognize semmem's own output when it is passed back in.

They cover text that the records do not hold: digests, and erased sentences and labels.
"""

from collections.abc import Iterable

from semmem.store.db.protocol import Sql
from semmem.store.ids import fingerprint


def add(sql: Sql, namespace: int, texts: Iterable[str]) -> int:
    """Store the checksums of `texts`, and return how many were new."""
    wanted = {fingerprint("shown", namespace, text) for text in texts}
    statement = "SELECT checksum FROM checksums WHERE namespace = ? AND checksum IN [?]"
    new = wanted.difference(sql.column(statement, namespace, [*wanted]))
    rows = [(namespace, checksum) for checksum in new]
    sql.many("INSERT INTO checksums (namespace, checksum) VALUES (?, ?)", rows)
    return len(new)


def holds(sql: Sql, namespace: int, text: str) -> bool:
    statement = "SELECT 1 FROM checksums WHERE namespace = ? AND checksum = ?"
    return sql.one(statement, namespace, fingerprint("shown", namespace, text)) is not None


def clear(sql: Sql, namespace: int) -> None:
    sql.run("DELETE FROM checksums WHERE namespace = ?", namespace)
