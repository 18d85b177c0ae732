"""ONNX Runtime sessions, and the optimized copy of a graph that is kept beside its model."""

import errno
import logging
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

from semmem.models.embedders.hub import HubModel

# An ONNX file, or the bytes of one.
Graph: TypeAlias = Path | bytes

_GRAPH = "model.onnx"

_log = logging.getLogger("semmem")


def cached_session(model: HubModel, name: str, make_graph: Callable[[], Graph]) -> Any:
    """An optimized copy, with its weights in a file that can be mapped, loads far sooner."""
    folder = model.folder / f"semmem-{name}-onnxruntime-{_runtime().__version__}"
    if os.access(folder / _GRAPH, os.R_OK):
        return session(model, folder / _GRAPH, optimize=False)
    graph = make_graph()
    if not folder.is_dir():
        _save_optimized(model, graph, folder)
    if os.access(folder / _GRAPH, os.R_OK):
        return session(model, folder / _GRAPH, optimize=False)
    return session(model, graph, optimize=True)


def session(
    model: HubModel, graph: Graph, *, optimize: bool, threads: int = 1, save_in: Path | None = None
) -> Any:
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
        options.optimized_model_filepath = str(save_in / _GRAPH)
        weights = "session.optimized_model_external_initializers_file_name"
        options.add_session_config_entry(weights, "weights")
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors have no common base
        raise model.damaged(error) from error


def _runtime() -> Any:
    # ONNX Runtime sends telemetry, and creates a machine id on import, unless this is set first.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # on Windows, where the variable is not read
    return onnxruntime


def _save_optimized(model: HubModel, graph: Graph, folder: Path) -> None:
    """The folder appears whole or not at all. A cache that is read-only or full goes without."""
    try:
        size = len(graph) if isinstance(graph, bytes) else graph.stat().st_size
        if shutil.disk_usage(folder.parent).free < 3 * size:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        with TemporaryDirectory(dir=folder.parent) as scratch:
            (draft := Path(scratch, "draft")).mkdir()
            session(model, graph, optimize=True, save_in=draft)
            for path in draft.iterdir():
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
                model.share(path)
            shutil.copymode(folder.parent, draft)
            draft.rename(folder)
    except OSError as error:  # also if another process got there first
        _log.debug("No optimized copy of the embedder was saved in %s: %s", folder, error)
