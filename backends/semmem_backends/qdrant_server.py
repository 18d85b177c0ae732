"""A Qdrant server or cluster, through qdrant-client."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from threading import Event
from typing import Any
from urllib.parse import urlencode

import grpc
from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import UnexpectedResponse

from semmem_backends import qdrant_codes as codes
from semmem_backends.protocol import Points, Vectors, engine_errors

_MOST_POINTS = 500
# Floats per request: the server accepts 32 MiB, and a float takes up to 24 bytes of JSON.
_MOST_NUMBERS = 1_000_000
_MOST_IDS = 100_000
_TIMEOUT_SECONDS = 15
_PAYLOAD_INDEXES = {
    "partition": models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True),
    "group": models.IntegerIndexParams(
        type=models.IntegerIndexType.INTEGER, lookup=True, range=False, enable_hnsw=False
    ),
}


class QdrantServer:
    """`api_key` defaults to QDRANT_API_KEY. Give `client` for any other way of connecting."""

    embedded = False
    quantizations = tuple(codes.DATATYPES)

    def __init__(
        self,
        url: str,
        *,
        api_key: str | None = None,
        grpc: bool = False,
        shards: int = 1,
        replicas: int = 1,
        client: QdrantClient | None = None,
    ) -> None:
        self._url = url.rstrip("/")
        self._api_key = api_key or os.environ.get("QDRANT_API_KEY") or None
        self._grpc, self._shards, self._replicas = grpc, shards, replicas
        # Writes need half of the replicas, rounded up, so losing one of two does not block them.
        self._quorum = (replicas + 1) // 2
        self._given = client
        options = {
            "grpc": int(grpc),
            "shards": shards * (shards > 1),
            "replicas": replicas * (replicas > 1),
        }
        query = urlencode({name: value for name, value in options.items() if value})
        self.name = f"qdrant+{self._url}" + f"?{query}" * bool(query)

    def open(self, place: str, dimensions: int, quantization: str) -> QdrantCollection:
        with engine_errors("Qdrant"), ExitStack() as resources:
            client = self._connect(resources)
            if not client.collection_exists(place):
                self._create(client, place, dimensions, quantization)
            elif self._replicas % 2 == 0:
                # An existing collection may still demand an answer from every replica.
                quorum = models.CollectionParamsDiff(write_consistency_factor=self._quorum)
                _unless_read_only(client.update_collection, place, collection_params=quorum)
            # Run on every open, in case a crash left the collection without its payload indexes.
            for field, schema in _PAYLOAD_INDEXES.items():
                _unless_read_only(client.create_payload_index, place, field, schema)
            return QdrantCollection(client, place, quantization, resources.pop_all())

    def drop(self, place: str) -> None:
        with engine_errors("Qdrant"), ExitStack() as resources:
            self._connect(resources).delete_collection(place)

    def _connect(self, resources: ExitStack) -> QdrantClient:
        if self._given:
            return self._given
        client = QdrantClient(
            url=self._url,
            # For a URL with no port, where the client would use 6333.
            port=443 if self._url.startswith("https:") else 80,
            api_key=self._api_key,
            prefer_grpc=self._grpc,
            timeout=_TIMEOUT_SECONDS,
            check_compatibility=False,
        )
        resources.callback(client.close)
        return client

    def _create(self, client: QdrantClient, place: str, dimensions: int, quantization: str) -> None:
        smaller = _smaller_codes(quantization)
        client.create_collection(
            place,
            models.VectorParams(
                size=dimensions,
                distance=models.Distance.DOT,
                datatype=models.Datatype(codes.DATATYPES[quantization].lower()),
                memory=models.Memory.COLD if smaller else models.Memory.CACHED,
            ),
            quantization_config=smaller,
            # Every search filters by partition, so build an HNSW graph per partition, none global.
            hnsw_config=models.HnswConfigDiff(
                m=0, payload_m=codes.GRAPH_LINKS, ef_construct=codes.GRAPH_BUILD_BEAM
            ),
            shard_number=self._shards,
            replication_factor=self._replicas,
            write_consistency_factor=self._quorum,
        )


def _unless_read_only(change: Callable[..., object], *args: Any, **kwargs: Any) -> None:
    """Call `change`, ignoring a refusal, so that a read-only API key can still search."""
    try:
        change(*args, **kwargs)
    except UnexpectedResponse as error:
        if error.status_code != 403:
            raise
    except grpc.RpcError as error:
        if error.code() != grpc.StatusCode.PERMISSION_DENIED:
            raise


class QdrantCollection:
    def __init__(
        self, client: QdrantClient, name: str, quantization: str, resources: ExitStack
    ) -> None:
        self._client = client
        self._name = name
        self._resources = resources
        self._params = models.SearchParams(
            hnsw_ef=codes.GRAPH_SEARCH_BEAM,
            quantization=models.QuantizationSearchParams(
                rescore=True, oversampling=codes.OVERSAMPLING.get(quantization, 1.0)
            ),
        )

    def upsert(self, points: Points) -> None:
        size = min(_MOST_POINTS, _MOST_NUMBERS // points.vectors.shape[1])
        for batch in points.batches(size):
            rows = models.Batch(
                ids=[*batch.ids], vectors=batch.vectors.tolist(), payloads=[*batch.payloads()]
            )
            with engine_errors("Qdrant"):
                self._client.upsert(self._name, rows, wait=True)

    def delete(self, ids: Sequence[int]) -> None:
        for start in range(0, len(ids), _MOST_IDS):
            batch = models.PointIdsList(points=[*ids[start : start + _MOST_IDS]])
            with engine_errors("Qdrant"):
                self._client.delete(self._name, batch, wait=True)

    def search(
        self,
        vector: Vectors,
        k: int,
        partitions: Sequence[str],
        groups: Sequence[int] | None = None,
    ) -> list[tuple[int, float]]:
        # Each partition has a graph of its own, and one query would walk only one of them.
        found = [pair for each in partitions for pair in self._nearest(vector, k, each, groups)]
        return sorted(found, key=lambda pair: -pair[1])[:k]

    def _nearest(
        self, vector: Vectors, k: int, partition: str, groups: Sequence[int] | None
    ) -> list[tuple[int, float]]:
        must = [models.FieldCondition(key="partition", match=models.MatchValue(value=partition))]
        if groups is not None:
            must.append(models.FieldCondition(key="group", match=models.MatchAny(any=[*groups])))
        with engine_errors("Qdrant"):
            found = self._client.query_points(
                self._name,
                vector.tolist(),
                query_filter=models.Filter(must=[*must]),
                search_params=self._params,
                limit=k,
                with_payload=False,
            )
        return [(int(point.id), point.score) for point in found.points]

    def count(self) -> int:
        with engine_errors("Qdrant"):
            return self._client.count(self._name, exact=True).count

    def needs_optimizing(self) -> bool:
        return False

    def optimize(self, cancel: Event) -> None:
        """The server optimizes by itself."""

    def flush(self) -> None:
        """Nothing to do: every write is sent with `wait=True`."""

    def close(self) -> None:
        with engine_errors("Qdrant"):
            self._resources.close()


def _smaller_codes(quantization: str) -> models.TurboQuantization | None:
    if quantization not in codes.OVERSAMPLING:
        return None
    bits = models.TurboQuantBitSize(f"bits{quantization[0]}")
    return models.TurboQuantization(
        turbo=models.TurboQuantQuantizationConfig(bits=bits, memory=models.Memory.PINNED)
    )
