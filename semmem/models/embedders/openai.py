"""Embeddings from OpenAI or an OpenAI-compatible server."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from semmem.models.embedders.protocol import Pay, Symmetric, Vectors, embed_in_pieces
from semmem.models.prices import PaidCall, Price, Usage
from semmem.models.providers import exchange, make_client, sdk, tokens

# The API takes 8,192 tokens an input and 300,000 a request. A token is at least a byte.
_LONGEST_BYTES = 8_000
_BATCH_BYTES = 280_000
_BATCH_INPUTS = 2_048


class OpenAIEmbedder(Symmetric):
    """Embeds with OpenAI's `model`. The other arguments and the errors are as for `ChatModel`."""

    def __init__(
        self,
        model: str = "text-embedding-3-small",
        *,
        client: Any = None,
        base_url: str | None = None,
        api_key: str | None = None,
        price: Price | None = None,
        timeout: float = 60,
    ) -> None:
        sdk("openai")
        self._model = model.removeprefix("openai:")
        self.name = f"openai:{self._model}"
        self.price = price
        # Made on first use, so that a store can be read without a key.
        self._client = cache(partial(make_client, "openai", client, base_url, api_key, timeout))

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self.embed_paying(texts, lambda call: call.send()[0])

    def embed_paying(self, texts: Sequence[str], pay: Pay) -> Vectors:
        """Embed, with each request made by `pay`."""

        def embed(pieces: list[str]) -> Vectors:
            longest = max(len(piece.encode()) for piece in pieces) + 1
            size = min(_BATCH_INPUTS, _BATCH_BYTES // longest)
            batches = (pieces[start : start + size] for start in range(0, len(pieces), size))
            return np.vstack([pay(self._call(batch)) for batch in batches])

        return embed_in_pieces(texts, lambda text: len(text.encode()) <= _LONGEST_BYTES, embed)

    def _call(self, batch: list[str]) -> PaidCall[Vectors]:
        client = self._client()

        def read(response: Any) -> tuple[Vectors, Usage | None]:
            by_position = {item.index: item.embedding for item in response.data}
            vectors = np.array([by_position[at] for at in range(len(batch))], np.float32)
            used = tokens(response.usage, "prompt_tokens")
            return vectors, Usage(used) if used else None

        request = {"model": self._model, "input": [text or " " for text in batch]}
        send = partial(exchange, self.name, client, client.embeddings, request, read)
        return PaidCall(self.name, self.price, sum(len(t.encode()) + 2 for t in batch), 0, send)


named = OpenAIEmbedder
