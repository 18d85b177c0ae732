"""A diff's hunks as they read before the change and after it.

A diff puts marks, and the other side's lines, between a name and its value.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from semmem.text.patterns import lazy
from semmem.text.secrets.values import Secret

_HUNK = lazy(r"@@ -\d[\d,]{0,20} \+[\d,]{1,20} @@.{0,400}+\n((?:(?!@@ |diff ).++\n?|\n)++)")
_MARKS = (
    lazy(r"^(?:-(?P<old>.*\n?)|\+(?P<new>.*\n?)| )", re.MULTILINE),
    lazy(r"\[-(?P<old>.{1,400}?)-\]|\{\+(?P<new>.{1,400}?)\+\}"),  # git diff --word-diff
)


class Side:
    """Some spans of a diff, joined."""

    def __init__(self, diff: str, spans: Sequence[tuple[int, int]]) -> None:
        self.text = "".join(diff[start:end] for start, end in spans)
        self._spans = spans
        self._starts = [0, *accumulate(end - start for start, end in spans)]

    def in_diff(self, secret: Secret) -> Secret:
        return Secret(self._offset(secret.start), self._offset(secret.end - 1) + 1, secret.kind)

    def _offset(self, own: int) -> int:
        at = bisect_right(self._starts, own) - 1
        return self._spans[at][0] + own - self._starts[at]


def sides(text: str, places: Sequence[int]) -> Iterator[Side]:
    """Both sides of each hunk that holds one of `places`, which are sorted."""
    for hunk in _HUNK.finditer(text) if places else ():
        start, end = hunk.span(1)
        if bisect_left(places, start) == bisect_left(places, end):
            continue
        for pattern in _MARKS:
            if marks := [*pattern.finditer(text, start, end)]:
                yield Side(text, [*_kept(marks, "old", start, end)])
                yield Side(text, [*_kept(marks, "new", start, end)])


def _kept(
    marks: Sequence[re.Match[str]], side: str, start: int, end: int
) -> Iterator[tuple[int, int]]:
    for mark in marks:
        yield start, mark.start()
        if mark[side]:
            yield mark.span(side)
        start = mark.end()
    yield start, end
