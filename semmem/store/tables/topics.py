"""The topics that the last consolidation made."""

from collections.abc import Sequence
from typing import NamedTuple

from semmem.store.db.protocol import Sql
from semmem.store.tables import occurrences
from semmem.store.tables.occurrences import Occurrence

PREFIX = "topic:"
_ENOUGH_FOR_A_GIST = 50


class Topic(NamedTuple):
    namespace: int
    number: int
    slug: str
    name: str
    summary: str | None


class Members(NamedTuple):
    """One open occurrence of each of a topic's facts, the most central first."""

    rows: list[Occurrence]
    # Whether all the topic's facts are still open. If not, its summary may be out of date.
    all_open: bool

    def gist(self, topic: Topic) -> str:
        """The model's summary, or else the most central fact that is more than a fragment."""
        if topic.summary and self.all_open:
            return topic.summary
        return max(self.rows, key=lambda row: min(len(row.text), _ENOUGH_FOR_A_GIST)).text


def of_namespace(sql: Sql, namespace: int) -> list[Topic]:
    statement = f"SELECT {', '.join(Topic._fields)} FROM topics WHERE namespace = ? ORDER BY number"
    return [Topic._make(row) for row in sql.all(statement, namespace)]


def named(sql: Sql, namespace: int, name: str) -> Topic | None:
    found = of_namespace(sql, namespace) if name.startswith(PREFIX) else []
    return next((topic for topic in found if PREFIX + topic.slug == name), None)


def members(sql: Sql, topic: Topic, now: int) -> Members:
    facts = sql.column(
        "SELECT fact FROM topic_facts WHERE namespace = ? AND topic = ? ORDER BY position",
        *(topic.namespace, topic.number),
    )
    rows = {row.fact: row for row in occurrences.of_facts(sql, facts) if row.holds_at(now)}
    return Members([rows[fact] for fact in facts if fact in rows], len(rows) == len(facts))


def holding(sql: Sql, namespace: int, facts: list[int]) -> set[int]:
    statement = "SELECT topic FROM topic_facts WHERE namespace = ? AND fact IN [?]"
    return set(sql.column(statement, namespace, facts))


def remove_facts(sql: Sql, namespace: int, facts: list[int]) -> None:
    sql.run("DELETE FROM topic_facts WHERE namespace = ? AND fact IN [?]", namespace, facts)


def rename(sql: Sql, topic: Topic) -> None:
    sql.run(
        "UPDATE topics SET slug = ?, name = ?, summary = ? WHERE namespace = ? AND number = ?",
        *(topic.slug, topic.name, topic.summary, topic.namespace, topic.number),
    )


def remove(sql: Sql, topic: Topic) -> None:
    place = topic.namespace, topic.number
    sql.run("DELETE FROM topics WHERE namespace = ? AND number = ?", *place)
    sql.run("DELETE FROM topic_facts WHERE namespace = ? AND topic = ?", *place)


def replace_all(sql: Sql, namespace: int, made: Sequence[tuple[Topic, Sequence[int]]]) -> None:
    for table in ("topics", "topic_facts"):
        sql.run(f"DELETE FROM {table} WHERE namespace = ?", namespace)
    for topic, facts in made:
        sql.insert("topics", **topic._asdict())
        sql.many(
            "INSERT INTO topic_facts (namespace, topic, position, fact) VALUES (?, ?, ?, ?)",
            [(namespace, topic.number, position, fact) for position, fact in enumerate(facts)],
        )
