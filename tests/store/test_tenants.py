"""Namespaces that write side by side, and the change log that indexes follow."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from benchmarks.histories import tool_round
from semmem.store import store as stores
from semmem.store.index.local import LocalIndex
from semmem.store.tables import changes, occurrences, vectors
from semmem.upkeep.erasure import erase
from semmem_backends.qdrant_embedded import QdrantShard
from tests.support import BAKERY, LIGHTHOUSE, holds, records, survey, texts


@contextmanager
def held_in(monkeypatch, owner, name, action):
    """Run `action` on a thread, and hold it just after its first call of `owner.name`."""
    reached, go_on, real = threading.Event(), threading.Event(), getattr(owner, name)

    def held(*arguments, **named):
        result = real(*arguments, **named)
        if not reached.is_set():
            reached.set()
            assert go_on.wait(60)
        return result

    monkeypatch.setattr(owner, name, held)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(action)
        try:
            assert reached.wait(60)
            yield pool
        finally:
            go_on.set()
        running.result()


def test_a_slow_erasure_holds_up_only_its_own_namespace(postgres, open_memory, monkeypatch):
    slow, other = (open_memory(postgres, namespace=name) for name in ("slow", "other"))
    slow.ingest(LIGHTHOUSE, source="varde")

    def use_the_other():
        other.ingest(BAKERY, source="bread")
        other.erase(fact=other.remember("The reef has a bell."))
        return other.search("baking")[0].source

    with held_in(monkeypatch, erase, "_apply", lambda: slow.erase(source="varde")) as pool:
        same = pool.submit(slow.remember, "It is gone.")
        assert pool.submit(use_the_other).result(50) == "bread"
        assert not same.done()
    assert texts(slow.search("lighthouse")) == [same.result().text]
    assert slow.doctor(repair=False).problems == []


def test_an_index_sees_a_change_that_began_first_and_commits_last(
    postgres, open_memory, monkeypatch
):
    early, late = (open_memory(postgres, namespace=name) for name in ("early", "late"))
    early.ingest(BAKERY, source="bread")

    def close_the_bread():
        early.ingest("It has shut.", source="bread")

    with held_in(monkeypatch, occurrences, "close", close_the_bread):
        late.ingest(LIGHTHOUSE, source="varde")
        assert late.search("beacon")[0].source == "varde"  # the index moves on meanwhile
    early.flush()
    assert early.doctor(repair=False).problems == []
    numbers = [row[0] for row in records(postgres)["changes"]]
    assert sorted(numbers) == [*range(1, len(numbers) + 1)]


def test_ids_are_never_reused_after_an_import(postgres, open_memory, tmp_path):
    first = open_memory()
    first.erase(fact=(gone := first.remember("The reef has a bell.")))
    first.export(tmp_path / "all.jsonl")
    (second := open_memory(postgres)).import_from(tmp_path / "all.jsonl")
    assert (gone.quote.capture, second.remember("It rang.").quote.capture) == (
        "capture:1",
        "capture:2",
    )


@pytest.mark.both_record_stores
def test_the_change_log_is_trimmed_and_an_index_left_behind_recovers(memory, monkeypatch, tmp_path):
    monkeypatch.setattr(stores, "CHANGES_KEPT", 5)
    store = memory._scope.store
    idle = LocalIndex(store.database, tmp_path / "idle", store.backend)
    memory.remember("The reef has a bell.")
    assert idle.count() == 1
    for number in range(20):
        memory.remember(f"Buoy {number} is red.")
    memory.flush()
    with store.database.read() as sql:
        assert changes.newest(sql) - changes.oldest(sql) == 5
    assert idle.count() == 21
    idle.close()
    memory.reindex()
    assert memory.doctor(repair=False).problems == []


def test_a_vector_erased_while_the_index_fills_does_not_stay_in_it(open_memory, store, monkeypatch):
    memory = open_memory(quantization="none", background=False)
    fact = memory.remember("The reef has a bell.")
    memory.ingest(BAKERY, source="bread")
    vector = vectors.decode([min(records(store)["vectors"])[2]])[0].tobytes()
    with held_in(monkeypatch, QdrantShard, "upsert", lambda: memory.search("bell")) as pool:
        assert holds(store, vector)
        erasing = pool.submit(memory.erase, fact=fact)
        while memory.stats().facts > 3:
            assert not erasing.done()
    assert erasing.result().scrubbed
    assert not holds(store, vector)


def test_purge_stores_a_result_again_after_an_erasure_or_an_import(open_memory, tmp_path):
    memory, history = open_memory(), tool_round("anthropic", 1, "gulls", survey("gull"))
    (other := open_memory(":memory:")).offload(survey("tern"))
    other.export(tmp_path / "other.jsonl")
    for imports in (True, False, False):
        (handle,) = re.findall(r"R\d+", str(memory.purge(history, keep=0)))
        assert "gull" in memory.read(handle).text
        memory.erase(everything=True)
        if imports:
            memory.import_from(tmp_path / "other.jsonl")
