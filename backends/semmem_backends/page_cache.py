"""Keeps a large index in the system's cache from one process to the next.

Qdrant evicts its files as it closes them, and a walk of the graph then reads thousands of pages
from disk one at a time, which takes seconds. Pages that are also mapped here are not evicted.
"""

import mmap
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

# What a search reads at random.
_SEARCHED = ("vector_storage/*.dat", "vector_index/*.bin", "payload_index/*/point_to_values.bin")
# Outside these sizes, reading it all costs more than it saves.
_LEAST_BYTES, _MOST_BYTES = 50_000_000, 1_500_000_000


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Read the searched files in one sweep, unless they are cached, and keep them mapped."""
    found = (path for pattern in _SEARCHED for path in folder.glob(f"segments/*/{pattern}"))
    sizes = {path: size for path in found if (size := path.stat().st_size)}
    with ExitStack() as maps:
        if hasattr(mmap, "MAP_POPULATE") and _LEAST_BYTES < sum(sizes.values()) < _MOST_BYTES:
            for path in sizes:
                with path.open("rb") as file:
                    flags = mmap.MAP_SHARED | mmap.MAP_POPULATE
                    maps.enter_context(mmap.mmap(file.fileno(), 0, flags, mmap.PROT_READ))
        yield
