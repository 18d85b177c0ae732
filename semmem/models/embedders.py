"""What an embedder is, and how one is found by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NoReturn, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from semmem.errors import ConfigurationError

Vectors: TypeAlias = NDArray[np.float32]

DEFAULT_EMBEDDER = "onnx:all-MiniLM-L6-v2"
_PROVIDERS = ("onnx:", "sentence-transformers:", "openai:")
_CUSTOM = "custom:"


@runtime_checkable
class Embedder(Protocol):
    """Turns text into vectors. `name` is recorded in the store, and must change if they do."""

    @property
    def name(self) -> str: ...

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row for each text."""

    def embed_query(self, text: str) -> Vectors: ...


def resolve_embedder(embedder: str | Embedder) -> Embedder:
    """An embedder for a name. No model is loaded until it is first used."""
    if isinstance(embedder, Embedder):
        return embedder
    if not isinstance(embedder, str) or not embedder.strip():
        raise ConfigurationError(
            "embedder must be a name, or an object with name, embed and embed_query."
        )
    if embedder in (DEFAULT_EMBEDDER, "onnx", "all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"):
        from semmem.models.minilm import MiniLM

        return MiniLM()
    if embedder.startswith(_CUSTOM):
        return AbsentEmbedder(embedder)
    if embedder.startswith("openai:"):
        from semmem.models.openai_embedder import OpenAIEmbedder

        return OpenAIEmbedder(embedder)
    if embedder.startswith("onnx:"):
        raise ConfigurationError(f"Unknown embedder {embedder!r}; ONNX runs {DEFAULT_EMBEDDER}.")
    from semmem.models.sentence_transformer import SentenceTransformerEmbedder

    return SentenceTransformerEmbedder.named(embedder)


def recorded_name(embedder: Embedder) -> str:
    name = embedder.name
    return name if name.startswith((*_PROVIDERS, _CUSTOM)) else _CUSTOM + name


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    scaled: Vectors = (vectors / np.maximum(lengths, 1e-12)).astype(np.float32)
    return scaled


def embed_in_pieces(
    texts: Sequence[str], fits: Callable[[str], bool], embed: Callable[[list[str]], Vectors]
) -> Vectors:
    """Embed texts of any length: one over the model's limit gets the mean of its pieces."""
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


class AbsentEmbedder:
    """Stands in for the caller's own embedder, so that its store can be read without it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def embed(self, texts: Sequence[str]) -> NoReturn:
        raise ConfigurationError(
            f"This store was embedded by your own {self.name.removeprefix(_CUSTOM)!r}; "
            "pass that object as embedder=, or move to another with semmem reindex."
        )

    def embed_query(self, text: str) -> NoReturn:
        self.embed([text])
