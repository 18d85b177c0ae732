"""The kinds of change, in the order in which they are told."""

from enum import Enum
from typing import NamedTuple

from semmem.present import Say


class Kind(Enum):
    """The word that stands before one change, and the clause that counts them."""

    FAILS = "now fails", Say.NOW_FAILING
    PASSES = "now passes", Say.NOW_PASSING
    # It may pass, or have been skipped, renamed or never reached.
    UNREPORTED = "no longer reported", Say.NO_LONGER_REPORTED
    ROW_CHANGED = "changed", Say.ROWS_CHANGED
    ROW_ADDED = "added", Say.ROWS_ADDED
    ROW_REMOVED = "removed", Say.ROWS_REMOVED
    FIELD_CHANGED = "changed", Say.FIELDS_CHANGED
    LINE_ADDED = "added", Say.LINES_ADDED
    LINE_REMOVED = "removed", Say.LINES_REMOVED

    def __init__(self, word: str, counted: Say) -> None:
        self.word, self.counted = word, counted

    @property
    def quotes_earlier(self) -> bool:
        """Whether it has words that only the earlier run has, and that go when that is erased."""
        return self not in (Kind.FAILS, Kind.PASSES, Kind.ROW_ADDED, Kind.LINE_ADDED)


class Change(NamedTuple):
    kind: Kind
    text: str
