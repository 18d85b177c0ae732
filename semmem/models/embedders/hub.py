"""A model's files in the Hugging Face cache, and what semmem keeps beside them."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from semmem.errors import ModelError

_TOKENIZER = "tokenizer.json"

_log = logging.getLogger("semmem")


@dataclass(frozen=True)
class HubModel:
    repository: str
    # Pinned, because vectors already in a store must stay comparable with new ones.
    revision: str

    @property
    def folder(self) -> Path:
        from huggingface_hub.constants import HF_HUB_CACHE

        return Path(HF_HUB_CACHE, f"models--{self.repository.replace('/', '--')}")

    def file(self, name: str) -> Path:
        # Importing the hub's downloader takes longer than a search, so look in its cache first.
        cached = self.folder / "snapshots" / self.revision / name
        if cached.is_file():
            return cached
        from huggingface_hub import hf_hub_download

        _log.info("Downloading %s of %s, once.", name, self.repository)
        try:
            return Path(hf_hub_download(self.repository, name, revision=self.revision))
        except Exception as error:  # the hub's client raises the errors of its HTTP library
            raise ModelError(
                f"The embedder {self.repository} is not cached and could not be downloaded "
                f"({type(error).__name__}); connect once, or set HF_HOME to a cache that has it."
            ) from error

    def tokenizer(self) -> Callable[[str], list[int]]:
        import tokenizers

        # tokenizers 1.0 changed its interface, and transformers still requires the earlier one.
        tokenizer: Any = tokenizers.Tokenizer.from_file(str(self.file(_TOKENIZER)))
        if hasattr(tokenizer, "compile"):
            compiled = tokenizer.compile()
            return lambda text: list(compiled.encode(text, padding=None, truncation=None).ids)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return lambda text: list(tokenizer.encode(text).ids)

    def share(self, path: Path) -> None:
        """Let all who can read the cached model read this file, whatever the umask is now."""
        shutil.copymode(self.file(_TOKENIZER), path)

    def damaged(self, error: Exception) -> ModelError:
        return ModelError(
            f"The embedder cannot be loaded ({error}); delete {self.folder} to get it afresh."
        )
