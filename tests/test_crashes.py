import os
import shutil
import sqlite3
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from benchmarks import faults
from semmem import InputError, StoreError
from semmem.store import vectors
from tests.support import BAKERY, LIGHTHOUSE, ROOT, all_facts, records, run_python, survey, texts

QUESTION, ANSWER = "beacon fuel", "Its lamp burned whale oil until 1903."


@pytest.fixture
def filled(open_memory, store):
    with open_memory() as memory:
        memory.ingest(LIGHTHOUSE, source="varde")
        memory.ingest(BAKERY, source="bread")
        memory.flush()
    return store


def tamper(store, script):
    with closing(sqlite3.connect(store / "records.sqlite")) as database:
        database.executescript(script)


def test_kills_and_many_processes_lose_nothing(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert set(+faults.kills("qdrant", 3, seed=1)) == {"sources checked"}
    assert set(+faults.load("qdrant", 3, steps=15, seed=1)) == {"sources checked"}


def overwrite(path):
    for file in path.rglob("*"):
        if file.is_file() and file.name != "checkpoint.json":
            file.write_bytes(b"\xff" * min(file.stat().st_size, 10**6))


@pytest.mark.parametrize(
    "damage", [shutil.rmtree, overwrite, lambda index: (index / "0/checkpoint.json").unlink()]
)
def test_a_damaged_index_is_rebuilt_with_a_notice(filled, open_memory, damage, caplog):
    damage(filled / "index")
    memory = open_memory(weights={"keywords": 0})
    assert ANSWER in texts(memory.search(QUESTION, k=2))
    assert "Rebuilding the vector index" in caplog.text


def test_killing_a_reader_costs_no_rebuild(filled, open_memory, caplog):
    script = (
        "import os, sys, semmem; m = semmem.AgentMemory(sys.argv[1]); m.search('a'); os._exit(0)"
    )
    run_python("-c", script, filled, check=True)
    assert ANSWER in texts(open_memory().search(QUESTION, k=2))
    assert "Rebuilding" not in caplog.text


def test_a_stale_index_catches_up(filled, open_memory, tmp_path):
    shutil.copytree(filled / "index", tmp_path / "old")
    with open_memory() as memory:
        memory.remember("Puffins eat sand eels.")
        memory.erase(source="varde")
    shutil.rmtree(filled / "index")
    shutil.copytree(tmp_path / "old", filled / "index")
    assert "Puffins" in open_memory().search("seabird diet")[0].text


def test_a_store_from_a_newer_version_is_left_alone(filled, open_memory):
    tamper(filled, "UPDATE settings SET value = '99' WHERE name = 'format'")
    before = (filled / "records.sqlite").read_bytes()
    with pytest.raises(StoreError, match="upgrade semmem"):
        open_memory()
    assert (filled / "records.sqlite").read_bytes() == before


def in_a_child(store, setup, action):
    """The embedder and every module load before `setup` takes something away."""
    script = f"""
import os, resource, semmem
semmem.AgentMemory(":memory:").ingest("A first text.")
{setup}
try:
    with semmem.AgentMemory({str(store)!r}) as memory:
        {action}
except semmem.StoreError as error:
    print(error)"""
    result = run_python("-c", script)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_full_disk_is_a_clear_error_and_does_no_damage(filled, open_memory):
    before = records(filled)
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
    assert "space" in in_a_child(filled, limit, "memory.ingest('A long text. ' * 9_000)")
    assert records(filled) == before
    assert open_memory().doctor().problems == []


def test_the_index_is_not_written_to_a_disk_that_is_nearly_full(memory, monkeypatch):
    memory.ingest(LIGHTHOUSE)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: type("Usage", (), {"free": 100}))
        memory.remember("Puffins eat sand eels.")
        with pytest.raises(StoreError, match="No space"):
            memory.search("seabird diet")
    assert "Puffins" in memory.search("seabird diet")[0].text


def test_a_read_only_folder_is_a_clear_error(filled):
    before = records(filled)
    filled.chmod(0o500)
    # Root may write anywhere, so the child stops being root.
    said = in_a_child(filled, "os.getuid() or os.setuid(65534)", "memory.remember('New.')")
    filled.chmod(0o700)
    assert "writable" in said
    assert records(filled) == before


def test_an_interrupted_ingest_keeps_what_is_finished_and_carries_on(open_memory, embedder):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with open_memory() as memory, pytest.raises(KeyboardInterrupt):
        memory.ingest(survey("auk", 300), source="birds", progress=interrupt)
    assert 0 < len(embedder.embedded) < 300
    receipt = open_memory().ingest(survey("auk", 300), source="birds")
    assert (receipt.pending, len(embedder.embedded)) == (0, 300)


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("INSERT INTO keywords (keywords) VALUES ('delete-all')", "keyword index lacks 9"),
        ("DELETE FROM vectors WHERE id % 2 = 0", "vector(s) are missing"),
        ("UPDATE vectors SET vector = x'00' WHERE id % 2 = 0", "unsound"),
    ],
)
def test_doctor_finds_and_repairs(filled, semmem, script, problem):
    assert semmem("doctor").out == "The store is sound.\n"
    tamper(filled, script)
    checked = semmem("doctor", "--check")
    assert (checked.status, problem in checked.out) == (1, True)
    assert semmem("doctor").out.startswith("Repaired: ")
    assert semmem("doctor", "--json").json == {"repaired": [], "problems": []}
    assert semmem("search", QUESTION, "--json").json[0]["similarity"] > 0.2


@pytest.mark.parametrize(("misplaced", "problems"), [(1, 0), (6, 1)])
def test_doctor_tells_misplaced_points_from_one_that_a_graph_missed(memory, misplaced, problems):
    memory.ingest(survey("auk"))
    with memory._scope.read() as sql:
        points = vectors.points(sql, sql.column("SELECT id FROM vectors LIMIT ?", misplaced))
    astray = replace(points, partitions=["elsewhere"] * misplaced)
    memory._scope.store.local_index._use(lambda index: index.upsert(astray))
    assert len(memory.doctor().repaired) == problems


def test_doctor_is_not_misled_by_many_facts_with_one_vector(memory):
    # The embedder knows none of these signs, so they are all the same to it.
    memory.ingest("\n\n".join(f"Sign {chr(0x1F300 + n)} was seen." for n in range(120)))
    assert memory.doctor(repair=False).problems == []


def test_doctor_reports_what_it_cannot_repair(filled, open_memory):
    tamper(filled, "UPDATE texts SET clean = replace(clean, '1903', '1930')")
    assert "1 quote(s) differ" in open_memory().doctor().problems[0]


@pytest.mark.both_record_stores
def test_a_backup_of_a_live_store_is_whole(memory, open_memory, tmp_path):
    stop = threading.Event()

    def write():
        for number in range(10**6):
            memory.ingest(survey(f"site{number}", 4), source=f"site{number}")
            if stop.is_set():
                return

    memory.ingest(survey("auk", 4))
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            memory.backup(tmp_path / "copy")
        finally:
            stop.set()
        writing.result()
    copy = open_memory(tmp_path / "copy")
    assert copy.stats().facts == 4 * copy.stats().sources > 0
    assert copy.doctor(repair=False).problems == []
    with pytest.raises(InputError, match="not empty"):
        memory.backup(tmp_path / "copy")


@pytest.mark.both_record_stores
def test_many_threads_on_one_object(memory):
    def work(number):
        fact = memory.remember(f"Buoy b{number} drifted north.")
        assert fact.id in {hit.id for hit in memory.search(f"b{number}")}
        if number % 4 == 0:
            memory.erase(fact=fact)
            assert fact.id not in {hit.id for hit in memory.search(f"b{number}")}

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(24)))
    assert len(all_facts(memory)) == 18


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts files through /proc")  # noqa: PTH112
def test_opening_and_closing_leaks_nothing(filled):
    script = f"""
import os, semmem, time
def use(number):
    with semmem.AgentMemory({str(filled)!r}) as memory:
        memory.remember(f"Note {{number}}.")
        memory.search("note")
    time.sleep(0.1)
    return len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))
counts = [use(number) for number in range(8)]
print(counts[-1] <= counts[1] and counts[-1][1] <= counts[1][1], counts)"""
    result = run_python("-c", script)
    assert result.stdout.startswith("True"), result.stdout + result.stderr


def test_a_stores_files_are_private(filled, open_memory):
    open_memory().consolidate(force=True)
    paths = [filled, *filled.rglob("*")]
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
