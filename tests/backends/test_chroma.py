import json
import os
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import pytest

from benchmarks import faults
from semmem import ConfigurationError, StoreError
from semmem_backends.chroma import ChromaEmbedded, ChromaServer
from tests.backends.contract import SIZE, IndexContract, ids_of, points, unit_vectors
from tests.provider import send, serving
from tests.support import LIGHTHOUSE, ROOT, free_port

pytestmark = pytest.mark.extras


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


@pytest.fixture
def cloud():
    """The test server behind a proxy that keeps Chroma Cloud's header and quotas."""
    if not (server := os.environ.get("SEMMEM_TEST_CHROMA_URL")):
        pytest.skip("SEMMEM_TEST_CHROMA_URL is not set")

    def predicates(where):
        if isinstance(where, dict):
            return sum(map(predicates, where.values()))
        return sum(map(predicates, where)) if isinstance(where, list) else 1

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            asked = json.loads(body or "{}")
            records = max(len(asked.get("ids") or ()), asked.get("n_results", 0))
            if self.headers["X-Chroma-Token"] != "ck-hush":
                return send(self, 401, b'{"error": "AuthError", "message": "Unauthorized"}')
            if records > 300 or predicates(asked.get("where")) > 8:
                return send(self, 422, b'{"error": "ChromaError", "message": "Quota exceeded"}')
            kind = {"Content-Type": "application/json"}
            with closing(HTTPConnection(urlsplit(server).netloc)) as connection:
                connection.request(self.command, self.path, body, kind)
                response = connection.getresponse()
                return send(self, response.status, response.read(), kind)

        do_GET = do_POST = do_DELETE = forward  # noqa: N815

    with serving(Proxy) as url:
        yield ChromaServer(url, api_key="ck-hush")


def test_requests_keep_to_chroma_clouds_header_and_quotas(cloud):
    name, vectors = f"test_{os.urandom(6).hex()}", unit_vectors(700)
    index = cloud.open(name, SIZE, "none")
    index.upsert(points(vectors))
    assert ids_of(index.search(vectors[6], 1_000, ["a"]))[0] == 7
    found = ids_of(index.search(vectors[6], 20, ["a", "b"], [2, *range(4, 40)]))
    assert (found[0], {id_ % 5 for id_ in found}) == (7, {2, 4})
    index.delete(range(1, 401))
    assert index.count() == 300
    cloud.drop(name)
