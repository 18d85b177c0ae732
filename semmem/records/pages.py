"""What `read` and `query` give."""

from dataclasses import dataclass
from typing import Any

from semmem.records.facts import Origin


@dataclass(frozen=True)
class Page:
    """A stretch of stored text. `next_offset` is `None` on the last page."""

    text: str
    offset: int
    next_offset: int | None
    source: str
    label: str
    title: str | None
    origin: Origin
    # Whether it holds code or lines, whose white space matters, and the number of its first line.
    verbatim: bool = False
    line: int | None = None
    # With `rows` or `columns`: the total number of matching rows. The offsets then count rows.
    matches: int | None = None
    # As for a `Hit`.
    earlier: bool = False
    project: str | None = None
    # For a PDF: where in `text` each of its pages starts, and that page's number.
    pages: tuple[tuple[int, int], ...] = ()

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Rows:
    """A query's answer. `rows` are those that `text` has room for, and `total` counts them all."""

    columns: list[str]
    rows: list[tuple[Any, ...]]
    total: int
    text: str

    def __str__(self) -> str:
        return self.text
