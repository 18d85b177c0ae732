import os

import pytest

from benchmarks import faults
from semmem import ConfigurationError, StoreError
from semmem_backends.chroma import ChromaEmbedded, ChromaServer
from tests.index_contract import IndexContract
from tests.support import LIGHTHOUSE, ROOT, free_port


class TestEmbeddedChroma(IndexContract):
    @pytest.fixture
    def backend(self):
        return ChromaEmbedded()


@pytest.mark.skipif("SEMMEM_TEST_CHROMA_URL" not in os.environ, reason="needs a Chroma server")
class TestChromaServer(IndexContract):
    @pytest.fixture
    def backend(self):
        return ChromaServer(os.environ["SEMMEM_TEST_CHROMA_URL"])

    @pytest.fixture
    def place(self, backend):
        name = f"test_{os.urandom(6).hex()}"
        yield name
        backend.drop(name)


def test_quantization_on_chroma_points_to_qdrant(open_memory, store):
    with pytest.raises(ConfigurationError, match="use Qdrant"):
        open_memory(backend="chroma", quantization="int8")
    assert not store.exists()


def test_a_store_moves_between_engines_and_takes_their_quantization(memory, embedder):
    memory.ingest(LIGHTHOUSE, source="varde")
    before = memory.search("beacon")
    for backend, quantization in (("chroma", "none"), ("qdrant", "4bit")):
        memory.reindex(backend=backend)
        assert (memory.stats().backend, memory.stats().quantization) == (backend, quantization)
        assert memory.search("beacon") == before
    assert len(embedder.embedded) == 6


def test_a_move_to_a_server_that_is_away_changes_nothing(memory):
    memory.ingest(LIGHTHOUSE, source="varde")
    with pytest.raises(StoreError, match="cannot be used"):
        memory.reindex(backend=f"chroma+http://127.0.0.1:{free_port()}")
    assert memory.stats().backend == "qdrant"
    assert memory.search("beacon", k=1)[0].source == "varde"


def test_kills_and_many_processes_lose_nothing(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert set(+faults.kills("chroma", 2, seed=1)) == {"sources checked"}
    assert set(+faults.load("chroma", 2, steps=15, seed=1)) == {"sources checked"}
