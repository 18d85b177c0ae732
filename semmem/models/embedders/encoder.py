"""What the embedders on ONNX Runtime share: loading once, and running each text alone."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semmem.models.embedders.cores import usable_cores
from semmem.models.embedders.hub import HubModel
from semmem.models.embedders.protocol import Vectors, embed_in_pieces

_loading = threading.Lock()


class Encoder:
    """A transformer that is loaded when it is first used.

    `run` makes a vector, as one row, of the session and one row of token ids. A text of more than
    `longest` tokens is embedded in pieces.
    """

    def __init__(
        self,
        model: HubModel,
        load_session: Callable[[], Any],
        run: Callable[[Any, NDArray[np.int64]], Vectors],
        longest: int,
    ) -> None:
        self._session = cache(load_session)
        self._tokenizer = cache(model.tokenizer)
        self._run = run
        self._longest = longest

    def embed(self, texts: Sequence[str]) -> Vectors:
        with _loading:
            run = partial(self._run, self._session())
        tokenize = cache(self.tokens_of)

        def fits(text: str) -> bool:
            return len(tokenize(text)) <= self._longest

        def embed(pieces: list[str]) -> Vectors:
            return _each_alone(run, [np.array([tokenize(piece)], np.int64) for piece in pieces])

        return embed_in_pieces(texts, fits, embed)

    def tokens_of(self, text: str) -> list[int]:
        with _loading:
            tokenize = self._tokenizer()
        return tokenize(text)


def _each_alone(
    run: Callable[[NDArray[np.int64]], Vectors], rows: list[NDArray[np.int64]]
) -> Vectors:
    """One text to a run and a core: a batch would share its scales, and so change its vectors."""
    # No thread can start once the program is ending.
    if len(rows) == 1 or not threading.main_thread().is_alive():
        return np.concatenate([*map(run, rows)])
    # The longest go first, so that the cores finish together.
    order = np.argsort([-row.size for row in rows])
    with ThreadPoolExecutor(usable_cores(), "semmem-embedder") as threads:
        vectors: Vectors = np.concatenate([*threads.map(run, (rows[at] for at in order))])
    return vectors[np.argsort(order)]


def _unlock_in_child() -> None:
    global _loading
    _loading = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_in_child)
