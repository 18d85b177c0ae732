"""What every vector index must do. A subclass supplies the `backend` and `place` fixtures."""

import numpy as np
import pytest

from semmem_backends import Points
from tests.support import BAKERY, LIGHTHOUSE, texts

SIZE = 64


def unit_vectors(count, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(count, SIZE)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def points(vectors, partition="a", first=1):
    ids = range(first, first + len(vectors))
    return Points([*ids], vectors, [partition] * len(ids), [id_ % 5 for id_ in ids])


def ids_of(found):
    return [id_ for id_, _ in found]


class IndexContract:
    @pytest.fixture
    def place(self, tmp_path):
        return str(tmp_path / "index")

    @pytest.fixture
    def index(self, backend, place):
        index = backend.open(place, SIZE, backend.quantizations[0])
        yield index
        index.close()

    def test_an_empty_index_finds_nothing(self, index):
        assert index.search(unit_vectors(1)[0], 5, ["a"]) == []

    def test_scores_are_cosines_nearest_first(self, backend, place):
        vectors, index = unit_vectors(200), backend.open(place, SIZE, "none")
        index.upsert(points(vectors))
        found = index.search(vectors[7], 5, ["a"])
        index.close()
        exact = vectors @ vectors[7]
        assert ids_of(found) == [*np.argsort(-exact)[:5] + 1]
        assert [score for _, score in found] == pytest.approx(np.sort(exact)[::-1][:5], abs=2e-3)

    @pytest.mark.parametrize("others", [3, 150])
    def test_nearer_points_of_another_partition_are_passed_over(self, index, others):
        vectors = unit_vectors(200)
        nearest = vectors[np.argsort(-vectors @ vectors[0])]
        index.upsert(points(nearest[:others], "b"))
        index.upsert(points(nearest[others:], "a", first=others + 1))
        found = ids_of(index.search(vectors[0], 5, ["a"]))
        assert len(found) == 5 and others < min(found) <= max(found) < others + 20

    def test_partitions_and_groups_filter(self, index):
        vectors = unit_vectors(20)
        index.upsert(points(vectors[:10], "a"))
        index.upsert(points(vectors[10:], "b", first=11))
        assert set(ids_of(index.search(vectors[0], 50, ["b"]))) == set(range(11, 21))
        assert len(index.search(vectors[0], 50, ["a", "b"])) == 20
        assert set(ids_of(index.search(vectors[0], 50, ["a"], [2, 3]))) == {2, 3, 7, 8}
        assert set(ids_of(index.search(vectors[0], 50, ["a"], range(4, 40_000)))) == {4, 9}

    def test_an_upsert_replaces_and_a_delete_ignores_unknown_ids(self, index):
        vectors = unit_vectors(3)
        index.upsert(points(vectors, "a", first=2**50))
        index.upsert(points(vectors[:1], "b", first=2**50))
        index.delete([2**50 + 1, 999])
        assert index.count() == 2
        assert ids_of(index.search(vectors[0], 5, ["a"])) == [2**50 + 2]

    def test_a_large_batch_is_taken(self, index):
        index.upsert(points(unit_vectors(6000)))
        assert index.count() == 6000

    def test_points_outlive_the_object(self, backend, place):
        vectors = unit_vectors(10)
        index = backend.open(place, SIZE, backend.quantizations[0])
        index.upsert(points(vectors))
        index.flush()
        index.close()
        reopened = backend.open(place, SIZE, backend.quantizations[0])
        assert ids_of(reopened.search(vectors[3], 1, ["a"])) == [4]
        reopened.close()

    def test_a_memory_ranks_and_scores_as_on_the_default_engine(self, backend, open_memory):
        found = []
        for memory in (open_memory(backend=backend), open_memory(":memory:")):
            for text in ("Cats chase mice.", "Kittens hunt rodents.", "Bonds yield interest."):
                memory.remember(text)
            found.append(
                [(h.text, h.score, h.similarity) for h in memory.search("Cats chase mice.")]
            )
        same, near, unrelated = (similarity for *_, similarity in found[0])
        assert found[0] == found[1]
        assert same == pytest.approx(1, abs=1e-3)
        assert 0.9 > near > 0.4 > 0.2 > unrelated

    def test_a_memory_finds_by_meaning_alone_after_a_restart(self, backend, open_memory):
        with open_memory(backend=backend) as memory:
            memory.ingest(LIGHTHOUSE, source="varde")
            memory.ingest(BAKERY, source="bread")
            memory.ingest("Hurricanes wreck piers.", source="old")
            memory.ingest("Nothing to report.", source="old")
        memory = open_memory(backend=backend)
        assert memory.search("baking", k=1)[0].source == "bread"
        assert "Hurricanes wreck piers." not in texts(memory.search("cyclone"))
        assert texts(memory.search("cyclone", k=1, include_closed=True)) == [
            "Hurricanes wreck piers."
        ]
        assert {hit.source for hit in memory.search("baking", where={"source": "varde"})} == {
            "varde"
        }
