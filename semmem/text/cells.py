"""The cells of a table's row or a JSON record, and the self-contained text that they make."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

from semmem.text.patterns import lazy


class Cell(NamedTuple):
    column: int
    name: str
    value: str

    @property
    def text(self) -> str:
        return f"{self.name}: {self.value}" if self.name else self.value


class Extent(NamedTuple):
    """The table that a row belongs to."""

    # The positions in their source of its first and its last fact.
    first: int
    last: int
    rows: int
    # How many parts at the end of this row's heading are subheadings inside the table.
    subheadings: int

    def added_to(self, layout: str) -> str:
        return f"{layout}/{':'.join(map(str, self))}"

    def split(self, heading: str | None) -> tuple[str, str]:
        """The headings above the table, and those inside it."""
        parts = (heading or "").split(" > ")
        cut = len(parts) - self.subheadings
        return " > ".join(parts[:cut]), " > ".join(parts[cut:])

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(layout: str) -> "Extent | None":
        """`None` for a record, and for a row that was stored without it."""
        numbers = layout.partition("/")[2]
        return Extent(*map(int, numbers.split(":"))) if numbers else None


class StoredRow(Protocol):
    """What is needed of a stored occurrence."""

    @property
    def id(self) -> int: ...
    @property
    def capture(self) -> int: ...
    @property
    def type(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def line(self) -> int | None: ...
    @property
    def block(self) -> int: ...
    @property
    def block_size(self) -> int: ...
    @property
    def heading(self) -> str | None: ...
    @property
    def page(self) -> int | None: ...
    def cells(self) -> list[Cell]: ...
    def table(self) -> Extent | None: ...


def headings_of(row: StoredRow) -> tuple[str, str]:
    """The headings above a row's table, and those inside it."""
    table = row.table()
    return table.split(row.heading) if table else (row.heading or "", "")


SEPARATOR = "; "
# The name of the column that records which inner list of a list of lists a record came from.
GROUP = "#"
EMPTY = ("null", '""', "[]", "{}")
_PLAIN_NAMES = ("id", "doi", "key", "sha", "title", "name")
_ID = lazy(
    r"(?i:(?:^|[_. -])(?:id|uuid|key|number|code|sku|symbol|doi|isbn|sha|path)$)"
    r"(?<!exit.code)(?<!status.code)(?<!zip.code)|[a-z]I[dD]$"
)
_NAME = lazy(r"(?:^|[_. -])(?:name|title|login|label)$|[a-z](?:Name|Title)$", re.IGNORECASE)


def row_text(cells: Sequence[Cell]) -> str:
    """Join cells into one line, such as "city: Bern; people: 134794"."""
    return SEPARATOR.join(cell.text for cell in cells)


def layout_of(cells: Sequence[Cell]) -> str:
    """Encode each cell's column, name length and value length, so `cells_in` can parse the row."""
    return " ".join(f"{cell.column}:{len(cell.name)}:{len(cell.value)}" for cell in cells)


def cells_in(text: str, layout: str) -> list[Cell]:
    cells, start = [], 0
    for entry in layout.partition("/")[0].split():
        column, name, value = map(int, entry.split(":"))
        first = start + (name and name + 2)
        cells.append(Cell(column, text[start : start + name], text[first : first + value]))
        start = first + value + len(SEPARATOR)
    return cells


def is_title(name: str) -> bool:
    return bool(_NAME.search(name))


def identifying(cells: Sequence[Cell]) -> list[Cell]:
    """The cells that tell a record from others: its own identifier, and its name or title."""

    def remoteness(cell: Cell) -> tuple[int, bool, bool]:
        # Prefer a plain `id` or `title`: a key such as `author_id` identifies another record.
        own_name = cell.name.rpartition(".")[2].casefold()
        return cell.name.count("."), own_name not in _PLAIN_NAMES, own_name == "name"

    ranked = sorted((cell for cell in cells if cell.value not in EMPTY), key=remoteness)
    found = (next((c for c in ranked if kind.search(c.name)), None) for kind in (_ID, _NAME))
    return [cell for cell in found if cell]
