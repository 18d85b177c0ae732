"""Bringing an index's files back into the system's cache, a step at a time."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

# Quantization is there so that a large index can leave its originals on disk.
_MOST_BYTES = 256 << 20
_STEP_BYTES = 4 << 20
# Linux may cut a longer request short.
_REQUEST_BYTES = 128 << 10


def read_ahead(paths: Iterable[Path]) -> Iterator[None]:
    """Each step asks for the next few megabytes, and does not wait for them."""
    if sys.platform != "linux":
        return
    # The files are sparse, and filled from the start.
    filled = {path: path.stat().st_blocks * 512 for path in paths if path.is_file()}
    if sum(filled.values()) > _MOST_BYTES:
        return
    for path, size in filled.items():
        for start in range(0, size, _STEP_BYTES):
            if start:
                yield
            with path.open("rb") as file:
                for offset in range(start, min(start + _STEP_BYTES, size), _REQUEST_BYTES):
                    os.posix_fadvise(file.fileno(), offset, _REQUEST_BYTES, os.POSIX_FADV_WILLNEED)
