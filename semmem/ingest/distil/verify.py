"""Checking a model's facts against the passage that it was shown."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

from semmem import checks
from semmem.ingest.blocks import DEFAULT_IMPORTANCE
from semmem.ingest.split import Statement
from semmem.records import Kind
from semmem.store.fact_ids import TYPOGRAPHY
from semmem.store.tables.occurrences import Occurrence
from semmem.text.numbers import numbers

_LONGEST_FACT = 1_000
_SHORTEST_QUOTE = 4


@dataclass(frozen=True)
class Passage:
    """An excerpt of a capture's clean text, beginning at offset `start`."""

    text: str
    start: int
    sentences: Sequence[Occurrence]
    # Its title, date and heading, which the model was shown too.
    context: str

    @property
    def is_spoken(self) -> bool:
        return any(row.speaker for row in self.sentences)

    @cached_property
    def _skeleton(self) -> tuple[str, list[int]]:
        return _skeleton(self.text)

    def find(self, quote: str) -> tuple[int, int] | None:
        """The span of `quote` in the passage, ignoring case, spacing and typography."""
        text, offsets = self._skeleton
        wanted = _skeleton(quote.strip().strip("\"'“”…").rstrip("."))[0]
        at = text.find(wanted) if len(wanted) >= _SHORTEST_QUOTE else -1
        while at >= 0:
            start, end = offsets[at], offsets[at + len(wanted) - 1] + 1
            if not _splits_number(self.text, start) and not _splits_number(self.text, end):
                return start, end + self.text.startswith(".", end)
            at = text.find(wanted, at + 1)
        return None


def grounded(item: Any, passage: Passage) -> Statement | None:
    """The fact that a model gave, or `None` if its quote or numbers are not in the passage."""
    fields = item if isinstance(item, dict) else {}
    text, quote = fields.get("text"), fields.get("quote")
    if not isinstance(text, str) or not isinstance(quote, str):
        return None
    text = checks.storable(" ".join(text.split()))
    span = passage.find(quote)
    if span is None or not 0 < len(text) <= _LONGEST_FACT:
        return None
    start, end = span[0] + passage.start, span[1] + passage.start
    touched = [row for row in passage.sentences if row.span_start < end and start < row.span_end]
    if not touched:
        return None
    quoted = passage.text[span[0] : span[1]]
    claimed = numbers(text)
    borrowed = claimed - numbers(" ".join([passage.context, *(row.text for row in touched)]))
    # A number may come from elsewhere in the passage, but not in place of the quote's own.
    if borrowed and (borrowed - numbers(passage.text) or numbers(quoted) - claimed):
        return None
    kind, importance, names = fields.get("kind"), fields.get("importance"), fields.get("names")
    is_number = isinstance(importance, int) or (
        isinstance(importance, float) and math.isfinite(importance)
    )
    known = f"{passage.context} {passage.text}".casefold()
    return Statement(
        text,
        start,
        end,
        "model",
        quote=quoted,
        block=touched[0].block,
        heading=touched[0].heading,
        page=touched[0].page,
        line=touched[0].line,
        speaker=touched[0].speaker,
        role=touched[0].role if len({row.role for row in touched}) == 1 else "tool",
        kind=kind if kind in get_args(Kind) else "fact",  # type: ignore[arg-type]
        importance=min(max(importance, 0), 1) if is_number else DEFAULT_IMPORTANCE,  # type: ignore[arg-type,type-var]
        names=tuple(
            " ".join(name.split())
            for name in (names if isinstance(names, list) else [])[:20]
            if isinstance(name, str) and name.strip() and name.casefold() in known
        ),
    )


def _skeleton(text: str) -> tuple[str, list[int]]:
    """`text` without case, spaces or typography, and where each character came from."""
    pairs = [
        (plain, offset)
        for offset, sign in enumerate(text)
        if not sign.isspace()
        for plain in sign.translate(TYPOGRAPHY).casefold()
    ]
    return "".join(plain for plain, _ in pairs), [offset for _, offset in pairs]


def _splits_number(text: str, at: int) -> bool:
    """Whether a quote that began or ended here would turn 12% into 2%."""
    before, after = text[max(at - 2, 0) : at], text[at : at + 2]
    return bool(re.search(r"\d[.,]?\|\d|\d\|[.,]\d", f"{before}|{after}"))
