"""Texts are compressed and lines share rows, yet each line is a fact as any other."""

import io
import json
import random
from pathlib import Path

import numpy as np
import pytest

from benchmarks import disk
from semmem.store.tables import positions, vectors
from tests.support import holds, records

both = pytest.mark.both_record_stores
FAULT = "09:14:07 ERROR gearbox Qx7vane seized on turbine 12"


def log(first, last):
    lines = (
        f"09:{n // 60 % 60:02}:{n % 60:02} INFO turbine {n % 17} sent reading {7000 + n}"
        for n in range(first, last)
    )
    return "".join(f"{line}\n" for line in lines)


# Three pieces of text, and thirty packs.
LOG = f"{log(0, 1500)}{FAULT}\n{log(1500, 1900)}"


@both
def test_one_line_of_a_long_log_is_found_and_quoted(memory, store):
    memory.offload(LOG, source="farm")
    memory.flush()
    assert len(records(store)["occurrences"]) == 30
    assert (memory.stats().facts, memory.sources()[0].facts) == (1901, 1901)
    for asked in ({"query": "what seized?"}, {"query": "qx7vane", "exact": True}):
        (hit,) = memory.search(k=1, **asked)
        assert (hit.text, hit.quote.line, hit.quote.start) == (FAULT, 1501, LOG.index(FAULT))
    assert FAULT in memory.recall("gearbox", budget=80).text
    assert FAULT in memory.recall(r"Qx\dvane", regex=True, budget=80).text
    assert memory.search("reading 7683", where={"type": "line"})[0].quote.line == 684
    assert memory.read("R1", at="line 1501", budget=60).text.startswith(FAULT)
    assert memory.read("R1").text == LOG
    assert memory.doctor(repair=False).problems == []


@both
def test_one_line_is_closed_or_erased_and_its_neighbours_stay(memory, store):
    memory.offload(f"{log(0, 20)}\x1b[31m{FAULT}\x1b[0m\n{log(20, 40)}", source="farm")
    before = memory.search("reading", exact=True, k=50)
    assert holds(store, "Qx7vane")
    memory.remember("That figure was withdrawn.", replaces=before[5].id)
    assert memory.erase(fact=memory.search("gearbox")[0].id).facts == (FAULT,)
    assert not holds(store, "Qx7vane")
    after = memory.search("reading", exact=True, k=50)
    assert [(h.id, h.quote) for h in after] == [(h.id, h.quote) for h in before if h != before[5]]
    assert memory.history(before[5].id)[0].closed
    memory.flush()
    assert memory.doctor(repair=False).problems == []
    memory.erase(source="farm")
    assert records(store)["packed_facts"] == []


def test_the_scan_of_the_disk_sees_compressed_words_that_span_pages(memory, store):
    rng = random.Random(1)
    noise = "".join(f"10:00:00 INFO {rng.getrandbits(120):x}\n" for _ in range(600))
    memory.ingest(noise + f"{FAULT}\n" + log(0, 4), source="farm.log")
    memory.close()
    assert FAULT.encode() not in (store / "records.sqlite").read_bytes()
    assert holds(store, FAULT)


@both
def test_records_are_packed_and_an_export_is_plain(memory, open_memory, store, tmp_path):
    crates = [{"id": n, "port": f"quay {n % 7}", "kg": 3 * n} for n in range(70)]
    memory.offload(json.dumps(crates, indent=1), source="crates", budget=200)
    memory.flush()
    assert len(records(store)["occurrences"]) == 2
    memory.export(exported := io.StringIO())
    assert "id: 69" in exported.getvalue()
    copy = open_memory(tmp_path / "copy")
    copy.import_from(io.StringIO(exported.getvalue()))
    for table in ("occurrences", "packed_facts", "texts", "vectors"):
        assert records(tmp_path / "copy")[table] == records(store)[table]
    assert copy.query("SELECT SUM(kg) FROM R1").rows[0][0] == 3 * sum(range(70))


@both
def test_a_shared_vector_outlives_the_source_that_first_had_it(memory, store):
    for number, source in enumerate(("north", "south", "west")):
        memory.ingest(f"{log(number, number + 9)}{FAULT}\n", source=source)
    assert [len(row[2]) > 0 for row in records(store)["vectors"]].count(True) == 2
    similarity = memory.search("gearbox", source="west")[0].similarity
    memory.erase(source="north")
    assert memory.search("gearbox", source="west")[0].similarity == similarity > 0
    assert memory.doctor(repair=False).problems == []


def test_a_vector_takes_a_byte_a_number_and_is_read_beside_those_of_earlier_formats(embedder):
    made = embedder.embed([FAULT, "The tide turns at noon."])
    blobs = vectors.encode(np.vstack([made, np.zeros_like(made[:1])]))
    assert {len(blob) for blob in blobs} == {2 + made.shape[1]}
    first, second, blank, old = vectors.decode([*blobs, made[0].astype("<f2").tobytes()])
    assert [first @ made[0], second @ made[1], old @ made[0]] == pytest.approx([1] * 3, abs=1e-4)
    assert not blank.any()


def test_records_that_differ_only_in_numbers_share_a_vector(memory, store):
    cargo = {150: "frozen salmon"}
    crates = [{"id": f"k{n}", "holds": cargo.get(n, "roof tiles"), "kg": 3 * n} for n in range(300)]
    memory.ingest(crates, source="crates")
    assert len(records(store)["vectors"]) == 2
    assert "k150" in memory.search("Which crate has fish?")[0].text
    assert "k217" in memory.search("k217")[0].text
    memory.erase(fact=memory.search("k0")[0])
    memory.flush()
    assert memory.search("k217")[0].similarity > 0
    assert memory.doctor(repair=False).problems == []


def test_a_line_that_is_cut_into_parts_starts_in_an_earlier_pack(memory):
    memory.ingest(f"{log(0, 62)}{'09:59:00 WARN ' + 'blade ' * 900}\n{log(62, 70)}", source="a.log")
    with memory._scope.read() as sql:
        assert positions.last_up_to_line(sql, 1, 63).text.startswith("09:59:00 WARN")


@pytest.mark.on_disk
def test_a_log_of_short_lines_takes_under_three_times_its_size(open_memory, store):
    def size_with(*texts):
        with open_memory() as memory:
            for text in texts:
                memory.offload(text)
            memory.flush()
        return disk.size(store)

    before, text = size_with(log(0, 200)), log(200, 6200)
    assert size_with(text) - before < 3 * len(text)


@pytest.fixture
def grow(memory, clock, tmp_path):
    """Add text to a synced file an hour later, and give the sync's outcome."""

    def grow(text, name="farm.log"):
        file = Path(tmp_path, "logs", name)
        file.parent.mkdir(exist_ok=True)
        with file.open("a") as opened:
            opened.write(text)
        clock.advance(hours=1)
        return memory.sync(file.parent)

    return grow


def test_appending_costs_about_what_was_appended(memory, grow, store):
    def stored():
        with memory._scope.read() as sql:
            return sql.value("PRAGMA page_count") * sql.value("PRAGMA page_size")

    grow(log(0, 2000))
    memory.flush()
    before = stored()
    for line in range(2000, 2004):
        grow(log(line, line + 1))
    assert stored() - before < 40_000


@both
def test_appended_lines_have_their_own_time_and_old_quotes_hold(memory, grow, clock):
    grow(log(0, 70))
    old, then = memory.search("reading 7003")[0], clock()
    assert memory.query("SELECT COUNT(*) FROM S1_lines").rows[0][0] == 70
    assert len(grow(f"{FAULT}\n{log(70, 75)}").changed) == 1
    memory.flush()
    new = memory.search("gearbox")[0]
    assert (new.text, new.quote.line, new.valid_from) == (FAULT, 71, clock())
    assert memory.read(new.quote.capture).text[new.quote.start : new.quote.end] == FAULT
    assert memory.search("reading 7003")[0].quote == old.quote
    assert memory.history(old.id)[0].valid_from == then
    assert memory.search("gearbox", exact=True, as_of=then) == []
    assert memory.search("reading 7003", as_of=then)[0].id == old.id
    assert memory.query("SELECT COUNT(*) FROM S1_lines").rows[0][0] == 76
    assert memory.doctor(repair=False).problems == []


@both
def test_an_erased_line_stays_out_of_a_file_that_grows(memory, grow, store):
    grow(log(0, 10))
    grow(f"{FAULT}\n")
    memory.erase(fact=memory.search("gearbox")[0])
    grow(log(10, 12))
    assert not holds(store, "Qx7vane")
    assert memory.search("reading 7011")[0].quote.line == 13
    assert memory.doctor(repair=False).problems == []


def test_a_last_line_that_goes_on_is_not_kept_in_half(memory, grow):
    grow(log(0, 10) + FAULT[:22])
    grow(f"{FAULT[22:]}\n")
    assert [hit.text for hit in memory.search("gearbox", exact=True)] == [FAULT]


def test_a_handle_keeps_its_text_when_the_file_grows(memory, grow, tmp_path):
    grow(log(0, 70))
    memory.offload(tmp_path / "logs" / "farm.log", budget=100, whole=True)
    grow(f"{FAULT}\n")
    assert memory.read("R1").text == log(0, 70)
    assert memory.search("gearbox")[0].text == FAULT


@pytest.mark.parametrize(
    ("name", "start", "more"),
    [
        ("crates.csv", "id,port\n1,Bergen\n2,Oslo\n3,Molde\n", "4,Narvik\n"),
        ("diary.md", "# Diary\n\nWe left Bergen at dawn.\n", "\nWe reached Narvik by dusk.\n"),
    ],
)
def test_tables_and_prose_grow_in_place_too(memory, grow, store, name, start, more):
    grow(start, name)
    grow(more, name)
    assert len(records(store)["captures"]) == 1
    assert "Narvik" in memory.search("Narvik")[0].text
    assert memory.doctor(repair=False).problems == []
