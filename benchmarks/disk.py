"""What a store's folder takes on disk, and all that can be read from it."""

import re
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import groupby
from pathlib import Path

_ZLIB_HEADER = re.compile(b"\x78\x9c")
_STEP = 256
_ZEROS = bytes(16_384)


def size(folder: Path) -> int:
    """The bytes that its files take, without the holes in sparse ones."""
    return sum(512 * path.stat().st_blocks for path in folder.rglob("*"))


def contents(folder: Path) -> Iterator[bytes]:
    """Each file's name and bytes, and whatever is compressed in it, in a row or in free space."""
    for path in folder.rglob("*"):
        yield bytes(path.relative_to(folder))
        with suppress(FileNotFoundError, IsADirectoryError):  # an open store may delete files
            data = _with_fewer_zeros(path)
            yield data
            yield from inflated(data)
            if path.name == "records.sqlite":
                yield from (each for blob in _blobs(path) for each in inflated(blob))


def _with_fewer_zeros(path: Path) -> bytes:
    """A small index is 80 MB of zeros. Of each run of empty blocks, one is kept."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, len(_ZEROS)), b"")
        runs = groupby(blocks, lambda block: block == _ZEROS)
        return b"".join(_ZEROS if is_empty else b"".join(run) for is_empty, run in runs)


def inflated(data: bytes) -> Iterator[bytes]:
    """Each zlib stream in `data`, as far as it is intact."""
    for header in _ZLIB_HEADER.finditer(data):
        stream, parts = zlib.decompressobj(), []
        with suppress(zlib.error):
            for start in range(header.start(), len(data), _STEP):
                parts.append(stream.decompress(data[start : start + _STEP]))
                if stream.eof:
                    break
        yield b"".join(parts)


def _blobs(database: Path) -> Iterator[bytes]:
    """A long value is spread over pages, so only SQLite can put it together."""
    with tempfile.TemporaryDirectory() as scratch:
        for path in database.parent.glob(f"{database.name}*"):
            shutil.copyfile(path, Path(scratch, path.name))
        with closing(sqlite3.connect(Path(scratch, database.name))) as connection:
            tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
            for (table,) in connection.execute(tables).fetchall():
                for row in connection.execute(f"SELECT * FROM {table}"):
                    yield from (value for value in row if isinstance(value, bytes))
