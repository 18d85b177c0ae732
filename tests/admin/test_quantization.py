import json
import threading

import numpy as np
import pytest

from semmem.admin.quantization import Measurement, disk_bytes, recommend
from semmem.admin.quantization_engines import Setting
from semmem.store.index import local
from semmem_backends import qdrant_embedded
from semmem_backends.qdrant_embedded import QdrantEmbedded
from tests.backends.contract import SIZE, points, unit_vectors
from tests.support import LIGHTHOUSE, records, survey, texts


def score_error(place, quantization, *, rescore):
    """How far the engine's scores are from the exact ones. Only codes in use make them differ."""
    vectors = unit_vectors(400)
    index = QdrantEmbedded(rescore=rescore).open(str(place), SIZE, quantization)
    index.upsert(points(vectors))
    if index.needs_optimizing():
        index.optimize(threading.Event())
    errors = [
        abs(score - vectors[id_ - 1] @ query)
        for query in unit_vectors(10, seed=1)
        for id_, score in index.search(query, 10, ["a"])
    ]
    index.close()
    return np.mean(errors)


def test_each_quantization_is_in_force_and_fewer_bits_are_coarser(tmp_path):
    names = ("none", "int8", "4bit", "2bit", "1bit")
    errors = [score_error(tmp_path / name, name, rescore=False) for name in names]
    assert errors[0] < 1e-6 < 1e-4 < errors[1]
    assert errors[2] < errors[3] < errors[4]
    assert errors[2] > 1e-3


@pytest.mark.parametrize("quantization", ["int8", "4bit", "2bit", "1bit"])
def test_rescoring_from_the_records_gives_exact_scores(open_memory, quantization):
    found = []
    for each in ("none", quantization):
        memory = open_memory(":memory:", quantization=each)
        memory.ingest(f"{survey('A', 320)}\n\n{LIGHTHOUSE}", source="survey")
        found.append([(hit.text, hit.similarity) for hit in memory.search("beacon", k=3)])
    assert found[0] == found[1]


def test_an_index_holds_codes_alone(tmp_path):
    sizes, vectors = {}, np.tile(unit_vectors(4_000), 12) / 12**0.5
    for name in ("none", "int8", "4bit"):
        index = QdrantEmbedded().open(str(tmp_path / name), vectors.shape[1], name)
        index.upsert(points(vectors))
        index.flush()
        index.close()
        sizes[name] = disk_bytes(tmp_path / name)
    assert sizes["4bit"] < sizes["int8"] < sizes["none"] / 2


def test_an_index_with_the_original_vectors_is_rebuilt_unasked(open_memory, store, caplog):
    with open_memory() as memory:
        memory.ingest(LIGHTHOUSE, source="varde")
        memory.flush()
    (marker,) = store.rglob(qdrant_embedded._LAYOUT)
    marker.unlink()
    checkpoint = json.loads((file := store / "index/0/checkpoint.json").read_text())
    del checkpoint["sizes"][marker.name]
    file.write_text(json.dumps(checkpoint))
    assert open_memory().search("beacon")[0].similarity > 0.1
    assert "an earlier version made it" in caplog.text
    assert not marker.parent.exists()


def test_the_graph_builds_by_itself_while_searches_go_on(open_memory, monkeypatch):
    monkeypatch.setattr(qdrant_embedded, "_OPTIMIZE_FROM", 50)
    optimize, found_meanwhile, graphed = qdrant_embedded.QdrantShard.optimize, [], []

    def watched(shard, cancel):
        searcher = threading.Thread(
            target=lambda: found_meanwhile.extend(memory.search("beacon", k=1))
        )
        searcher.start()
        searcher.join(60)
        optimize(shard, cancel)
        graphed.append(shard._shard.info().indexed_vectors_count)

    monkeypatch.setattr(qdrant_embedded.QdrantShard, "optimize", watched)
    memory = open_memory()
    memory.ingest(LIGHTHOUSE, source="varde")
    memory.ingest(survey("A"), source="survey")
    memory.flush()
    assert graphed == [66]
    assert [hit.source for hit in found_meanwhile] == ["varde"]
    assert texts(memory.search("beacon", k=1)) == texts(found_meanwhile)


def test_an_erasure_does_not_wait_for_a_graph(open_memory, monkeypatch):
    monkeypatch.setattr(qdrant_embedded, "_OPTIMIZE_FROM", 50)
    monkeypatch.setattr(local, "_LARGE", 50)
    optimize, ended_meanwhile = qdrant_embedded.QdrantShard.optimize, []

    def watched(shard, cancel):
        eraser = threading.Thread(target=lambda: memory.erase(source="varde"))
        eraser.start()
        eraser.join(60)
        ended_meanwhile.append(not eraser.is_alive())
        optimize(shard, cancel)

    monkeypatch.setattr(qdrant_embedded.QdrantShard, "optimize", watched)
    memory = open_memory(background=False)
    memory.ingest(LIGHTHOUSE, source="varde")
    memory.ingest(survey("A"), source="survey")
    memory.flush()
    assert ended_meanwhile == [True]
    assert memory._scope.store.local_index.count() == 60


def test_a_large_backlog_goes_into_one_index_and_not_two(open_memory, monkeypatch):
    monkeypatch.setattr(qdrant_embedded, "_OPTIMIZE_FROM", 50)
    monkeypatch.setattr(local, "_LARGE", 50)
    upsert, added = qdrant_embedded.QdrantShard.upsert, []

    def counted(shard, points):
        added.extend(points.ids)
        upsert(shard, points)

    monkeypatch.setattr(qdrant_embedded.QdrantShard, "upsert", counted)
    memory = open_memory(background=False)
    memory.ingest(survey("A"), source="survey")
    memory.flush()
    assert len(added) == memory._scope.store.local_index.count() == 60


def test_the_benchmark_measures_a_store_and_leaves_it_untouched(memory, store, semmem, monkeypatch):
    from semmem.admin import quantization_engines as engines

    memory.ingest(survey("A", 130), source="survey")
    memory.close()
    before = records(store)
    few = [engines.Setting("qdrant", "1bit", rescore) for rescore in (True, False)]
    monkeypatch.setattr(engines, "installed_settings", lambda: few)
    found = semmem("bench", "quantization", "--json").json
    rescored, alone = found["settings"]
    assert rescored["recall"] > 0.99 > alone["recall"]
    assert rescored["disk_bytes"] > 0
    assert "reindex --quantization 1bit" in found["recommendation"]
    assert records(store) == before


def test_the_advice_goes_by_the_measured_size_and_not_by_the_bits():
    found = {"1bit": (0.99, 7), "2bit": (1, 10), "4bit": (1, 8), "int8": (1, 12)}
    measured = [
        Measurement(Setting("qdrant", codes, True), recall, 1, None, None, size)
        for codes, (recall, size) in found.items()
    ]
    assert recommend(measured).endswith("--quantization 4bit")


def test_an_estimate_of_five_million_users(semmem):
    load = "--users 5000000 --active 0.1 --visits 2 --messages 6 --peak 3 --facts 200000000"
    options = f"{load} --dimensions 768 --quantization int8 --model x:y --price 2,10 --json"
    found = semmem("estimate", *options.split(), store=None).json
    assert found["gigabytes"]["vectors_float32"] == pytest.approx(614.4)
    assert found["gigabytes"]["vectors_quantized"] == pytest.approx(153.6)
    assert round(found["peak_per_second"]["reads"]) == 208
    bill = found["dollars_per_day"]
    assert bill["answers"] == pytest.approx(6e6 * (950 * 2 + 100 * 10) / 1e6)
    assert bill["total"] == pytest.approx(bill["answers"] + bill["ram"] + bill["disk"])


def test_a_percentage_is_not_taken_for_a_share(semmem):
    assert "write 0.1" in semmem("estimate", "--active", "10", store=None).err


def test_the_estimate_of_an_index_is_its_codes_and_a_little_more(semmem):
    flags = ("--facts", 10**9, "--dimensions", 384, "--quantization", "4bit", "--replicas", 1)
    sizes = semmem("estimate", *flags, "--json", store=None).json["gigabytes"]
    assert 192 == sizes["vectors_quantized"] < sizes["ram"] < sizes["index_disk"] < 600


@pytest.mark.parametrize("fewer", ["2bit", "1bit"])
def test_the_estimate_promises_no_saving_below_four_bits(semmem, fewer):
    def ram(codes):
        found = semmem("estimate", "--quantization", codes, "--json", store=None).json
        return found["gigabytes"]["ram"]

    assert ram("4bit") < ram(fewer) < ram("int8")
