import os
import shutil
import sqlite3
import stat
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks import faults
from semmem import InputError, StoreError
from semmem.store.tables import occurrences, vectors
from tests.support import (
    BAKERY,
    LIGHTHOUSE,
    ROOT,
    ConstantEmbedder,
    all_facts,
    holds,
    records,
    run_python,
    survey,
    texts,
)

QUESTION, ANSWER = "lantern fuel", "Its lamp burned whale oil until 1903."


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
import os, resource, sys, semmem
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
    # Bytecode that the limit cut short would break every later import of its module.
    limit = "sys.dont_write_bytecode = True; "
    limit += "resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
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
    assert semmem("doctor", "--json").json == {"repaired": [], "problems": [], "hosts": []}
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
    tamper(filled, "UPDATE occurrences SET text = replace(text, '1903', '1930')")
    assert "1 quote(s) differ" in open_memory().doctor().problems[0]
    tamper(filled, "UPDATE texts SET clean = substr(clean, 1, 40)")
    assert "A stored text is damaged" in open_memory().doctor().problems[0]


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


FORKING = """
import os, sys, threading, time, semmem
store, situation = sys.argv[1:]
memory = semmem.AgentMemory(store)
memory.ingest("The parent was here.")
memory.search("parent")
if situation == "busy":
    semmem.store.db.sqlite_pool._FORK_WAIT_SECONDS = 0
    inside = threading.Event()
    def hold():
        with memory._scope.read() as sql:
            sql.value("SELECT COUNT(*) FROM sources")
            inside.set()
            time.sleep(1)
    threading.Thread(target=hold).start()
    inside.wait()
parent, (listen, tell) = os.getpid(), os.pipe()
if os.fork():
    os.read(listen, 1)
    sys.exit()
try:
    child = semmem.AgentMemory(store)
    child.stats()
finally:
    os.write(tell, b"x")
while os.getppid() == parent:
    time.sleep(0.05)
for number in range(20):
    child.remember(f"The child counted {number} auks.")
print("acknowledged", flush=True)
if situation == "killed":
    os._exit(0)
"""


@pytest.mark.parametrize("situation", ["exits", "killed"])
def test_a_forked_childs_writes_outlive_its_parent(store, open_memory, situation):
    result = run_python("-c", FORKING, store, situation)
    assert result.stdout == "acknowledged\n", result.stderr
    memory = open_memory()
    assert (memory.stats().facts, memory.doctor(repair=False).problems) == (21, [])


def test_a_child_forked_inside_a_transaction_is_refused(store):
    result = run_python("-c", FORKING, store, "busy")
    assert (result.stdout, "forked during a transaction" in result.stderr) == ("", True)


def test_an_index_that_is_deleted_while_open_is_rebuilt(filled, open_memory):
    memory = open_memory(weights={"keywords": 0})
    for step in (memory.flush, lambda: memory.remember("Puffins eat sand eels."), memory.close):
        assert ANSWER in texts(memory.search(QUESTION, k=2))
        shutil.rmtree(filled / "index")
        step()


@pytest.mark.parametrize("has_log", [False, True])
def test_a_read_only_store_can_be_searched_and_exported(open_memory, has_log):
    # Not under tmp_path, which only its owner may enter.
    with tempfile.TemporaryDirectory() as folder:
        live, frozen = Path(folder, "live"), Path(folder, "frozen")
        memory = open_memory(live)
        memory.ingest(LIGHTHOUSE, source="varde")
        memory.flush() if has_log else memory.close()
        subprocess.run(["cp", "-r", live, frozen], check=True)
        memory.close()
        for path in (Path(folder), frozen, *frozen.rglob("*")):
            path.chmod(0o555)
        said = in_a_child(
            frozen,
            "import io; m = semmem.AgentMemory(':memory:'); m.ingest('Hm.'); m.search('a'); "
            "m.tools(); m.close(); "
            "os.getuid() or os.setuid(65534)",
            f"print(memory.search({QUESTION!r}, k=2), memory.export(io.StringIO()) > 9); "
            "print(*(tool.__name__ for tool in memory.tools().functions), '.'); "
            "memory.flush(); memory.remember('New.')",
        )
    assert all(part in said for part in (ANSWER, "] True\nsearch read query .", "is read-only"))


@pytest.fixture
def small_disk(tmp_path):
    """Makes a tmpfs of some megabytes."""
    (disk := tmp_path / "disk").mkdir()

    def mount(megabytes):
        command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", disk]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip("mounting a tmpfs is not allowed")
        return disk

    yield mount
    subprocess.run(["umount", "--lazy", disk], capture_output=True)


def test_a_nearly_full_tmpfs_kills_no_process(small_disk):
    store = small_disk(24) / "store"
    for _ in range(2):
        assert "Gulls" in in_a_child(
            store, "", "memory.ingest('Gulls nest.'); print(memory.recall('gulls'))"
        )


def test_an_erasure_stands_without_room_to_scrub(small_disk, open_memory, tmp_path, caplog):
    disk = small_disk(40)
    with open_memory(disk / "store", embedder=ConstantEmbedder()) as memory:
        memory.ingest(survey("auk", 6_000), source="birds")
        memory.remember("Zyxquor hid brandy.", "diary")
    spare = (disk / "store" / "records.sqlite").stat().st_size * 3 // 4
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - spare))
    with open_memory(disk / "store", embedder=ConstantEmbedder()) as memory:
        erased = memory.erase(source="diary")
    assert (erased, erased.scrubbed, "traces may remain" in caplog.text) == (1, False, True)
    with open_memory(disk / "store", embedder=ConstantEmbedder()) as memory:
        assert memory.export(tmp_path / "all.jsonl") > 6_000
        assert "Zyxquor" not in (tmp_path / "all.jsonl").read_text()
    (disk / "filler").unlink()
    with open_memory(disk / "store", embedder=ConstantEmbedder()) as memory:
        assert memory.doctor(repair=False).problems == []
    assert not holds(disk / "store", "zyxqu")


def test_an_sqlite_that_is_too_old_is_named(store, open_memory, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"SQLite 3\.34\.1.*3\.35"):
        open_memory()
    assert not store.exists()


@pytest.mark.on_disk
def test_a_plain_copy_of_a_closed_store_is_small_and_needs_no_rebuild(
    filled, open_memory, tmp_path, caplog
):
    copy = shutil.copytree(filled, tmp_path / "copy")
    assert sum(path.stat().st_size for path in (copy / "index").rglob("*")) < 2_000_000
    memory = open_memory(copy)
    memory.remember("Terns nest on the skerry.")
    assert texts(memory.search(QUESTION, k=1)) == [ANSWER]
    assert memory._scope.store.local_index.count() == 10
    assert memory.doctor(repair=False).problems == []
    assert "Rebuilding" not in caplog.text


def test_only_vectors_that_are_free_to_make_again_are_not_waited_for(open_memory, monkeypatch):
    """SQLite's level 2 waits for the disk on each commit, and level 1 does not."""
    levels = []

    def spy(module, name):
        original = getattr(module, name)

        def noting_the_level(sql, *arguments):
            levels.append((module, sql.value("PRAGMA synchronous")))
            return original(sql, *arguments)

        monkeypatch.setattr(module, name, noting_the_level)

    class Paid(ConstantEmbedder):
        price = None

        def embed_paying(self, texts, pay):
            return self.embed(texts)

    spy(occurrences, "add")
    spy(vectors, "add")
    for embedder, text in ((ConstantEmbedder(), LIGHTHOUSE), (Paid(), BAKERY)):
        with open_memory(embedder=embedder) as memory:
            memory.ingest(text)
    assert levels == [(occurrences, 2), (vectors, 1), (occurrences, 2), (vectors, 2)]
