"""Benchmark the recall, latency, memory and disk use of each quantization on given vectors."""

import importlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from semmem.admin.quantization_engines import K, Setting, build, load
from semmem.errors import StoreError, needs_extra
from semmem.records import Progress
from semmem_backends.protocol import Vectors

_GOOD_ENOUGH = 0.999
_TRIAL = "import sys; from semmem.admin.quantization import trial; trial(*sys.argv[1:])"


@dataclass(frozen=True)
class Measurement:
    setting: Setting
    recall: float
    median_ms: float
    # Memory growth from opening and searching, or `None` if the OS does not report it.
    # Memory-mapped files count as resident but not as private, since the OS can evict them.
    private_bytes: int | None
    resident_bytes: int | None
    disk_bytes: int
    evidence: float | None = None


def compare(
    vectors: Vectors,
    queries: Vectors,
    settings: Sequence[Setting],
    progress: Progress | None = None,
) -> list[Measurement]:
    measurements = []
    with tempfile.TemporaryDirectory() as scratch:
        np.save(Path(scratch, "queries.npy"), queries)
        for setting in settings:
            place = Path(scratch, f"{setting.engine}-{setting.codes}")
            if not place.exists():
                build(setting, vectors, place)
            command = [sys.executable, "-c", _TRIAL, json.dumps(asdict(setting)), str(place)]
            child = subprocess.run(command, capture_output=True, text=True, check=False)
            if child.returncode:
                raise StoreError(f"{setting.name} could not be measured: {child.stderr[-300:]}")
            found = json.loads(child.stdout)
            recall = _recall(vectors, queries, found.pop("ids"))
            measurements.append(Measurement(setting, recall, **found, disk_bytes=disk_bytes(place)))
            if progress:
                progress(len(measurements), len(settings))
    return measurements


def trial(setting_json: str, place: str) -> None:
    """Measure one setting. Run in a new process, so that memory use reflects only this index."""
    setting = Setting(**json.loads(setting_json))
    queries = np.load(Path(place).with_name("queries.npy"))
    importlib.import_module(setting.module)
    before = _memory()
    search = load(setting, queries.shape[1], Path(place))
    search(queries[0])
    ids, seconds = [], []
    for query in queries:
        start = time.perf_counter()
        ids.append(search(query))
        seconds.append(time.perf_counter() - start)
    grown = {name: after - before[name] for name, after in _memory().items()}
    sizes = {"private_bytes": grown.get("RssAnon"), "resident_bytes": grown.get("VmRSS")}
    print(json.dumps({"ids": ids, "median_ms": 1000 * statistics.median(seconds), **sizes}))


def recommend(measurements: Sequence[Measurement]) -> str:
    sound = [
        m
        for m in measurements
        if m.setting.engine == "qdrant" and m.setting.rescore and m.recall >= _GOOD_ENOUGH
    ]
    if not sound:
        return f"No quantization keeps recall@{K} at {_GOOD_ENOUGH} here; use --quantization none."
    smallest = min(sound, key=lambda m: m.disk_bytes).setting.codes
    quickest = min(sound, key=lambda m: m.median_ms).setting.codes
    speed = "is also the quickest" if quickest == smallest else f"{quickest} is the quickest"
    return (
        f"Of the settings that keep recall@{K} at {_GOOD_ENOUGH} or more, {smallest} has the "
        f"smallest index, and {speed}. To use {smallest}: semmem reindex --quantization {smallest}"
    )


def table(measurements: Sequence[Measurement]) -> tuple[list[str], list[list[str]]]:
    labelled = any(m.evidence is not None for m in measurements)
    header = ["Setting", f"Recall@{K}", "Median ms", "Private MB", "Resident MB", "Disk MB"]
    rows = []
    for m in measurements:
        sizes = (m.private_bytes, m.resident_bytes, m.disk_bytes)
        row = [m.setting.name, f"{m.recall:.4f}", f"{m.median_ms:.2f}"]
        row += ["-" if size is None else f"{size / 1e6:.1f}" for size in sizes]
        if labelled:
            row.append("-" if m.evidence is None else f"{m.evidence:.4f}")
        rows.append(row)
    return [*header, "Evidence"] if labelled else header, rows


def plot(measurements: Sequence[Measurement], path: Path) -> None:
    with needs_extra("bench", "A plot"):
        from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.2), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    names = [m.setting.name for m in measurements]
    colours = ["C0" if m.setting.rescore else "C7" for m in measurements]
    series = {
        f"True neighbours missed, % of {K}": [100 * (1 - m.recall) for m in measurements],
        "Median query, ms": [m.median_ms for m in measurements],
        "Private memory, MB": [(m.private_bytes or 0) / 1e6 for m in measurements],
    }
    for axes, (title, values) in zip(panels, series.items(), strict=True):
        axes.bar_label(axes.barh(names, values, color=colours), fmt="%.2f", padding=2, fontsize=8)
        axes.set(xlabel=title, xlim=(0, 1.2 * max(*values, 0.01)))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.savefig(path, dpi=110)


def disk_bytes(place: Path) -> int:
    """Disk usage by allocated blocks, not file sizes, since Qdrant's files are sparse."""
    stats = (path.stat() for path in (place, *place.rglob("*")))
    return sum(getattr(stat, "st_blocks", stat.st_size // 512) * 512 for stat in stats)


def _recall(vectors: Vectors, queries: Vectors, found: list[list[int]]) -> float:
    """Recall@K against exact search. A result tied with the true Kth neighbour is a hit."""
    hits = 0
    for query, ids in zip(queries, found, strict=True):
        exact = vectors @ query
        hits += min(int((exact[ids] >= np.partition(exact, -K)[-K] - 1e-6).sum()), K)
    return hits / (K * len(queries))


def _memory() -> dict[str, int]:
    status = Path("/proc/self/status")
    lines = (line.split() for line in status.read_text().splitlines()) if status.exists() else ()
    return {
        line[0][:-1]: int(line[1]) * 1024 for line in lines if line[0] in ("VmRSS:", "RssAnon:")
    }
