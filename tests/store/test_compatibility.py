"""What any release stored opens whole."""

import gzip
import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from semmem import StoreError
from semmem.store.db import migrations as schema
from semmem.store.store import Store
from tests.support import all_facts, holds, records, run_python, survey

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMATS = sorted({int(path.name.split("-")[1]) for path in FIXTURES.glob("format-*-full.*")})


def unpacked(name):
    return gzip.decompress((FIXTURES / f"{name}.gz").read_bytes())


def restore(store, name):
    if isinstance(store, Path):
        store.mkdir()
        (store / "records.sqlite").write_bytes(unpacked(f"{name}.sqlite"))
        return
    import psycopg

    server, _, schema = store.rpartition("schema=")
    with psycopg.connect(server[:-1]) as connection:
        connection.execute(unpacked(f"{name}.postgres").replace(b"fixture_schema", schema.encode()))


OLD_STORES = ["format-1", *(f"format-{version}-full" for version in FORMATS[1:])]


@pytest.fixture(params=OLD_STORES)
def old_store(request, store):
    restore(store, request.param)
    return store


@pytest.fixture(params=FORMATS)
def full_store(request, store):
    """With threads, a planned run, topics, closed facts and two namespaces."""
    restore(store, f"format-{request.param}-full")
    return store


def check_whole(memory):
    assert "[S1] Varde light (https://example.org/varde" in memory.recall("beacon fuel").text
    assert [fact.closed for fact in memory.history("home")] == [True, False]
    assert "96 degrees" in memory.read("R1").text
    assert memory.search("reef", where={"lang": "en"})[0].quote.text.endswith("basalt reef.")
    assert memory.thread("trip").transcript()[0].content == "I prefer trains."
    assert "topic:" in memory.overview()
    assert memory.stats().bill.lines[0].purpose == "extraction"
    assert memory.doctor(repair=False).problems == []
    names = [fact.note for fact in memory.history("home")]
    assert names == ["N1", "N2"]
    (said,) = memory.search("I prefer trains.", exact=True)
    assert said.date == memory.thread("trip").transcript()[0].time
    new = memory.remember("A new note.", "new")
    assert (new.label, new.note) == ("S5", "N3")


def test_a_store_of_every_format_opens_whole(old_store, open_memory):
    check_whole(open_memory())


@pytest.mark.parametrize("name", OLD_STORES)
def test_an_export_of_every_format_imports_whole(memory, name):
    with gzip.open(FIXTURES / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        memory.import_from(lines)
    check_whole(memory)


def test_a_new_store_has_the_tables_of_a_migrated_one(old_store, open_memory, tmp_path):
    def layout(memory):
        with memory._scope.read() as sql:
            found = sql.all("SELECT name, sql FROM sqlite_master")
        return {name: "".join((text or "").split()) for name, text in found}

    assert layout(open_memory()) == layout(open_memory(tmp_path / "new"))


def test_a_migration_runs_once_and_whole_or_not_at_all(old_store, open_memory, monkeypatch):
    def add_column(sql):
        sql.run("ALTER TABLE sources ADD COLUMN colour TEXT")

    before, known = records(old_store), schema.MIGRATIONS
    monkeypatch.setattr(schema, "MIGRATIONS", [*known, add_column, add_column])
    with pytest.raises(StoreError):
        open_memory()
    assert records(old_store) == before
    monkeypatch.setattr(schema, "MIGRATIONS", [*known, add_column])
    open_memory().close()
    check_whole(open_memory())


def test_every_earlier_format_has_its_files():
    assert FORMATS[: schema.current_format() - 1] == [*range(1, schema.current_format())]


@pytest.mark.both_record_stores
@pytest.mark.parametrize("version", FORMATS[1:])
def test_types_lines_and_digests_are_kept_from_format_2_on(store, open_memory, version):
    restore(store, f"format-{version}-full")
    memory = open_memory(namespace="typed")
    assert {fact.type for fact in all_facts(memory)} == {"prose", "code", "row", "record", "line"}
    assert "    if pump.dry:\n        return None\n" in memory.recall("start the pump").text
    assert memory.search("ERROR", exact=True)[0].quote.line == 2
    shown = [row[-1] for row in records(store)["digests"]]
    assert memory.offload(survey("A", 20), source="survey", budget=150) in shown


def tide(hour):
    return f"2026-03-01 {hour:02}:00:00 INFO the tide stands at {hour * 7} cm\n"


@pytest.mark.both_record_stores
@pytest.mark.parametrize("version", FORMATS[2:])
def test_runs_projects_and_appended_lines_are_kept_from_format_3_on(
    store, open_memory, version, tmp_path
):
    restore(store, f"format-{version}-full")
    memory = open_memory(namespace="runs")
    assert (memory.read("R1").earlier, memory.read("R2").earlier) == (True, False)
    assert memory.query("SELECT count(*) FROM R2_lines").rows == [(63,)]
    assert memory.search("test_case_41 PASSED", exact=True)[0].quote.line == 42
    assert memory.search("stands at 56 cm", k=1)[0].text == tide(8).strip()
    assert not open_memory(namespace="runs", project=tmp_path).search("receipt", exact=True)


def check_full(open_memory):
    memory, other = open_memory(), open_memory(namespace="other")
    assert "keys" not in memory.overview()
    assert [hit.closed for hit in other.search("ferry", include_closed=True)].count(True) == 1
    assert other.thread("chat").transcript()[0].content == "Which ferry is cheapest?"
    check_whole(memory)


def assert_rows_are_kept(before, after):
    """A migration adds links, ids, names and a section, and changes only a tool's orders."""
    was, now = ([(row[0], *row[-2:]) for row in each["texts"]] for each in (before, after))
    assert now == was
    for table in set(schema.RECORD_TABLES) - {"runs", "kept_ids", "texts"}:
        old = [row for row in before.get(table, []) if "format 1 captures" not in row]
        new = [
            row for row in after[table] if table != "counters" or row in old or row[1] != "notes"
        ]
        assert len(new) == len(old) or table == "links", table
        old = [row for row in old if table != "occurrences" or "timetable" not in row]
        if old:
            width = min(len(old[0]), len(after[table][0]))
            assert {row[:width] for row in old} <= {row[:width] for row in after[table]}, table
    for old, new in zip(before["runs"], after["runs"], strict=True):
        assert old[:5] == new[:5]
        assert json.loads(old[5]).items() <= json.loads(new[5]).items()


@pytest.mark.both_record_stores
def test_a_full_store_opens_with_every_row(full_store, open_memory):
    before = records(full_store)
    assert all(before[table] for table in ("runs", "replies", "topics", "messages"))
    open_memory().close()
    assert_rows_are_kept(before, records(full_store))
    check_full(open_memory)


@pytest.mark.both_record_stores
@pytest.mark.parametrize("version", FORMATS)
def test_a_full_export_imports_with_every_row(store, open_memory, tmp_path, version):
    restore(tmp_path / "old", f"format-{version}-full")
    open_memory().import_from(io.StringIO(unpacked(f"format-{version}-full.jsonl").decode()))
    before, after = records(tmp_path / "old"), records(store)
    assert_rows_are_kept(before | {"counters": after["counters"]}, after)
    check_full(open_memory)


KILLED_MIDWAY = """
import os, sys, semmem
from semmem.store.db import migrations as schema
schema.ROW_UPDATES.append(lambda sql: os.kill(os.getpid(), 9))
semmem.AgentMemory(sys.argv[1])
"""


@pytest.mark.both_record_stores
@pytest.mark.parametrize("version", range(1, schema.current_format()))
def test_a_kill_in_the_middle_of_a_migration_loses_nothing(store, open_memory, version):
    restore(store, f"format-{version}-full")
    before = records(store)
    assert run_python("-c", KILLED_MIDWAY, store).returncode == -9
    assert records(store) == before
    check_full(open_memory)


@pytest.mark.both_record_stores
def test_records_without_links_are_erased_by_their_citations_and_words(store, open_memory):
    restore(store, "format-1-full")
    memory, before = open_memory(), records(store)
    memory.erase(source="bread")
    assert (records(store)["runs"], records(store)["replies"]) == (before["runs"], [])
    memory.erase(fact=memory.search("trains", where={"origin": "source"})[0])
    assert memory.thread("trip").transcript()[0].content == "█" * 15 + "."
    memory.erase(source="https://example.org/varde")
    assert records(store)["runs"] == []
    assert not holds(store, "in 1871")


# What format-1-untyped holds, as release 5ab8f6b read it.
UNTYPED = {
    "pump.py": "def start(pump):\n    if pump.dry:\n        return None\n    return Zq7x(pump)\n",
    "guide.md": "# Pumps\n\nPrime it First. It is approx. 40 kg.\n\n```\nrun(2)\n  stop()\n```\n",
    "parts.csv": "part,mass\n,kg\nbolt,2\nnut,1\n",
    "order.json": '{"id": "A7", "score": 3, "items": [{"name": "seal", "count": 2}]}',
    "app.log": "10:00:01 INFO up\n10:00:02 ERROR Pump 4 is dry. Stopping.\n",
}


@pytest.mark.parametrize("name", UNTYPED)
def test_reading_a_source_of_format_1_again_types_it_and_closes_nothing(store, open_memory, name):
    restore(store, "format-1-untyped")
    memory = open_memory()
    old = all_facts(memory, source=name)
    assert {fact.type for fact in old} == {"prose"}
    assert memory.ingest(UNTYPED[name], source=name).closed == 0
    assert {fact.type for fact in all_facts(memory, source=name)} != {"prose"}
    for fact in old:
        (same,) = memory.history(fact.id)
        assert (same.closed, same.label) == (False, fact.label)
        assert memory.read(fact.quote.capture).text[fact.quote.start :].startswith(fact.text)
    assert memory.ingest(UNTYPED[name], source=name).stored == 0
    assert memory.doctor(repair=False).problems == []


def test_an_erasure_reaches_what_format_1_made_of_the_same_words(store, open_memory):
    restore(store, "format-1-untyped")
    memory = open_memory()
    memory.ingest(UNTYPED["pump.py"], source="pump.py")
    memory.erase(fact=memory.search("Zq7x", k=1)[0])
    assert not holds(store, "Zq7x")


def test_a_sentence_of_format_1_keeps_its_id_in_any_source(store, open_memory):
    restore(store, "format-1-full")
    memory = open_memory()
    (old,) = memory.search("Sourdough rises", exact=True, where={"origin": "source"})
    assert memory.ingest(old.text, source="again").merged == 1
    assert set(memory.history(old.id)[0].sources) == {"bread", "again"}


def test_an_index_servers_url_keeps_the_port_that_it_meant(store):
    restore(store, "format-2-full")
    with closing(sqlite3.connect(store / "records.sqlite")) as connection, connection:
        old = "qdrant+https://index.invalid?shards=2"
        connection.execute("UPDATE settings SET value = ? WHERE name = 'backend'", [old])
    with closing(Store(str(store), None, None, "unused")) as opened:
        assert opened.settings().backend == "qdrant+https://index.invalid:6333?shards=2"
