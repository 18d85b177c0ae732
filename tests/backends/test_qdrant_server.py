"""The adapter for Qdrant servers: on the client's local mode, a stand-in, or a real server."""

import json
import os
from http.server import BaseHTTPRequestHandler

import grpc
import numpy as np
import pytest
from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import UnexpectedResponse

from semmem_backends.qdrant_server import QdrantServer
from tests.backends.contract import SIZE, IndexContract, points, unit_vectors
from tests.provider import send, serving
from tests.support import LIGHTHOUSE, records, texts

pytestmark = [pytest.mark.extras, pytest.mark.filterwarnings("ignore::UserWarning")]


class ServerContract(IndexContract):
    @pytest.fixture
    def place(self, backend):
        name = f"test_{os.urandom(6).hex()}"
        yield name
        backend.drop(name)


class TestLocalMode(ServerContract):
    @pytest.fixture
    def backend(self):
        return QdrantServer("http://127.0.0.1:6333", client=QdrantClient(":memory:"))


@pytest.mark.skipif("SEMMEM_TEST_QDRANT_URL" not in os.environ, reason="needs a Qdrant server")
class TestRealServer(ServerContract):
    @pytest.fixture(params=[False, True], ids=["http", "grpc"])
    def backend(self, request):
        return QdrantServer(os.environ["SEMMEM_TEST_QDRANT_URL"], grpc=request.param)


class RefusedError(Exception):
    pass


class StandIn:
    """Parses each request with the client's own models, and answers from its local mode.

    It also does what a server does and the local mode does not: it refuses large requests and
    filters without an index, needs enough replicas for a write, and walks one tenant's graph.
    """

    def __init__(self):
        self.engine = QdrantClient(":memory:")
        self.requests = []
        self.keys = set()
        self.indexed = set()
        self.dead_nodes = 0
        self.replicas = self.quorum = 1

    def answer(self, method, name, action, body):
        def parsed(model):
            self.requests.append(model.model_validate(body))
            return self.requests[-1]

        engine, done = self.engine, {"operation_id": 0, "status": "completed"}
        match method, action:
            case "GET", "exists":
                return {"exists": engine.collection_exists(name)}
            case "PUT", "":
                asked = parsed(models.CreateCollection)
                self.replicas, self.quorum = (
                    asked.replication_factor,
                    asked.write_consistency_factor,
                )
                return engine.create_collection(name, asked.vectors)
            case "PATCH", "":
                self.quorum = parsed(models.UpdateCollection).params.write_consistency_factor
                return True
            case "DELETE", "":
                return engine.delete_collection(name)
            case "PUT", "index":
                self.indexed.add(parsed(models.CreateFieldIndex).field_name)
            case "PUT", "points":
                if self.replicas - self.dead_nodes < self.quorum:
                    raise RefusedError("Too few replicas applied the operation")
                engine.upsert(name, parsed(models.PointsBatch).batch)
            case "POST", "points/delete":
                engine.delete(name, parsed(models.PointIdsList))
            case "POST", "points/count":
                return engine.count(name, exact=parsed(models.CountRequest).exact).model_dump()
            case "POST", "points/query":
                asked = parsed(models.QueryRequest)
                for condition in asked.filter.must:
                    if condition.key not in self.indexed:
                        raise RefusedError(f"Index required but not found for {condition.key}")
                    if condition.key == "partition" and hasattr(condition.match, "any"):
                        condition.match = models.MatchValue(value=condition.match.any[0])
                found = engine.query_points(
                    name, asked.query, query_filter=asked.filter, limit=asked.limit
                )
                return found.model_dump()
            case _:
                raise AssertionError(f"Qdrant has no {method} {action}")
        return done

    def sent(self, model):
        return [request for request in self.requests if isinstance(request, model)]


@pytest.fixture
def stand_in():
    qdrant = StandIn()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            _, _, name, *action = self.path.partition("?")[0].split("/")
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            qdrant.keys.add(self.headers["api-key"])
            try:
                if len(body) > 32 * 2**20:
                    raise RefusedError("JSON payload is larger than allowed")
                asked = json.loads(body or "null")
                result = qdrant.answer(self.command, name, "/".join(action), asked)
            except RefusedError as error:
                send(self, 400, json.dumps({"status": {"error": str(error)}}).encode())
                return
            send(self, 200, json.dumps({"result": result, "status": "ok", "time": 0}).encode())

        do_GET = do_PUT = do_PATCH = do_POST = do_DELETE = respond  # noqa: N815

    with serving(Handler) as qdrant.url:
        yield qdrant


class TestOverHttp(ServerContract):
    @pytest.fixture
    def backend(self, stand_in):
        return QdrantServer(stand_in.url)


def test_a_url_sets_the_key_shards_replicas_tenants_and_codes(stand_in, open_memory, store):
    url = f"qdrant+{stand_in.url}?api_key=hush-hush&shards=3&replicas=2"
    memory = open_memory(backend=url, quantization="2bit")
    memory.ingest(LIGHTHOUSE, source="varde")
    assert memory.search("beacon", k=1)[0].source == "varde"
    (created,) = stand_in.sent(models.CreateCollection)
    assert (created.shard_number, created.replication_factor) == (3, 2)
    assert created.quantization_config.turbo.bits == "bits2"
    assert created.vectors.datatype == "turbo4"
    assert stand_in.sent(models.CreateFieldIndex)[0].field_schema.is_tenant
    search = stand_in.sent(models.QueryRequest)[-1].params.quantization
    assert (search.rescore, search.oversampling) == (True, 2)
    assert stand_in.keys == {"hush-hush"}
    assert "hush" not in repr(records(store)) + repr(memory.stats())
    assert "lighthouse" not in repr(stand_in.requests)


def test_a_reindex_moves_to_a_server_and_back(stand_in, memory):
    memory.ingest(LIGHTHOUSE, source="varde")
    before = memory.search("beacon")
    memory.reindex(backend=f"qdrant+{stand_in.url}")
    (collection,) = stand_in.engine.get_collections().collections
    assert stand_in.engine.count(collection.name).count == 6
    assert memory.search("beacon") == before
    memory.reindex(backend="qdrant")
    assert stand_in.engine.get_collections().collections == []
    assert memory.search("beacon") == before


def test_open_and_closed_facts_are_both_found_by_meaning(stand_in, open_memory):
    memory = open_memory(backend=f"qdrant+{stand_in.url}")
    memory.ingest("Hurricanes wreck piers.", source="news")
    memory.ingest("Nothing to report.", source="news")
    assert texts(memory.search("cyclone", k=1, include_closed=True)) == ["Hurricanes wreck piers."]


def test_a_collection_that_lacks_its_payload_indexes_gets_them(stand_in):
    vectors = models.VectorParams(size=SIZE, distance=models.Distance.DOT)
    stand_in.engine.create_collection("half_made", vectors)
    index = QdrantServer(stand_in.url).open("half_made", SIZE, "none")
    assert index.search(unit_vectors(1)[0], 5, ["a"], [1]) == []


class DeniedOverGrpcError(grpc.RpcError):
    def code(self):
        return grpc.StatusCode.PERMISSION_DENIED


@pytest.mark.parametrize(
    "denial", [UnexpectedResponse(403, "Forbidden", b"", {}), DeniedOverGrpcError()]
)
def test_a_read_only_key_can_search(monkeypatch, denial):
    def deny(*_):
        raise denial

    client = QdrantClient(":memory:")
    server = QdrantServer("http://127.0.0.1:6333", client=client)
    server.open("shared", SIZE, "none").upsert(points(unit_vectors(3)))
    monkeypatch.setattr(client, "create_payload_index", deny)
    assert server.open("shared", SIZE, "none").count() == 3


def test_long_vectors_go_in_requests_that_the_server_takes(stand_in):
    index = QdrantServer(stand_in.url).open("wide", 4096, "none")
    index.upsert(points(np.full((500, 4096), -1 / 63.9, np.float32)))
    assert index.count() == 500


@pytest.mark.parametrize("made_earlier", [False, True])
def test_one_dead_node_of_two_stops_nothing(stand_in, made_earlier):
    server = QdrantServer(stand_in.url, replicas=2)
    if made_earlier:
        server.open("pair", SIZE, "none").close()
        stand_in.quorum = 2
    index, stand_in.dead_nodes = server.open("pair", SIZE, "none"), 1
    index.upsert(points(unit_vectors(3)))
    assert index.count() == 3
