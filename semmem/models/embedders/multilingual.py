"""`embedder="multilingual"`: IBM's Granite embedder in int8 on ONNX Runtime, with no PyTorch."""

import logging
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semmem.errors import ConfigurationError, needs_extra
from semmem.models.embedders.encoder import Encoder
from semmem.models.embedders.hub import HubModel
from semmem.models.embedders.protocol import MULTILINGUAL_EMBEDDER, Symmetric, Vectors
from semmem.models.embedders.sessions import cached_session

MODEL = HubModel(
    "ibm-granite/granite-embedding-97m-multilingual-r2", "d0638e6c9b1f30388df3fd3187951b547c422883"
)
# The model takes more, but attention's memory grows with the square: here it is 200 MB a core.
LONGEST = 2048
# Names the cached graph, so it must change whenever the graph does.
_GRAPH = "graph-1"


class Multilingual(Symmetric):
    name = MULTILINGUAL_EMBEDDER

    def embed(self, texts: Sequence[str]) -> Vectors:
        return _encoder.embed(texts)


def named(name: str) -> Multilingual:
    if name != MULTILINGUAL_EMBEDDER:
        raise ConfigurationError(
            f"Unknown embedder {name!r}; the multilingual one is {MULTILINGUAL_EMBEDDER}."
        )
    with needs_extra("multilingual", "The multilingual embedder"):
        for package in ("onnx", "safetensors"):
            if find_spec(package) is None:  # they are imported only to build the graph
                raise ImportError(f"No module named {package!r}")
    return Multilingual()


def _graph() -> bytes:
    from safetensors import SafetensorError

    from semmem.models.embedders.modernbert import graph_of

    config, weights = MODEL.file("config.json"), MODEL.file("model.safetensors")
    logging.getLogger("semmem").info("Building the multilingual embedder's graph.")
    try:
        return graph_of(config, weights, LONGEST)
    except SafetensorError as error:
        raise MODEL.damaged(error) from error


def _first_state(session: Any, ids: NDArray[np.int64]) -> Vectors:
    state: Vectors = session.run(None, {"ids": ids})[0]
    return state


_encoder = Encoder(MODEL, lambda: cached_session(MODEL, _GRAPH, _graph), _first_state, LONGEST)
