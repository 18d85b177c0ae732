"""A placeholder for the custom embedder that built a store, when the caller does not pass it."""

from collections.abc import Sequence
from typing import NoReturn

from semmem.errors import ConfigurationError


class AbsentEmbedder:
    """Lets the store be opened and read. Embedding raises an error naming the missing embedder."""

    def __init__(self, name: str) -> None:
        self.name = name

    def embed(self, texts: Sequence[str]) -> NoReturn:
        raise ConfigurationError(
            f"This store was embedded by your own {self.name.removeprefix('custom:')!r}; "
            "pass that object as embedder=, or move to another with semmem reindex."
        )

    def embed_query(self, text: str) -> NoReturn:
        self.embed([text])


named = AbsentEmbedder
