"""The migration to format 3, which compresses texts and fills in what format 1 did not record.

Where it cannot be known what something was made from, it is linked to all that it may be made from,
so that an erasure rather takes a cached reply too many than leaves one.
"""

from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

from semmem.store.db import format_3_notes, format_3_results
from semmem.store.db.protocol import Sql
from semmem.store.fact_ids import fact_id
from semmem.store.ids import FIRST_DISTILLED, Namespace, fact_name, id_range, occurrence_id
from semmem.store.tables import (
    captures,
    catalog,
    ledger,
    links,
    occurrences,
    runs,
    settings,
    text_pieces,
    threads,
)
from semmem.store.tables.occurrences import Occurrence
from semmem.text.names import words

_CHANGES = (
    # The id that a fact was first given, by the id that its words would be given today.
    """CREATE TABLE kept_ids (
        namespace BIGINT NOT NULL,
        computed BIGINT NOT NULL,
        fact BIGINT NOT NULL,
        PRIMARY KEY (namespace, computed)
    )""",
    "ALTER TABLE runs DROP COLUMN linked",
    "ALTER TABLE replies DROP COLUMN linked",
    # Whether it was stored for its own sake, and not only as a tool's result. `prune` keeps it.
    "ALTER TABLE captures ADD COLUMN ingested INTEGER NOT NULL DEFAULT 0",
    # When it was appended to its capture. NULL if it was there from the start.
    "ALTER TABLE occurrences ADD COLUMN appended_at BIGINT",
    # For a pack: how many facts follow the first, their ids, and what else they do not share.
    "ALTER TABLE occurrences ADD COLUMN more INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE occurrences ADD COLUMN facts BYTEA",
    "ALTER TABLE occurrences ADD COLUMN packed BYTEA",
    "CREATE INDEX packs ON occurrences ((id >> 6)) WHERE more > 0",
    # The row that holds the bytes of the same vector. This one's `vector` is then empty.
    "ALTER TABLE vectors ADD COLUMN original BIGINT",
    "ALTER TABLE texts RENAME TO plain_texts",
    # `raw` is NULL where it equals `clean`, and `size` counts its characters.
    """CREATE TABLE texts (
        capture BIGINT NOT NULL,
        piece INTEGER NOT NULL,
        size INTEGER NOT NULL,
        raw BYTEA,
        clean BYTEA NOT NULL,
        PRIMARY KEY (capture, piece)
    )""",
)
_FORMER_PORTS = {"qdrant+http": 6333, "qdrant+https": 6333, "chroma+http": 8000}
_LAST_OF_FORMAT_1 = "format 1 captures"


def change_tables(sql: Sql) -> None:
    for statement in _CHANGES:
        sql.run(statement)
    sql.run(
        f"""CREATE TABLE packed_facts (
            fact BIGINT NOT NULL, holder BIGINT NOT NULL, PRIMARY KEY (fact, holder)
        ) {sql.clustered}"""
    )
    _compress_texts(sql)
    _compress_results(sql)
    format_3_results.change_tables(sql)
    format_3_notes.change_tables(sql)
    _spell_out_port(sql)


def _compress_texts(sql: Sql) -> None:
    for capture in sql.column("SELECT capture FROM plain_texts ORDER BY capture"):
        statement = "DELETE FROM plain_texts WHERE capture = ? RETURNING clean, raw"
        text_pieces.save(sql, capture, *sql.all(statement, capture)[0])
    sql.run("DROP TABLE plain_texts")


def _compress_results(sql: Sql) -> None:
    sql.run("ALTER TABLE results RENAME COLUMN raw TO plain")
    sql.run("ALTER TABLE results ADD COLUMN raw BYTEA")
    one = "WHERE namespace = ? AND number = ?"
    for key in sql.all("SELECT namespace, number FROM results WHERE plain IS NOT NULL"):
        raw = text_pieces.compressed(sql.value(f"SELECT plain FROM results {one}", *key))
        sql.run(f"UPDATE results SET raw = ?, plain = NULL {one}", raw, *key)
    sql.run("ALTER TABLE results DROP COLUMN plain")


def _spell_out_port(sql: Sql) -> None:
    """An index server's URL with no port meant the engine's own, and now means 80 or 443."""
    url = urlsplit(sql.value("SELECT value FROM settings WHERE name = 'backend'") or "")
    if url.scheme in _FORMER_PORTS and url.port is None:
        with_port = url._replace(netloc=f"{url.netloc}:{_FORMER_PORTS[url.scheme]}")
        sql.run("UPDATE settings SET value = ? WHERE name = 'backend'", with_port.geturl())


def fill_rows(sql: Sql) -> None:
    sql.run(
        """UPDATE captures SET ingested = 1
        WHERE NOT EXISTS (SELECT 1 FROM result_captures r WHERE r.capture = captures.id)"""
    )
    format_3_results.fill_rows(sql)
    last_capture = settings.counter(sql, settings.WHOLE_STORE, _LAST_OF_FORMAT_1)
    sql.run("DELETE FROM counters WHERE name = ?", _LAST_OF_FORMAT_1)
    if last_capture:
        _fill_format_1(sql, last_capture)
    format_3_notes.fill_rows(sql)


def _fill_format_1(sql: Sql, last_capture: int) -> None:
    last_id = id_range(last_capture)[1]
    for _, name in catalog.namespaces(sql):
        namespace = Namespace(name)
        for capture in captures.ids_in(sql, namespace):
            if capture <= last_capture:
                _keep_ids(sql, namespace, capture)
        for thread in threads.of_namespace(sql, namespace.id):
            _link_messages(sql, namespace, thread, last_capture)
        for reply in ledger.replies_without_links(sql, namespace.id):
            links.add_to_everything(sql, namespace.id, "reply", reply, last_id)
        for run in runs.of_namespace(sql, namespace.id):
            if run.ended_at is None:
                links.add_to_everything(sql, namespace.id, "run", run.number, last_id)
                continue
            _link_steps(sql, namespace, run)
            if "sections" not in run.state:
                _add_section(sql, namespace, run)


def _keep_ids(sql: Sql, namespace: Namespace, id_: int) -> None:
    """Format 1 ignored case when it made a fact's id."""
    capture = captures.by_id(sql, [id_])[id_]
    earlier: list[str] = []
    kept = []
    for row in occurrences.of_capture(sql, id_):
        position = row.id - occurrence_id(id_, 0)
        if position < FIRST_DISTILLED:
            earlier += [""] * (position - len(earlier))  # in the place of erased facts
        computed = fact_id(capture.source, capture.title, row, earlier)
        if computed != row.fact:
            kept.append((namespace.id, computed, row.fact))
        earlier.append(row.text)
    sql.many(
        "INSERT INTO kept_ids (namespace, computed, fact) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
        kept,
    )


def _link_messages(
    sql: Sql, namespace: Namespace, thread: threads.ThreadRow, last_capture: int
) -> None:
    """Link each fact of a thread to every message in which its speaker said its words."""
    ended = threads.messages(sql, thread, 0, thread.ingested_to)
    said = [(each.number, each.speaker or each.role, _spaced(each.content)) for each in ended]
    for capture in captures.of_source(sql, namespace, thread.source):
        for row in occurrences.of_capture(sql, capture.id) if capture.id <= last_capture else ():
            wanted = _spaced(row.text)
            for number, speaker, content in said:
                if row.origin == "source" and speaker == row.speaker and wanted in content:
                    links.add(sql, namespace.id, "message", thread.id, [row.id], number)


def _link_steps(sql: Sql, namespace: Namespace, run: runs.SavedRun) -> None:
    """Link each step that read a source, and has no link, to every source of that name."""
    statement = "SELECT part FROM links WHERE namespace = ? AND kind = 'step' AND owner = ?"
    linked = set(sql.column(statement, namespace.id, run.number))
    names = sql.column("SELECT name FROM sources WHERE namespace = ?", namespace.id)
    for position, step in enumerate(run.state["steps"]):
        if step["action"] == "read" and position not in linked:
            for name in (each for each in names if step["subject"] in (each, PurePath(each).name)):
                found = captures.of_source(sql, namespace, name)
                ids = [occurrence_id(capture.id, 0) for capture in found]
                links.add(sql, namespace.id, "step", run.number, ids, position)


def _add_section(sql: Sql, namespace: Namespace, run: runs.SavedRun) -> None:
    """Give a report its one section, and link it to the facts that it cites."""
    report = run.state
    excerpts: list[dict[str, Any]] = []
    for cited in report["citations"]:
        found = captures.of_source(sql, namespace, cited["source"])
        rows = [row for capture in found for row in occurrences.of_capture(sql, capture.id)]
        for text in (*cited["quotes"], *cited["notes"]):
            saying = [row for row in rows if _quote(row) == text]
            links.add(sql, namespace.id, "run", run.number, (row.id for row in saying))
            about = {name: cited[name] for name in ("label", "source", "title")}
            fact = fact_name(saying[0].fact) if saying else None
            own = {"number": len(excerpts) + 1, "text": text, "is_note": text in cited["notes"]}
            excerpts.append(about | own | {"fact": fact})
    section = {
        "heading": report["question"],
        "answer": report["answer"],
        "evidence": report["evidence"],
        "excerpts": excerpts,
        "claims": [],
        "disagreements": [],
    }
    runs.save(sql, namespace.id, run.number, report | {"sections": [section]}, run.ended_at)


def _quote(row: Occurrence) -> str:
    return row.quote or row.text


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "
