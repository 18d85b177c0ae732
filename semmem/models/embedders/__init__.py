"""Embedders by name. To add one, write a module with `named(name)` and list it in `_PROVIDERS`."""

import re
from importlib import import_module
from pathlib import Path

from semmem import checks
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
    module = _PROVIDERS.get("".join(name.partition(":")[:2]))
    if module is None and not _may_name_a_model(name.partition("?")[0]):
        raise ConfigurationError(
            f"Unknown embedder {name!r}; choose {', '.join(_SHORT_NAMES)}, openai:MODEL, or a "
            "sentence-transformers model's folder or name, such as intfloat/e5-small-v2."
        )
    found: Embedder = import_module(f"{__name__}.{module or 'sentence_transformers'}").named(name)
    return found


def _may_name_a_model(name: str) -> bool:
    """A new store records the name before the hub is asked, so a slip is told by its form."""
    if checks.names_a_file(name) and Path(name).is_dir():
        return True
    if name.isalpha():
        return name.casefold() == "labse"  # the only model of sentence-transformers named by a word
    return name != "sentence-transformers" and bool(re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name))


def recorded_name(embedder: Embedder) -> str:
    """The name that a store records, from which `resolve_embedder` finds the embedder again."""
    return embedder.name if embedder.name.startswith((*_PROVIDERS,)) else f"custom:{embedder.name}"
