"""What an embedder is, and helpers for writing one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from semmem.models.prices import PaidCall, Price

Vectors: TypeAlias = NDArray[np.float32]
Pay: TypeAlias = Callable[[PaidCall[Vectors]], Vectors]

DEFAULT_EMBEDDER = "onnx:all-MiniLM-L6-v2"
FAST_EMBEDDER = "static:all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "multilingual:granite-embedding-97m-r2"
# The mean cosine of HotpotQA's training questions with other questions' sentences, where that is
# far from 0. A search's candidates are too near to the query to show it.
UNRELATED_COSINES = {MULTILINGUAL_EMBEDDER: 0.68}


@runtime_checkable
class Embedder(Protocol):
    """Turns text into vectors. `name` is saved in the store, and must change if the model does."""

    @property
    def name(self) -> str: ...

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row for each text."""

    def embed_query(self, text: str) -> Vectors: ...


@runtime_checkable
class PaidEmbedder(Embedder, Protocol):
    """An embedder whose requests cost money and are recorded in the ledger."""

    price: Price | None

    def embed_paying(self, texts: Sequence[str], pay: Pay) -> Vectors:
        """Embed, with each request sent by `pay`."""


class Symmetric(ABC):
    """An embedder whose model takes a query as it takes any other text."""

    @abstractmethod
    def embed(self, texts: Sequence[str]) -> Vectors: ...

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self.embed([text])[0]
        return vector


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    scaled: Vectors = (vectors / np.maximum(lengths, 1e-12)).astype(np.float32)
    return scaled


def embed_in_pieces(
    texts: Sequence[str], fits: Callable[[str], bool], embed: Callable[[list[str]], Vectors]
) -> Vectors:
    """Embed texts of any length. An overlong text is split, and its pieces' vectors averaged."""
    pieces = [_pieces(text, fits) for text in texts]
    flat = [piece for group in pieces for piece in group]
    weighted = unit(embed(flat)) * np.array([[len(piece) + 1] for piece in flat], np.float32)
    starts = np.cumsum([0, *map(len, pieces)])[:-1]
    return unit(np.add.reduceat(weighted, starts))


def _pieces(text: str, fits: Callable[[str], bool]) -> list[str]:
    if len(text) < 2 or fits(text):
        return [text]
    middle = len(text) // 2
    space = text.rfind(" ", middle // 2 + 1, middle)
    cut = space if space > 0 else middle
    return _pieces(text[:cut], fits) + _pieces(text[cut:], fits)
