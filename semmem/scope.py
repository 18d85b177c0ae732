"""One namespace of one store, with the models and choices that its jobs work with."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass

import numpy as np

from semmem.billing import Meter
from semmem.errors import ConfigurationError, ModelError, SemmemError
from semmem.models.chat import ChatModel
from semmem.models.embedders import Embedder, Vectors, recorded_name, unit
from semmem.models.openai_embedder import OpenAIEmbedder
from semmem.models.rerankers import Reranker
from semmem.models.tokens import Tokenizer
from semmem.policy import Policy
from semmem.store.database import Sql
from semmem.store.ids import Namespace
from semmem.store.store import Store
from semmem.times import to_ticks


@dataclass(frozen=True, kw_only=True)
class Weights:
    """How much each signal counts in a hit's score. 0 turns a signal off."""

    meaning: float = 1.0
    keywords: float = 1.0
    neighbours: float = 1.0
    source: float = 1.0
    names: float = 1.0
    recency: float = 0.03
    importance: float = 0.2
    # Taken off an event's score as it nears the end of its life.
    fading: float = 0.5
    # Scales the bar below which `recall` says that nothing is relevant.
    floor: float = 1.0

    def __post_init__(self) -> None:
        for name, weight in asdict(self).items():
            if not isinstance(weight, int | float) or not 0 <= weight < math.inf:
                raise ConfigurationError(f"The weight {name} must be 0 or more, not {weight!r}.")

    @classmethod
    def of(cls, weights: Weights | Mapping[str, float] | None) -> Weights:
        if isinstance(weights, Weights):
            return weights
        names = asdict(cls())
        if not isinstance(weights, Mapping | None) or not set(weights or ()) <= names.keys():
            raise ConfigurationError(f"weights must be a dict with any of {', '.join(names)}.")
        return cls(**weights or {})


class Embedding:
    """A store's embedder, whose answers are checked and scaled.

    `shared` is that of the other memories on the store. It takes over if a reindex changes the
    store's embedder.
    """

    def __init__(self, embedder: Embedder, shared: Embedding | None = None) -> None:
        self._own = embedder
        self._shared = shared

    @property
    def embedder(self) -> Embedder:
        if self._shared and self._shared.name != recorded_name(self._own):
            return self._shared.embedder
        return self._own

    @embedder.setter
    def embedder(self, embedder: Embedder) -> None:
        self._own = embedder
        if self._shared:
            self._shared.embedder = embedder

    @property
    def name(self) -> str:
        return recorded_name(self.embedder)

    @property
    def is_paid(self) -> bool:
        return isinstance(self.embedder, OpenAIEmbedder)

    def documents(self, texts: Sequence[str], meter: Meter) -> Vectors:
        embedder = self.embedder
        if isinstance(embedder, OpenAIEmbedder):
            return embedder.embed_paying(texts, lambda call: meter.pay("embedding", call))
        return self._checked(len(texts), lambda: embedder.embed(texts))

    def query(self, text: str, meter: Meter) -> Vectors:
        if self.is_paid:
            rows = self.documents([text], meter)
        else:
            rows = self._checked(1, lambda: [self.embedder.embed_query(text)])
        vector: Vectors = rows[0]
        return vector

    def _checked(self, rows: int, embed: Callable[[], object]) -> Vectors:
        try:
            vectors = np.asarray(embed(), np.float32)
        except SemmemError:
            raise
        except Exception as error:  # the embedder may be the caller's own code
            raise ModelError(f"The embedder {self.name!r} failed: {error}") from error
        if vectors.ndim != 2 or len(vectors) != rows or not vectors.size:
            raise ModelError(f"The embedder {self.name!r} must give one vector for each text.")
        if not np.isfinite(vectors).all():
            raise ModelError(f"The embedder {self.name!r} gave a vector with NaN or infinity.")
        return unit(vectors)


@dataclass(frozen=True, kw_only=True)
class Scope:
    store: Store
    namespace: Namespace
    embedding: Embedding
    count: Tokenizer
    weights: Weights
    reranker: Reranker | None
    meter: Meter
    extractor: ChatModel | None
    policy: Policy

    def now(self) -> int:
        return to_ticks(self.meter.clock())

    def read(self) -> AbstractContextManager[Sql]:
        return self.store.database.read()

    def write(self) -> AbstractContextManager[Sql]:
        return self.store.database.write()
