"""Any sentence-transformers model, by name or folder."""

import re
import threading
from collections.abc import Sequence
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

from semmem import checks
from semmem.errors import ModelError, needs_extra
from semmem.models.embedders.protocol import Vectors, embed_in_pieces

_PROVIDER = "sentence-transformers:"
# (query, document) prefixes of model families that need them but omit them from their config.
_KNOWN_PREFIXES = {
    r"\be5-(small|base|large)(?!-instruct)": ("query: ", "passage: "),
    r"\bbge-\w+-en": ("Represent this sentence for searching relevant passages: ", ""),
    r"\bnomic-embed-text": ("search_query: ", "search_document: "),
}


class SentenceTransformerEmbedder:
    """Embeds with a sentence-transformers model. A failure to load it raises `ModelError`.

    Args:
        model: Its name on the hub, or its folder.
        query_prefix, document_prefix: Default: those of its configuration, or of its family.
    """

    def __init__(
        self,
        model: str | Path,
        *,
        query_prefix: str | None = None,
        document_prefix: str | None = None,
    ) -> None:
        require_sentence_transformers()
        is_folder = checks.names_a_file(str(model)) and Path(model).is_dir()
        self._model_name = str(checks.real_path(model) if is_folder else model)
        given = {"query_prefix": query_prefix, "document_prefix": document_prefix}
        self._given = {role: prefix for role, prefix in given.items() if prefix is not None}
        options = f"?{urlencode(self._given)}" if self._given else ""
        self.name = f"{_PROVIDER}{self._model_name}{options}"
        self._load = cache(partial(load_model, "SentenceTransformer", self._model_name))
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self._embed(texts, is_query=False)

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self._embed([text], is_query=True)[0]
        return vector

    def _embed(self, texts: Sequence[str], *, is_query: bool) -> Vectors:
        with self._lock:  # its tokenizer cannot be shared between threads
            model = self._load()
            prefix = self._prefixes(model.prompts)[0 if is_query else 1]

            def fits(text: str) -> bool:
                if not model.max_seq_length or not callable(model.tokenizer):
                    return True  # static embeddings have no length limit
                ids = model.tokenizer(prefix + text, truncation=False, verbose=False)["input_ids"]
                return bool(len(ids) <= model.max_seq_length)

            return embed_in_pieces(
                texts,
                fits,
                lambda batch: model.encode(batch, prompt=prefix, show_progress_bar=False),
            )

    def _prefixes(self, prompts: dict[str, str]) -> tuple[str, str]:
        query = prompts.get("query") or ""
        document = prompts.get("document") or prompts.get("passage") or ""
        if not query and not document:
            for family, prefixes in _KNOWN_PREFIXES.items():
                if re.search(family, self._model_name, re.IGNORECASE):
                    query, document = prefixes
        return self._given.get("query_prefix", query), self._given.get("document_prefix", document)


def named(name: str) -> SentenceTransformerEmbedder:
    model, _, options = name.removeprefix(_PROVIDER).partition("?")
    given = dict(parse_qsl(options, keep_blank_values=True)).get
    return SentenceTransformerEmbedder(
        model, query_prefix=given("query_prefix"), document_prefix=given("document_prefix")
    )


def require_sentence_transformers() -> None:
    with needs_extra("sentence-transformers", "A model other than the default"):
        if find_spec("sentence_transformers") is None:  # importing it takes seconds
            raise ImportError("No module named 'sentence_transformers'")


def load_model(kind: str, name: str) -> Any:
    import sentence_transformers

    try:
        return getattr(sentence_transformers, kind)(name)
    except Exception as error:  # the hub, PyTorch and transformers each have their own errors
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(f"The model {name!r} could not be loaded: {reason}") from error
