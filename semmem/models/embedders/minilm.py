"""The default embedder: all-MiniLM-L6-v2 in int8 on ONNX Runtime, with no PyTorch."""

import errno
import logging
import os
import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semmem.errors import ConfigurationError, ModelError
from semmem.models.embedders.cores import usable_cores
from semmem.models.embedders.protocol import DEFAULT_EMBEDDER, Vectors, embed_in_pieces

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
# Pinned, because vectors already in a store must stay comparable with new ones.
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DIMENSIONS = 384
# The ids of the tokens that open and close every text.
START, END = 101, 102
LONGEST = 256

_INT8 = "onnx/model_quantized.onnx"
_MODEL = "model.onnx"

_log = logging.getLogger("semmem")
_loading = threading.Lock()


class MiniLM:
    name = DEFAULT_EMBEDDER

    def embed(self, texts: Sequence[str]) -> Vectors:
        tokenize = cache(tokens_of)

        def fits(text: str) -> bool:
            return len(tokenize(text)) <= LONGEST

        return embed_in_pieces(texts, fits, lambda pieces: _each_alone([*map(tokenize, pieces)]))

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self.embed([text])[0]
        return vector


def named(name: str) -> MiniLM:
    if name != DEFAULT_EMBEDDER:
        raise ConfigurationError(f"Unknown embedder {name!r}; ONNX runs {DEFAULT_EMBEDDER}.")
    return MiniLM()


def tokens_of(text: str) -> list[int]:
    with _loading:
        tokenize = _tokenizer()
    return tokenize(text)


def pooled(session: Any, ids: NDArray[np.int64]) -> Vectors:
    """For each row of token ids, padded with 0, the sum of the model's last states."""
    mask = np.maximum.accumulate(ids[:, ::-1] > 0, axis=1)[:, ::-1].astype(np.int64)
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    sums: Vectors = np.einsum("btd,bt->bd", session.run(None, inputs)[0], mask.astype(np.float32))
    return sums


def float_session(threads: int) -> Any:
    """The model as it is before quantization, a further download."""
    return _load(_file("onnx/model.onnx"), optimize=True, threads=threads)


def _each_alone(rows: list[list[int]]) -> Vectors:
    """One text to a run and a core: a batch would share its scales, and so change its vectors."""
    with _loading:
        session = _session()

    def run(row: list[int]) -> Vectors:
        return pooled(session, np.array([row], np.int64))

    # No thread can start once the program is ending.
    if len(rows) == 1 or not threading.main_thread().is_alive():
        return np.concatenate([*map(run, rows)])
    with ThreadPoolExecutor(usable_cores(), "semmem-embedder") as threads:
        return np.concatenate([*threads.map(run, rows)])


@cache
def _tokenizer() -> Callable[[str], list[int]]:
    import tokenizers

    # tokenizers 1.0 changed its interface, and transformers still requires the earlier one.
    tokenizer: Any = tokenizers.Tokenizer.from_file(str(_file("tokenizer.json")))
    if hasattr(tokenizer, "compile"):
        compiled = tokenizer.compile()
        return lambda text: list(compiled.encode(text, padding=None, truncation=None).ids)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return lambda text: list(tokenizer.encode(text).ids)


@cache
def _session() -> Any:
    # An optimized copy, with its weights in a file that can be mapped, loads five times as fast.
    optimized = cache_folder() / f"semmem-int8-onnxruntime-{_runtime().__version__}"
    if not optimized.is_dir():
        _save_optimized(_file(_INT8), optimized)
    if os.access(optimized / _MODEL, os.R_OK):
        return _load(optimized / _MODEL, optimize=False)
    return _load(_file(_INT8), optimize=True)


def _runtime() -> Any:
    # ONNX Runtime sends telemetry, and creates a machine id on import, unless this is set first.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # on Windows, where the variable is not read
    return onnxruntime


def _load(model: Path, *, optimize: bool, threads: int = 1, save_in: Path | None = None) -> Any:
    onnxruntime = _runtime()
    options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    options.graph_optimization_level = (
        levels.ORT_ENABLE_EXTENDED if optimize else levels.ORT_DISABLE_ALL
    )
    options.log_severity_level = 4
    options.intra_op_num_threads = threads
    # Long spin-waits halve the speed on a busy machine; 50 µs covers the gap between operators.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "50")
    if save_in:
        options.optimized_model_filepath = str(save_in / _MODEL)
        weights = "session.optimized_model_external_initializers_file_name"
        options.add_session_config_entry(weights, "weights")
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors have no common base
        raise ModelError(
            f"The embedder cannot be loaded ({error}); delete {cache_folder()} to get it afresh."
        ) from error


def _save_optimized(model: Path, folder: Path) -> None:
    """The folder appears whole or not at all. A cache that is read-only or full goes without."""
    try:
        if shutil.disk_usage(folder.parent).free < 3 * model.stat().st_size:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        with TemporaryDirectory(dir=folder.parent) as scratch:
            (draft := Path(scratch, "draft")).mkdir()
            _load(model, optimize=True, save_in=draft)
            for path in draft.iterdir():
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
                share_like_the_model(path)
            shutil.copymode(folder.parent, draft)
            draft.rename(folder)
    except OSError as error:  # also if another process got there first
        _log.debug("No optimized copy of the embedder was saved in %s: %s", folder, error)


def share_like_the_model(path: Path) -> None:
    """Let all who can read the cached model read this file, whatever the umask is now."""
    shutil.copymode(_file("tokenizer.json"), path)


def _unlock_in_child() -> None:
    global _loading
    _loading = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_in_child)


def cache_folder() -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE, f"models--{_REPOSITORY.replace('/', '--')}")


def _file(name: str) -> Path:
    # Importing the hub's downloader takes longer than a whole search, so look in its cache first.
    cached = cache_folder() / "snapshots" / _REVISION / name
    if cached.is_file():
        return cached
    from huggingface_hub import hf_hub_download

    _log.info("Downloading %s of %s, once.", name, _REPOSITORY)
    try:
        return Path(hf_hub_download(_REPOSITORY, name, revision=_REVISION))
    except Exception as error:  # the hub's client raises the errors of its HTTP library
        raise ModelError(
            f"The embedder {_REPOSITORY} is not cached and could not be downloaded "
            f"({type(error).__name__}); connect once, or set HF_HOME to a cache that has it."
        ) from error
