"""Loading an ONNX model. Its optimized form is kept, since that loads five times as fast."""

from __future__ import annotations

import logging
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

# ONNX Runtime reports its use to its makers, and gives the machine an id as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

_log = logging.getLogger("semmem")
_GRAPH = "model.onnx"
_LEVELS = onnxruntime.GraphOptimizationLevel


def load_session(model: Path, cache: Path, *, once: bool) -> Any:
    """`cache` is a folder for this model alone. One that cannot be used only costs time.

    With `once`, the weights are not laid out for speed, which takes as long as ten runs.
    """
    onnxruntime.disable_telemetry_events()  # on Windows, where the variable is not read
    kept = cache / f"onnxruntime-{onnxruntime.__version__}"
    try:
        if not kept.exists():
            _keep_optimized(model, kept)
        options = _options(_LEVELS.ORT_DISABLE_ALL)
        options.add_session_config_entry("session.disable_prepacking", str(int(once)))
        return _session(kept / _GRAPH, options)
    except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors share no base
        _log.debug("Loading %s without its optimized copy: %s", model, error)
        shutil.rmtree(kept, ignore_errors=True)
    return _session(model, _options(_LEVELS.ORT_ENABLE_EXTENDED))


def _keep_optimized(model: Path, kept: Path) -> None:
    """The folder appears only once it is whole and on disk: lost weights would go unnoticed."""
    kept.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        # The level above this one would tie the files to one kind of processor.
        options = _options(_LEVELS.ORT_ENABLE_EXTENDED)
        options.optimized_model_filepath = str(draft / _GRAPH)
        # Weights in a file of their own are mapped, and not parsed.
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", "weights"
        )
        _session(model, options)
        for path in draft.iterdir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        if not kept.exists():  # another process may have been quicker
            draft.rename(kept)


def _options(level: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.log_severity_level = 4
    # Threads that spin for long halve the speed on a busy machine. This bridges two operators.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "50")
    return options


def _session(path: Path, options: Any) -> Any:
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
