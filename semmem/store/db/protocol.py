"""The interface that SQLite and PostgreSQL each implement. All other SQL is shared."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Ids: TypeAlias = NDArray[np.int64]
Row: TypeAlias = tuple[Any, ...]
_T = TypeVar("_T")


class Sql(ABC):
    """One transaction. `?` takes a value, and `IN [?]` a list."""

    # Follows CREATE TABLE, so that the rows are kept in their primary key and not beside it.
    clustered = ""

    @abstractmethod
    def all(self, statement: str, *values: object) -> list[Row]: ...

    @abstractmethod
    def run(self, statement: str, *values: object) -> int:
        """Returns how many rows changed."""

    @abstractmethod
    def many(self, statement: str, rows: Iterable[Sequence[object]]) -> None: ...

    @abstractmethod
    def stream(self, statement: str) -> Iterator[Row]:
        """Rows a few at a time, for a result that may not fit in memory."""

    @abstractmethod
    def columns(self, table: str) -> list[str]:
        """Empty if there is no such table."""

    @abstractmethod
    def clear_keywords(self) -> None: ...

    @abstractmethod
    def add_keywords(self, rows: Iterable[tuple[int, str]]) -> None:
        """Index each id under its space-separated tokens."""

    @abstractmethod
    def remove_keywords(self, rows: Iterable[tuple[int, str]]) -> None:
        """Takes the same rows that were added."""

    @abstractmethod
    def compact_keywords(self) -> None:
        """Merge the keyword index, which makes it quicker and drops what was removed."""

    @abstractmethod
    def postings(self, tokens: list[str], first: int, last: int, limit: int) -> list[Ids]:
        """For each token, its `limit` highest ids between `first` and `last`, in any order.

        Several tokens with spaces between them stand for the ids that have them all.
        """

    def at_commit(self, action: Callable[[Self, list[_T]], None], item: _T) -> None:
        """Change something that all namespaces share, in the order of the commits.

        Where writers run side by side, `action` is put off, and gets all its items at once.
        """
        action(self, [item])

    def next_in_sequence(self, name: str) -> int | None:
        """A number that no other transaction gets, or `None` where writers take turns."""
        return None

    def restart_sequence(self, name: str, first: int) -> None:
        return

    def damage(self) -> str | None:
        """The problem found by the engine's integrity check, or `None`."""
        return None

    def one(self, statement: str, *values: object) -> Row | None:
        rows = self.all(statement, *values)
        return rows[0] if rows else None

    def value(self, statement: str, *values: object) -> Any:
        row = self.one(statement, *values)
        return row[0] if row else None

    def column(self, statement: str, *values: object) -> list[Any]:
        return [row[0] for row in self.all(statement, *values)]

    def insert(self, table: str, **values: object) -> None:
        marks = ", ".join("?" * len(values))
        self.run(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", *values.values())


class Database(Protocol):
    """Transactions do not nest."""

    @property
    def schema_words(self) -> dict[str, str]:
        """This engine's values for the {placeholders} in schema.sql."""

    def read(self) -> AbstractContextManager[Sql]: ...

    def write(
        self, part: int | None = None, *, redoable: bool = False
    ) -> AbstractContextManager[Sql]:
        """Writers of one `part`, such as a namespace, take turns. `None` is the whole store.

        A `redoable` write need not wait for the disk, so a power cut may undo it, as a whole.
        """

    def lock(self, name: str, *, wait: bool = True) -> AbstractContextManager[bool]:
        """A cross-process lock, released if its holder dies. Yields whether it was acquired."""

    def scrub(self) -> None:
        """Remove traces of deleted rows from the database files, as far as the engine allows."""

    def prepare(self) -> None:
        """Set up an empty database, before its tables are created."""

    def close(self) -> None: ...
