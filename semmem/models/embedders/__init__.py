"""Embedders by name. To add one, write a module with `named(name)` and list it in `_PROVIDERS`."""

from importlib import import_module

from semmem.errors import ConfigurationError
from semmem.models.embedders.protocol import (
    DEFAULT_EMBEDDER,
    FAST_EMBEDDER,
    MULTILINGUAL_EMBEDDER,
    Embedder,
)

# Maps an embedder name's prefix to its module. Any other name is a sentence-transformers model.
_PROVIDERS = {
    "onnx:": "minilm",
    "static:": "fast",
    "multilingual:": "multilingual",
    "openai:": "openai",
    "sentence-transformers:": "sentence_transformers",
    "custom:": "absent",
}
_SHORT_NAMES = {
    "default": DEFAULT_EMBEDDER,
    "fast": FAST_EMBEDDER,
    "multilingual": MULTILINGUAL_EMBEDDER,
}


def resolve_embedder(embedder: str | Embedder) -> Embedder:
    """No model is loaded until it is first used."""
    if isinstance(embedder, Embedder):
        return embedder
    if not isinstance(embedder, str) or not embedder.strip():
        raise ConfigurationError(
            "embedder must be a name, or an object with name, embed and embed_query."
        )
    name = _SHORT_NAMES.get(embedder, embedder)
    module = _PROVIDERS.get("".join(name.partition(":")[:2]), "sentence_transformers")
    found: Embedder = import_module(f"{__name__}.{module}").named(name)
    return found


def recorded_name(embedder: Embedder) -> str:
    """The name that a store records, from which `resolve_embedder` finds the embedder again."""
    return embedder.name if embedder.name.startswith((*_PROVIDERS,)) else f"custom:{embedder.name}"
