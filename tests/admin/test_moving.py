"""Reindexing, exporting and importing."""

import io

import pytest

from semmem import ConfigurationError, InputError, StoreError
from semmem.store.db.migrations import RECORD_TABLES
from tests.support import BAKERY, LIGHTHOUSE, ShiftedEmbedder, records, survey

pytestmark = pytest.mark.both_record_stores


@pytest.fixture
def filled(memory, open_memory):
    memory.ingest(LIGHTHOUSE, source="varde", title="Varde", metadata={"year": 1871})
    memory.ingest("The loaf costs $3.", source="bread", date="2025-01-01")
    memory.ingest(BAKERY + " 面包\u2028🍞", source="bread")
    memory.offload(survey("A", 150), source="survey")
    memory.flush()
    open_memory(namespace="other").remember("Maya lives in Paris.", key="city")
    return memory


def answers(memory):
    return [memory.search(query, include_closed=True) for query in ("beacon", "price of a loaf")]


def interrupt(done, total):
    raise KeyboardInterrupt


@pytest.mark.parametrize("quantization", ["none", "int8", "1bit"])
def test_another_quantization_embeds_nothing_again(filled, embedder, quantization):
    before, embedded, steps = answers(filled), len(embedder.embedded), []
    filled.reindex(quantization=quantization, progress=lambda *step: steps.append(step))
    assert filled.stats().quantization == quantization
    assert [[hit.id for hit in hits] for hits in answers(filled)] == [
        [hit.id for hit in hits] for hits in before
    ]
    assert len(embedder.embedded) == embedded
    assert steps[-1][0] == steps[-1][1]


def test_an_interrupted_reindex_leaves_the_old_index_in_use(filled, open_memory):
    before = answers(filled)
    with pytest.raises(KeyboardInterrupt):
        filled.reindex(quantization="2bit", progress=interrupt)
    assert answers(filled) == before
    assert open_memory().stats().quantization == "4bit"


def test_another_embedder_carries_on_after_an_interruption(filled, open_memory, embedder):
    before, shifted = answers(filled), ShiftedEmbedder()
    with pytest.raises(KeyboardInterrupt):
        filled.reindex(embedder=shifted, progress=interrupt)
    assert answers(filled) == before
    filled.reindex(embedder=shifted)
    assert sorted(shifted.embedded) == sorted(embedder.embedded)
    assert answers(filled)[0][0].id == before[0][0].id
    other = open_memory(embedder=shifted, namespace="other")
    assert other.search("Maya lives in Paris.")[0].similarity == pytest.approx(1, abs=1e-3)
    with pytest.raises(ConfigurationError, match="shifted"):
        open_memory()


def test_an_export_holds_every_table_that_is_not_derived(filled, store):
    derived = ("keywords", "packed_facts", "changes", "settings", "staged_vectors")
    assert {name for name in records(store) if not name.startswith(derived)} == {*RECORD_TABLES}


def test_a_copy_has_the_same_rows_and_answers(filled, open_memory, store, tmp_path):
    rows = filled.export(tmp_path / "all.jsonl")
    copy = open_memory(tmp_path / "copy")
    assert copy.import_from(tmp_path / "all.jsonl") == rows
    theirs, ours = records(tmp_path / "copy"), records(store)
    assert [name for name in RECORD_TABLES if theirs[name] != ours[name]] in ([], ["counters"])
    assert answers(copy) == answers(filled)
    assert copy.read("R1", raw=True).text == survey("A", 150)
    assert copy.remember("Next.", "new").label == filled.remember("Next.", "new").label


def test_an_import_is_whole_or_not_at_all(filled, open_memory, tmp_path):
    filled.export(exported := io.StringIO())
    lines = exported.getvalue().split("\n")
    copy = open_memory(tmp_path / "copy")
    for damaged, complaint in (
        (lines[:-5], "incomplete"),
        ([*lines[:3], "{oops", *lines[3:]], "line 4"),
        (['{"some": "other file"}'], "not a semmem export"),
    ):
        with pytest.raises(InputError, match=complaint):
            copy.import_from(io.StringIO("\n".join(damaged)))
        assert copy.stats().facts == 0
    with pytest.raises(StoreError, match="not empty"):
        filled.import_from(io.StringIO(exported.getvalue()))


def test_the_commands_move_a_store(semmem, store, tmp_path):
    first = tmp_path / "first"
    semmem("remember", "Ravens cache food.", store=first)
    assert semmem("reindex", "--quantization", "int8", "--json", store=first).status == 0
    assert semmem("export", tmp_path / "all.jsonl", store=first).status == 0
    assert semmem("import", tmp_path / "all.jsonl").status == 0
    assert "Ravens cache food." in semmem("search", "birds").out


def test_export_and_backup_take_one_namespace_if_it_is_named(filled, open_memory, semmem, tmp_path):
    filled.thread("t").add("user", "Varde is windy.")
    for command, name in (("export", "one.jsonl"), ("backup", "one")):
        assert semmem(command, tmp_path / name, "--namespace", "other").status == 0
    semmem("export", tmp_path / "all.jsonl")
    assert all(word in (tmp_path / "all.jsonl").read_text() for word in ("Varde", "Maya"))
    assert "arde" not in (tmp_path / "one.jsonl").read_text()
    open_memory(tmp_path / "imported").import_from(tmp_path / "one.jsonl")
    for place in (tmp_path / "imported", tmp_path / "one"):
        assert open_memory(place).stats().facts == 0
        copy = open_memory(place, namespace="other")
        copy.remember("Maya lives in Rome.", key="city")
        assert [fact.closed for fact in copy.history("city")] == [True, False]
        assert copy.doctor(repair=False).problems == []
    assert "no namespace" in semmem("export", "-", "--namespace", "typo").err


def test_a_store_that_has_only_replied_is_still_empty_enough_to_import_into(open_memory):
    old, new, file = open_memory(), open_memory(":memory:"), io.StringIO()
    for memory in (old, new):
        memory.tools().call("search", {})
        memory.stats()  # waits until the reply's checksum is saved
    old.remember("Gulls nest here.")
    rows = old.export(file)
    file.seek(0)
    assert new.import_from(file) == rows
