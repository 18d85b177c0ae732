"""Calling a store's embedder: what is embedded for a fact, and the checks on what comes back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeGuard

import numpy as np

from semmem.errors import ModelError, SemmemError
from semmem.models.embedders import recorded_name
from semmem.models.embedders.protocol import Embedder, PaidEmbedder, Vectors, unit
from semmem.runtime.billing import Meter
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.templates import template
from semmem.text.terms import as_words

_LONGEST_TITLE = 150
# Characters of a code block to embed. Its name and first statements carry most of the meaning.
_LONGEST_CODE = 600


def embedded_text(capture: Capture, row: Occurrence) -> str:
    # The date is left out, so that a sentence unchanged in a new version reuses its vector.
    title = (capture.title or "")[:_LONGEST_TITLE]
    heading, text = row.heading, row.text
    if row.type == "line":
        text = template(text)
    elif row.type == "code":
        heading, text = as_words(heading or ""), as_words(text[:_LONGEST_CODE])
    return ": ".join(filter(None, (title, heading, row.speaker, text))) or row.text


def _is_paid(embedder: Embedder) -> TypeGuard[PaidEmbedder]:
    # `isinstance` alone takes as long as the fast embedder does for a sentence.
    return hasattr(embedder, "embed_paying") and isinstance(embedder, PaidEmbedder)


class Embedding:
    """A store's embedder, with its vectors validated and normalized.

    `shared` is the `Embedding` that the store's other memories use. It takes over if a reindex
    changes the store's embedder.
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
        return _is_paid(self.embedder)

    def documents(self, texts: Sequence[str], meter: Meter) -> Vectors:
        embedder = self.embedder
        if _is_paid(embedder):
            pay = partial(meter.pay, "embedding")
            return self._checked(len(texts), lambda: embedder.embed_paying(texts, pay))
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
