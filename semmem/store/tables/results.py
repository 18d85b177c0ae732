"""Tool results, each with a permanent handle such as R7."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace, fingerprint
from semmem.store.tables import text_pieces
from semmem.store.tables.repeats import Run
from semmem.store.tables.settings import add_to_counter


def ensure(sql: Sql, namespace: Namespace, raw: str, captures: Sequence[int]) -> tuple[int, bool]:
    """Store a result unless an identical one exists. Returns its number, and whether it is new."""
    digest = fingerprint(namespace.id, raw, *captures)
    known: int | None = sql.value("SELECT MIN(number) FROM results WHERE digest = ?", digest)
    if known is not None:
        return known, False
    held = len(captures) == 1 and raw == text_pieces.whole(sql, captures[0], raw=True)
    kept = None if held else text_pieces.compressed(raw)
    return _add(sql, namespace, digest, kept, captures), True


def add_copy(sql: Sql, namespace: Namespace, number: int) -> int:
    """Give what a result holds another handle, for another run that gave the same."""
    statement = "SELECT digest, raw FROM results WHERE namespace = ? AND number = ?"
    ((digest, raw),) = sql.all(statement, namespace.id, number)
    return _add(sql, namespace, digest, raw, captures_of(sql, namespace, number))


def _add(
    sql: Sql, namespace: Namespace, digest: int, raw: bytes | None, captures: Sequence[int]
) -> int:
    number = add_to_counter(sql, namespace.id, "results")
    statement = "SELECT MAX(source), MAX(recorded_at) FROM captures WHERE id IN [?]"
    ((source, recorded_at),) = sql.all(statement, [*captures])
    sql.insert(
        "results",
        namespace=namespace.id,
        number=number,
        digest=digest,
        raw=raw,
        source=source if len(captures) == 1 else None,
        series=number,
        seen_at=recorded_at,
    )
    sql.many(
        "INSERT INTO result_captures (namespace, number, position, capture) VALUES (?, ?, ?, ?)",
        [(namespace.id, number, position, capture) for position, capture in enumerate(captures)],
    )
    return number


def save_run(sql: Sql, namespace: Namespace, run: Run) -> None:
    columns = ", ".join(f"{name} = ?" for name in Run._fields[1:])
    statement = f"UPDATE results SET {columns} WHERE namespace = ? AND number = ?"
    sql.run(statement, *run[1:], namespace.id, run.number)


def mark_seen(sql: Sql, namespace: Namespace, number: int, now: int) -> None:
    statement = "UPDATE results SET seen_at = ? WHERE namespace = ? AND number = ?"
    sql.run(statement, now, namespace.id, number)


def mark_earlier(sql: Sql, namespace: Namespace, runs: Collection[Run], latest: Run) -> None:
    """Put `runs` behind `latest`, and with those that they repeated into its series."""
    sql.run(
        """UPDATE results SET repeated_at = ?
        WHERE namespace = ? AND number IN [?] AND repeated_at IS NULL""",
        *(latest.seen_at, namespace.id, [run.number for run in runs]),
    )
    if others := {run.series for run in runs} - {latest.series}:
        statement = "UPDATE results SET series = ? WHERE namespace = ? AND series IN [?]"
        sql.run(statement, latest.series, namespace.id, [*others])


def captures_of(sql: Sql, namespace: Namespace, number: int) -> list[int]:
    return sql.column(
        "SELECT capture FROM result_captures WHERE namespace = ? AND number = ? ORDER BY position",
        namespace.id,
        number,
    )


def count(sql: Sql, namespace: Namespace) -> int:
    return int(sql.value("SELECT COUNT(*) FROM results WHERE namespace = ?", namespace.id))


def own_raw(sql: Sql, namespace: Namespace, number: int) -> str | None:
    """The result's raw text, or `None` if only its captures hold the text."""
    statement = "SELECT raw FROM results WHERE namespace = ? AND number = ?"
    raw = sql.value(statement, namespace.id, number)
    return None if raw is None else text_pieces.decompressed(raw)


def holding(sql: Sql, captures: Iterable[int]) -> set[int]:
    """The numbers of the results that these captures are part of."""
    return set(sql.column("SELECT number FROM result_captures WHERE capture IN [?]", [*captures]))


def any_in(sql: Sql, namespace: Namespace) -> bool:
    return sql.one("SELECT 1 FROM results WHERE namespace = ? LIMIT 1", namespace.id) is not None


def came_from_a_tool(sql: Sql, namespace: Namespace, sources: Iterable[str]) -> bool:
    """Whether any of these sources is part of a result."""
    statement = """SELECT 1 FROM captures c JOIN result_captures r ON r.capture = c.id
        WHERE c.source IN [?] LIMIT 1"""
    return sql.one(statement, [*map(namespace.source_id, sources)]) is not None


def own_raws(sql: Sql, namespace: Namespace) -> Iterator[tuple[int, str]]:
    statement = "SELECT number FROM results WHERE namespace = ? AND raw IS NOT NULL"
    for number in sql.column(statement, namespace.id):
        yield number, own_raw(sql, namespace, number) or ""


def remove_raws(sql: Sql, namespace: Namespace, numbers: Iterable[int]) -> None:
    statement = "UPDATE results SET raw = NULL WHERE namespace = ? AND number IN [?]"
    sql.run(statement, namespace.id, [*numbers])


def remove(sql: Sql, namespace: Namespace, numbers: Collection[int]) -> None:
    """Remove results, but not their captures."""
    remove_digests(sql, namespace, numbers)
    for table in ("results", "result_captures"):
        statement = f"DELETE FROM {table} WHERE namespace = ? AND number IN [?]"
        sql.run(statement, namespace.id, [*numbers])


def remove_captures(sql: Sql, namespace: Namespace, captures: list[int]) -> None:
    """Take captures out of their results, and remove the results that are then empty."""
    sql.run("DELETE FROM result_captures WHERE capture IN [?]", captures)
    sql.run(
        """DELETE FROM results WHERE namespace = ? AND NOT EXISTS (SELECT 1 FROM result_captures c
        WHERE c.namespace = results.namespace AND c.number = results.number)""",
        namespace.id,
    )


def keep_digest(sql: Sql, namespace: Namespace, number: int, text: str) -> None:
    sql.run(
        """INSERT INTO digests (namespace, number, text) VALUES (?, ?, ?)
        ON CONFLICT (namespace, number) DO UPDATE SET text = excluded.text""",
        *(namespace.id, number, text),
    )


def digest_of(sql: Sql, namespace: Namespace, number: int) -> str | None:
    statement = "SELECT text FROM digests WHERE namespace = ? AND number = ?"
    text: str | None = sql.value(statement, namespace.id, number)
    return text


def remove_digests(sql: Sql, namespace: Namespace, numbers: Iterable[int]) -> None:
    """Also those of the runs that repeat them, which say what changed since."""
    own = [*numbers]
    statement = "SELECT number FROM results WHERE namespace = ? AND repeats IN [?]"
    every = [*own, *sql.column(statement, namespace.id, own)]
    sql.run("DELETE FROM digests WHERE namespace = ? AND number IN [?]", namespace.id, every)
