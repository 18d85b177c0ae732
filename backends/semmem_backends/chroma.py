"""Chroma. It has no quantization."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from contextlib import closing, suppress
from threading import Event
from typing import Any
from urllib.parse import urlsplit

import chromadb
from chromadb.api import ClientAPI
from chromadb.config import DEFAULT_DATABASE, Settings
from chromadb.errors import NotFoundError

from semmem_backends.protocol import Points, Vectors, engine_errors

_TIMEOUT_SECONDS = 15
_BATCH = 5_000  # Chroma refuses more than 5,461 records in one call
# Chroma Cloud's quota for the records of one write, and for the results of one query.
_CLOUD_RECORDS = 300


class ChromaEmbedded:
    name = "chroma"
    embedded = True
    quantizations = ("none",)

    def open(self, place: str, dimensions: int, quantization: str) -> ChromaCollection:
        with engine_errors("Chroma"):
            client = chromadb.PersistentClient(place, Settings(anonymized_telemetry=False))
        return ChromaCollection(client, "semmem")

    def drop(self, place: str) -> None:
        shutil.rmtree(place)


class ChromaServer:
    """`api_key` defaults to CHROMA_API_KEY. It is sent as X-Chroma-Token and a Bearer token."""

    embedded = False
    quantizations = ("none",)

    def __init__(self, url: str, *, api_key: str | None = None) -> None:
        self._url = url.rstrip("/")
        self._api_key = api_key or os.environ.get("CHROMA_API_KEY")
        self.name = f"chroma+{self._url}"
        host = urlsplit(self._url).hostname or ""
        self._is_cloud = host.endswith("trychroma.com") or (self._api_key or "").startswith("ck-")

    def open(self, place: str, dimensions: int, quantization: str) -> ChromaCollection:
        collection = CloudCollection if self._is_cloud else ChromaCollection
        # Use Cloud's batch size for every server: any may have a quota, and it costs little.
        return collection(self._connect(), place, _CLOUD_RECORDS)

    def drop(self, place: str) -> None:
        with engine_errors("Chroma"), closing(self._connect()) as client, suppress(NotFoundError):
            client.delete_collection(place)

    def _connect(self) -> Any:
        # Chroma Cloud reads X-Chroma-Token; a self-hosted server's proxy reads Authorization.
        headers = {"X-Chroma-Token": f"{self._api_key}", "Authorization": f"Bearer {self._api_key}"}
        settings = Settings(
            anonymized_telemetry=False,
            # A Cloud key names its own tenant and database.
            chroma_overwrite_singleton_tenant_database_access_from_auth=bool(self._api_key),
        )
        with engine_errors("Chroma"):
            client: Any = chromadb.HttpClient(
                self._url,  # given whole, so that the client adds no port of its own
                ssl=self._url.startswith("https:"),
                headers=headers if self._api_key else None,
                settings=settings,
                database=(self._is_cloud and os.environ.get("CHROMA_DATABASE")) or DEFAULT_DATABASE,
            )
            # The client has no timeout, and no setting for one.
            client._server._session.timeout = _TIMEOUT_SECONDS
        return client


class ChromaCollection:
    def __init__(self, client: ClientAPI, name: str, batch: int = _BATCH) -> None:
        self._batch = batch
        self._client: Any = client  # `close` is missing from the declared interface
        with engine_errors("Chroma"):
            self._collection = client.get_or_create_collection(
                name,
                embedding_function=None,
                configuration={"hnsw": {"space": "cosine", "ef_search": 200}},
            )

    def upsert(self, points: Points) -> None:
        for batch in points.batches(self._batch):
            with engine_errors("Chroma"):
                self._collection.upsert([*map(str, batch.ids)], batch.vectors, [*batch.payloads()])

    def delete(self, ids: Sequence[int]) -> None:
        for start in range(0, len(ids), self._batch):
            with engine_errors("Chroma"):
                self._collection.delete([str(point) for point in ids[start : start + self._batch]])

    def search(
        self,
        vector: Vectors,
        k: int,
        partitions: Sequence[str],
        groups: Sequence[int] | None = None,
    ) -> list[tuple[int, float]]:
        where: dict[str, Any] = {"partition": {"$in": list(partitions)}}
        if groups is None:
            return self._unfiltered(vector, k, partitions) or self._nearest(vector, k, where)
        # Chroma turns a list into SQL variables, of which SQLite allows only so many.
        found = []
        for start in range(0, len(groups), _BATCH):
            among = {"group": {"$in": list(groups[start : start + _BATCH])}}
            found += self._nearest(vector, k, {"$and": [where, among]})
        return sorted(found, key=lambda pair: -pair[1])[:k]

    def _unfiltered(
        self, vector: Vectors, k: int, partitions: Sequence[str]
    ) -> list[tuple[int, float]] | None:
        """Try without a filter first: Chroma's filters are slowest when most points match."""
        with engine_errors("Chroma"):
            found = self._collection.query(
                vector[None], n_results=2 * k, include=["distances", "metadatas"]
            )
        rows = zip(_scored(found), (found["metadatas"] or [[]])[0], strict=True)
        wanted = [pair for pair, about in rows if about and about["partition"] in partitions]
        return wanted[:k] if len(wanted) >= k else None

    def _nearest(self, vector: Vectors, k: int, where: dict[str, Any]) -> list[tuple[int, float]]:
        with engine_errors("Chroma"):
            return _scored(
                self._collection.query(
                    vector[None], n_results=k, where=where, include=["distances"]
                )
            )

    def count(self) -> int:
        with engine_errors("Chroma"):
            return self._collection.count()

    def needs_optimizing(self) -> bool:
        return False

    def optimize(self, cancel: Event) -> None:
        """Chroma builds its graph as points arrive."""

    def flush(self) -> None:
        """Chroma commits each call."""

    def close(self) -> None:
        with engine_errors("Chroma"):
            self._client.close()


class CloudCollection(ChromaCollection):
    """Keeps within Chroma Cloud's quotas of 300 results and 8 predicates for a query."""

    def search(
        self,
        vector: Vectors,
        k: int,
        partitions: Sequence[str],
        groups: Sequence[int] | None = None,
    ) -> list[tuple[int, float]]:
        where: dict[str, Any] = {"partition": {"$in": list(partitions)}}
        if groups is None:
            return self._nearest(vector, min(k, _CLOUD_RECORDS), where)
        if not groups:
            return []
        # Listing the groups could exceed the predicate quota, so query their range, then filter.
        bounds = [{"group": {"$gte": min(groups)}}, {"group": {"$lte": max(groups)}}]
        with engine_errors("Chroma"):
            found = self._collection.query(
                vector[None],
                n_results=_CLOUD_RECORDS,
                where={"$and": [where, *bounds]},  # type: ignore[list-item]
                include=["distances", "metadatas"],
            )
        wanted = set(groups)
        rows = zip(_scored(found), (found["metadatas"] or [[]])[0], strict=True)
        return [pair for pair, about in rows if about["group"] in wanted][:k]


def _scored(found: chromadb.QueryResult) -> list[tuple[int, float]]:
    distances = (found["distances"] or [[]])[0]
    return [(int(id_), 1 - gap) for id_, gap in zip(found["ids"][0], distances, strict=True)]
