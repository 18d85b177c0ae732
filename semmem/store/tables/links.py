"""Links from messages, runs and cached replies to stored facts. Erasure follows these links."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from semmem.store.db.protocol import Sql
from semmem.store.ids import capture_of, id_ranges

# "message": the facts came from this message; `owner` is its thread and `part` its number.
# "run": the facts were shown to this run. "reply": they were in this cached reply's prompt.
# "step": this step of a run read the facts' source; `owner` is the run and `part` the position.
LinkKind = Literal["message", "run", "step", "reply"]


class Link(NamedTuple):
    kind: LinkKind
    owner: int
    part: int
    capture: int
    first_id: int
    last_id: int


_COLUMNS = ", ".join(Link._fields)
_EVERY_CAPTURE = 0


def add(
    sql: Sql, namespace: int, kind: LinkKind, owner: int, ids: Iterable[int], part: int = 0
) -> None:
    """Link a message, run, step or reply to the occurrences `ids`."""
    sql.many(
        f"""INSERT INTO links (namespace, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (namespace, kind, owner, part, first_id) DO UPDATE SET last_id =
        CASE WHEN excluded.last_id > links.last_id THEN excluded.last_id ELSE links.last_id END""",
        [(namespace, kind, owner, part, capture_of(ids[0]), *ids) for ids in id_ranges(ids)],
    )


def add_to_everything(sql: Sql, namespace: int, kind: LinkKind, owner: int, last_id: int) -> None:
    """Link a run or a reply whose inputs are not known to every occurrence up to `last_id`."""
    link = Link(kind, owner, 0, _EVERY_CAPTURE, 0, last_id)
    sql.insert("links", namespace=namespace, **link._asdict())


def into_captures(sql: Sql, namespace: int, captures: Iterable[int]) -> list[Link]:
    statement = f"SELECT {_COLUMNS} FROM links WHERE capture IN [?] AND namespace + 0 = ?"
    return [*map(Link._make, sql.all(statement, [*captures, _EVERY_CAPTURE], namespace))]


def occurrences_of(sql: Sql, namespace: int, kind: LinkKind, owner: int) -> set[int]:
    ranges = sql.all(
        """SELECT first_id, last_id FROM links
        WHERE namespace = ? AND kind = ? AND owner = ? AND capture != ?""",
        *(namespace, kind, owner, _EVERY_CAPTURE),
    )
    return {id_ for first, last in ranges for id_ in range(first, last + 1)}


def withdrawn_from(
    sql: Sql, namespace: int, thread: int, messages: Iterable[int]
) -> list[tuple[int, str]]:
    """The forgotten and replaced sentences of these messages, each after its message's number."""
    return sql.all(
        """SELECT l.part, o.text FROM links l
        JOIN occurrences o ON o.id BETWEEN l.first_id AND l.last_id
        WHERE l.namespace = ? AND l.kind = 'message' AND l.owner = ? AND l.part IN [?]
        AND o.closed_because IN ('forgotten', 'replaced')""",
        *(namespace, thread, [*messages]),
    )


def remove(sql: Sql, namespace: int, kind: LinkKind, owners: Iterable[int]) -> None:
    statement = "DELETE FROM links WHERE namespace = ? AND kind = ? AND owner IN [?]"
    sql.run(statement, namespace, kind, [*owners])


def remove_into(sql: Sql, captures: list[int]) -> None:
    sql.run("DELETE FROM links WHERE capture IN [?]", captures)
