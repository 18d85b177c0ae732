"""Checksums of erased sentences and labels. They tell semmem's earlier output from new text."""

from collections.abc import Iterable

from semmem.store.db.protocol import Sql
from semmem.store.ids import fingerprint


def add(sql: Sql, namespace: int, texts: Iterable[str]) -> None:
    sql.many(
        "INSERT INTO erased (namespace, checksum) VALUES (?, ?) ON CONFLICT DO NOTHING",
        [(namespace, fingerprint("erased", namespace, text)) for text in texts],
    )


def holds(sql: Sql, namespace: int, text: str) -> bool:
    statement = "SELECT 1 FROM erased WHERE namespace = ? AND checksum = ?"
    return sql.one(statement, namespace, fingerprint("erased", namespace, text)) is not None


def clear(sql: Sql, namespace: int) -> None:
    sql.run("DELETE FROM erased WHERE namespace = ?", namespace)
