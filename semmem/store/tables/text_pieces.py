"""The text of each capture, compressed in pieces, so that a part can be read or added alone."""

import zlib
from itertools import zip_longest

from semmem.errors import StoreError
from semmem.store.db.protocol import Sql

# In characters. zlib looks back 32 kB, so longer pieces would hardly be smaller.
_PIECE = 32_768


def compressed(text: str) -> bytes:
    return zlib.compress(text.encode())


def decompressed(data: bytes) -> str:
    try:
        return zlib.decompress(data).decode()
    except zlib.error as error:
        raise StoreError(f"A stored text is damaged ({error}); restore from a backup.") from error


def save(sql: Sql, capture: int, clean: str, raw: str | None) -> None:
    """Set a capture's texts. Only the pieces that differ are written."""
    cleans = _cut(clean)
    pairs = zip_longest(cleans, cleans if raw is None else _cut(raw), fillvalue="")
    pieces = {
        (number, len(given), None if given == own else compressed(given), compressed(own))
        for number, (own, given) in enumerate(pairs)
    }
    stored = set(sql.all("SELECT piece, size, raw, clean FROM texts WHERE capture = ?", capture))
    if outdated := [piece[0] for piece in stored - pieces]:
        sql.run("DELETE FROM texts WHERE capture = ? AND piece IN [?]", capture, outdated)
    sql.many(
        "INSERT INTO texts (capture, piece, size, raw, clean) VALUES (?, ?, ?, ?, ?)",
        [(capture, *piece) for piece in sorted(pieces - stored)],
    )


def whole(sql: Sql, capture: int, *, raw: bool = False) -> str:
    column = "COALESCE(raw, clean)" if raw else "clean"
    statement = f"SELECT {column} FROM texts WHERE capture = ? ORDER BY piece"
    return "".join(map(decompressed, sql.column(statement, capture)))


def verify(sql: Sql) -> None:
    """Raise a `StoreError` if any piece is damaged. Each has a checksum."""
    for pieces in sql.stream("SELECT raw, clean FROM texts"):
        for piece in filter(None, pieces):
            decompressed(piece)


def remove(sql: Sql, captures: list[int]) -> None:
    sql.run("DELETE FROM texts WHERE capture IN [?]", captures)


class Excerpts:
    """Reads parts of clean texts. Parts that lie together are decompressed once."""

    def __init__(self, sql: Sql) -> None:
        self._sql = sql
        self._last: dict[tuple[int, int], str] = {}

    def of(self, capture: int, start: int, end: int) -> str:
        first = start // _PIECE
        needed = [(capture, piece) for piece in range(first, (end - 1) // _PIECE + 1)]
        self._last = {key: self._last.get(key) or self._read(*key) for key in needed}
        return "".join(self._last.values())[start - first * _PIECE : end - first * _PIECE]

    def _read(self, capture: int, piece: int) -> str:
        statement = "SELECT clean FROM texts WHERE capture = ? AND piece = ?"
        return "".join(map(decompressed, self._sql.column(statement, capture, piece)))


def _cut(text: str) -> list[str]:
    return [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)] or [""]
