"""`Scope`: the store, namespace, models and settings that every operation is given."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from typing import Any

from semmem.errors import ConfigurationError
from semmem.models.chat import ChatModel
from semmem.models.rerankers import Reranker
from semmem.models.tokens import Tokenizer
from semmem.runtime import projects
from semmem.runtime.billing import Meter
from semmem.runtime.embedding import Embedding
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.store import Store
from semmem.text.policy import Policy
from semmem.text.times import to_ticks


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
    # Penalty on an event's score as the event nears expiry.
    fading: float = 0.5
    # Scales the thresholds below which `recall` marks matches as weak, and leaves a fact out.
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
    own_project: str | None = None
    # What `purge` made of the results that it has seen, by their hashes.
    purged: dict[int, Any] = field(default_factory=dict)
    # The tables of the results that were queried last.
    queried: dict[Any, Any] = field(default_factory=dict)

    @property
    def project(self) -> str | None:
        """The folder of the project whose results are searched. `None` searches them all."""
        return projects.in_force(self.own_project)

    def now(self) -> int:
        return to_ticks(self.meter.clock())

    def read(self) -> AbstractContextManager[Sql]:
        return self.store.database.read()

    def write(self) -> AbstractContextManager[Sql]:
        return self.store.database.write(self.namespace.id)
