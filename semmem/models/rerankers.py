"""Rerankers: models that read a query and a text together."""

import threading
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Protocol, runtime_checkable

from semmem.errors import ConfigurationError
from semmem.models.embedders.sentence_transformers import load_model, require_sentence_transformers


@runtime_checkable
class Reranker(Protocol):
    """Scores candidates against a query, as a cross-encoder does."""

    def score(self, query: str, texts: Sequence[str]) -> Iterable[float]:
        """One number for each text, on any scale. Higher is more relevant."""


def resolve_reranker(reranker: str | Reranker | None) -> Reranker | None:
    if reranker is None or isinstance(reranker, Reranker):
        return reranker
    if not isinstance(reranker, str) or not reranker.strip():
        raise ConfigurationError("reranker must be a cross-encoder's name, or have a score method.")
    require_sentence_transformers()
    return cross_encoder(reranker.removeprefix("sentence-transformers:"))


class _CrossEncoder:
    def __init__(self, name: str) -> None:
        self._model = cache(partial(load_model, "CrossEncoder", name))
        self._lock = threading.Lock()

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        with self._lock:
            pairs = [(query, text) for text in texts]
            # Raw logits, since a sigmoid would flatten all but the best few to nothing.
            scores = self._model().predict(
                pairs, batch_size=8, activation_fn=lambda logits: logits, show_progress_bar=False
            )
        return [float(score) for score in scores]


# Cached, so that memories using the same model name share one loaded model.
cross_encoder = cache(_CrossEncoder)
