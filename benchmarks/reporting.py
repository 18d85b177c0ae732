"""What every benchmark shares: its arguments, and writing tables, JSON and plots."""

from __future__ import annotations

import argparse
import json
import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from semmem.models.embedders.protocol import Vectors


class NoEmbedder:
    """For what does not depend on vectors. A real embedder's time would hide everything else."""

    name = "none"

    def embed(self, texts: Sequence[str]) -> Vectors:
        return np.ones((len(texts), 8), np.float32)

    def embed_query(self, text: str) -> Vectors:
        return np.ones(8, np.float32)


def arguments(description: str | None, *, data: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument(
        "--out", type=Path, default=Path("build/benchmarks"), help="for JSON and plots"
    )
    parser.add_argument("--quick", action="store_true", help="a small run that only shows it works")
    return parser


def print_table(title: str, header: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def write_json(out: Path, name: str, results: Any) -> None:
    out.mkdir(parents=True, exist_ok=True)
    machine = {
        "cores": os.cpu_count(),
        "cpu": platform.machine(),
        "python": platform.python_version(),
    }
    (out / f"{name}.json").write_text(
        json.dumps({"machine": machine, "results": results}, indent=1)
    )


@contextmanager
def plot(out: Path, name: str, panels: int = 1, width: float = 7) -> Iterator[list[Any]]:
    import matplotlib

    matplotlib.use("Agg")
    from matplotlib import pyplot

    rows = (panels + 4) // 5
    figure, grid = pyplot.subplots(
        rows, min(panels, 5), figsize=(width, 0.8 + 3 * rows), squeeze=False, layout="constrained"
    )
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    yield list(grid.flat)[:panels]
    out.mkdir(parents=True, exist_ok=True)
    figure.savefig(out / f"{name}.png", dpi=110)
    pyplot.close(figure)
