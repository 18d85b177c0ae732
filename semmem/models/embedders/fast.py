"""`embedder="fast"`: the weighted mean of a static vector for each token.

The vectors are what the default model, in float32, makes of each token alone.
"""

import logging
import os
import re
import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from semmem.errors import ConfigurationError, ModelError
from semmem.models.embedders import minilm
from semmem.models.embedders.cores import usable_cores
from semmem.models.embedders.protocol import FAST_EMBEDDER, Symmetric, Vectors, unit

_TOKENS = 30_522
# Before this id, the vocabulary has special tokens and single characters; from it, words by rank.
_FIRST_WORD = 1_996
# A token of this frequency gets half of a rare one's weight: "smooth inverse frequency".
_HALF_WEIGHT_AT = 0.001
# The table is rounded to these steps, which hides the last digits in which processors differ.
_STEPS = 127
_BATCH = 129
# The tokenizer cuts each word and punctuation mark on its own, so one that recurs is cut once.
_WORD_OR_MARK = re.compile(r"[^\s!-/:-@\[-`{-~]{1,100}|\S")

_building = threading.Lock()


class Fast(Symmetric):
    name = FAST_EMBEDDER

    def embed(self, texts: Sequence[str]) -> Vectors:
        with _building:
            table = _table()
        weights = _weights()
        sums = np.empty((len(texts), minilm.DIMENSIONS), np.float32)
        for at, text in enumerate(texts):
            words = _WORD_OR_MARK.findall(text.lower())
            ids = np.fromiter(chain.from_iterable(map(_tokens_of, words)), np.intp)
            sums[at] = weights[ids] @ table[ids]
        return unit(sums)


def named(name: str) -> Fast:
    if name != FAST_EMBEDDER:
        raise ConfigurationError(f"Unknown embedder {name!r}; the static one is {FAST_EMBEDDER}.")
    return Fast()


@lru_cache(maxsize=100_000)
def _tokens_of(word: str) -> Sequence[int]:
    return minilm.tokens_of(word)[1:-1]


@cache
def _weights() -> Vectors:
    """Zipf's law gives each token's frequency from its rank."""
    frequency = 1 / (np.maximum(np.arange(_TOKENS) - _FIRST_WORD, 0) + 2)
    frequency /= frequency[_FIRST_WORD:].sum()
    weights: Vectors = (_HALF_WEIGHT_AT / (_HALF_WEIGHT_AT + frequency)).astype(np.float32)
    return weights


@cache
def _table() -> NDArray[np.int8]:
    """It is made once on each machine, and kept beside the model."""
    path = minilm.MODEL.folder / "semmem-static-1.npy"
    size = (_TOKENS, minilm.DIMENSIONS)
    if not os.access(path, os.R_OK) or path.stat().st_size < size[0] * size[1]:
        logging.getLogger("semmem").info("Making the fast embedder's table, once.")
        vectors = _each_token_alone()
        vectors -= vectors[_FIRST_WORD:].mean(axis=0, dtype=np.float64)
        table = (vectors * _STEPS / (5 * vectors.std())).round().clip(-_STEPS, _STEPS)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=path.parent) as scratch:
                draft = Path(scratch, path.name)
                np.save(draft, table.astype(np.int8))
                minilm.MODEL.share(draft)
                draft.replace(path)
        except OSError as error:
            raise ModelError(
                f"The fast embedder cannot keep its table in {path.parent}: {error.strerror}; "
                "set HF_HOME to a writable folder."
            ) from error
    return np.asarray(np.load(path, mmap_mode="r"))


def _each_token_alone() -> Vectors:
    session = minilm.float_session(usable_cores())
    ids = np.array([[minilm.START, id_, minilm.END] for id_ in range(_TOKENS)], np.int64)
    batches = (ids[start : start + _BATCH] for start in range(0, _TOKENS, _BATCH))
    return np.concatenate([minilm.pooled(session, batch) for batch in batches])
