"""The namespaces, and the sources in each with their names and labels."""

from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace, fingerprint
from semmem.store.tables.settings import add_to_counter
from semmem.text.printing import folders_needed, short_name


def ensure_source(sql: Sql, namespace: Namespace, name: str) -> int:
    source = namespace.source_id(name)
    if sql.one("SELECT 1 FROM sources WHERE id = ?", source) is None:
        ensure_namespace(sql, namespace)
        label = add_to_counter(sql, namespace.id, "labels")
        sql.insert("sources", id=source, namespace=namespace.id, label=label, name=name)
        name_apart(sql, namespace.id, source, name)
    return source


def rename_source(sql: Sql, namespace: Namespace, old: str, new: str) -> None:
    """Give a source a name that no other has. It keeps its label."""
    ids = namespace.source_id(new), namespace.source_id(old)
    sql.run("UPDATE sources SET name = ?, file = NULL, id = ? WHERE id = ?", new, *ids)
    name_apart(sql, namespace.id, ids[0], new)


def remove_without_captures(sql: Sql, sources: list[int]) -> None:
    sql.run(
        """DELETE FROM sources WHERE id IN [?]
        AND NOT EXISTS (SELECT 1 FROM captures WHERE source = sources.id)""",
        sources,
    )


def count_sources(sql: Sql, namespace: int) -> int:
    return int(sql.value("SELECT COUNT(*) FROM sources WHERE namespace = ?", namespace))


def newest_sources(sql: Sql, namespace: int, limit: int) -> list[tuple[int, str, str | None]]:
    """The newest sources, as (label number, name, current title)."""
    return sql.all(
        """SELECT label, name, (SELECT MAX(title) FROM captures WHERE source = s.id
        AND valid_to IS NULL) FROM sources s WHERE namespace = ? ORDER BY label DESC LIMIT ?""",
        *(namespace, limit),
    )


def labelled(sql: Sql, namespace: Namespace, label_number: int) -> str | None:
    statement = "SELECT name FROM sources WHERE namespace = ? AND label = ?"
    source: str | None = sql.value(statement, namespace.id, label_number)
    return source


def files_named(sql: Sql, namespace: Namespace, ending: str) -> list[str]:
    """Up to two file sources whose path ends with `ending`."""
    return sql.column(
        """SELECT name FROM sources WHERE namespace = ? AND substr(name, 1, 1) = '/'
        AND substr(name, length(name) - CAST(? AS INTEGER)) = ? LIMIT 2""",
        *(namespace.id, len(ending), f"/{ending}"),
    )


def name_apart(sql: Sql, namespace: int, source: int, name: str) -> None:
    """Add enough parent folders to the labels of files with this name to make each unique."""
    if (file := short_name(name, 0)) == name:
        return
    key = fingerprint(namespace, file)
    sql.run("UPDATE sources SET file = ? WHERE id = ?", key, source)
    others = sql.all(
        "SELECT id, name, folders FROM sources WHERE file = ? AND id != ?", key, source
    )
    needed = {id_: max(had, folders_needed(other, [name])) for id_, other, had in others}
    changed = [(needed[id_], id_) for id_, _, had in others if needed[id_] != had]
    own = folders_needed(name, (other for _, other, _ in others))
    sql.many("UPDATE sources SET folders = ? WHERE id = ?", [*changed, (own, source)])


def ensure_namespace(sql: Sql, namespace: Namespace) -> None:
    statement = "INSERT INTO namespaces (id, name) VALUES (?, ?) ON CONFLICT DO NOTHING"
    sql.run(statement, namespace.id, namespace.name)


def namespaces(sql: Sql) -> list[tuple[int, str]]:
    return sql.all("SELECT id, name FROM namespaces")


def namespace_exists(sql: Sql, namespace: Namespace) -> bool:
    return sql.one("SELECT 1 FROM namespaces WHERE id = ?", namespace.id) is not None


def remove_namespace(sql: Sql, namespace: Namespace) -> None:
    sql.run("DELETE FROM namespaces WHERE id = ?", namespace.id)
