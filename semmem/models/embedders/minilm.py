"""The default embedder: all-MiniLM-L6-v2 in int8 on ONNX Runtime, with no PyTorch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semmem.errors import ConfigurationError
from semmem.models.embedders.encoder import Encoder
from semmem.models.embedders.hub import HubModel
from semmem.models.embedders.protocol import DEFAULT_EMBEDDER, Symmetric, Vectors
from semmem.models.embedders.sessions import cached_session, session

MODEL = HubModel("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9")
DIMENSIONS = 384
# The ids of the tokens that open and close every text.
START, END = 101, 102
LONGEST = 256

_INT8 = "onnx/model_quantized.onnx"


class MiniLM(Symmetric):
    name = DEFAULT_EMBEDDER

    def embed(self, texts: Sequence[str]) -> Vectors:
        return _encoder.embed(texts)


def named(name: str) -> MiniLM:
    if name != DEFAULT_EMBEDDER:
        raise ConfigurationError(f"Unknown embedder {name!r}; ONNX runs {DEFAULT_EMBEDDER}.")
    return MiniLM()


def tokens_of(text: str) -> list[int]:
    return _encoder.tokens_of(text)


def pooled(loaded: Any, ids: NDArray[np.int64]) -> Vectors:
    """For each row of token ids, padded with 0, the sum of the model's last states."""
    mask = np.maximum.accumulate(ids[:, ::-1] > 0, axis=1)[:, ::-1].astype(np.int64)
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    sums: Vectors = np.einsum("btd,bt->bd", loaded.run(None, inputs)[0], mask.astype(np.float32))
    return sums


def float_session(threads: int) -> Any:
    """The model as it is before quantization, a further download."""
    return session(MODEL, MODEL.file("onnx/model.onnx"), optimize=True, threads=threads)


def _int8_session() -> Any:
    return cached_session(MODEL, "int8", lambda: MODEL.file(_INT8))


_encoder = Encoder(MODEL, _int8_session, pooled, LONGEST)
