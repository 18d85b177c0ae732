"""all-MiniLM-L6-v2 in float32, in batches on all cores: the yardstick for times."""

from collections.abc import Iterator, Sequence

import numpy as np

from semmem.models.embedders import minilm
from semmem.models.embedders.cores import usable_cores
from semmem.models.embedders.protocol import DEFAULT_EMBEDDER, Vectors, unit

# Larger batches fall out of the processor's cache and run slower.
_BATCH_TOKENS = 384
_MOST_PADDING = 16


class FloatMiniLM:
    """It has the default's name, since stores of earlier releases hold its vectors under that."""

    name = DEFAULT_EMBEDDER

    def __init__(self) -> None:
        self._session = minilm.float_session(usable_cores())

    def embed(self, texts: Sequence[str]) -> Vectors:
        rows = [minilm.tokens_of(text)[: minilm.LONGEST] for text in texts]
        sums = np.empty((len(rows), minilm.DIMENSIONS), np.float32)
        for batch in _batches([len(row) for row in rows]):
            ids = np.zeros((len(batch), len(rows[batch[-1]])), np.int64)
            for line, row in enumerate(batch):
                ids[line, : len(rows[row])] = rows[row]
            sums[batch] = minilm.pooled(self._session, ids)
        return unit(sums)

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self.embed([text])[0]
        return vector


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Batches of indexes into `lengths`, grouped by similar length to minimize padding."""
    batch: list[int] = []
    tokens = 0
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = lengths[position]
        if batch and (tokens > _BATCH_TOKENS or length * len(batch) - tokens > _MOST_PADDING):
            yield batch
            batch, tokens = [], 0
        batch.append(position)
        tokens += length
    if batch:
        yield batch
