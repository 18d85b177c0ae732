"""The lines that one result has and the other lacks. A document's lines are its sentences."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from semmem.context.digests.changes import rows
from semmem.context.digests.changes.kinds import Change, Kind
from semmem.context.digests.plan import Result
from semmem.context.digests.trouble.wording import TROUBLE_WORD, VERDICT
from semmem.present import Notice, Say
from semmem.text.sentences import sentence_spans
from semmem.text.templates import stamp_length, steady

_READ = 400


def compare(earlier: Result, result: Result) -> Iterator[Change]:
    """Of all that `rows.compare` does not compare."""
    has_rows = rows.are_comparable(earlier, result)
    before, after = (
        [*_outside_rows(each)] if has_rows else [*lines_of(each)] for each in (earlier, result)
    )
    # Most lines are the very same, and setting those aside first is quick.
    for key in (str, cache(_indented)):
        before, after = _surplus(before, after, key), _surplus(after, before, key)
    for kind, lines in ((Kind.LINE_ADDED, after), (Kind.LINE_REMOVED, before)):
        bodies = [line[stamp_length(line) :].strip() or line for line in lines]
        yield from (Change(kind, body) for body in sorted(bodies, key=_trouble_first))


def sameness(earlier: Result, result: Result) -> Notice:
    """How two results differ in which no change is found."""
    if earlier.raw == result.raw:
        return Say.SAME_OUTPUT()
    if rows.are_comparable(earlier, result):
        is_reordered = rows.are_reordered(earlier, result)
    else:
        pairs = zip(lines_of(earlier), lines_of(result), strict=True)
        is_reordered = any(a != b and _indented(a) != _indented(b) for a, b in pairs)
    return Say.ONLY_ORDER() if is_reordered else Say.ONLY_TIMES()


def lines_of(result: Result, without: Sequence[str] = ()) -> Iterator[str]:
    for block in (block for stored in result.sources for block in stored.document.blocks):
        if block.type in without:
            continue
        if block.type == "prose":
            yield from (block.text[start:end] for start, end in sentence_spans(block.text))
        else:
            yield from filter(str.strip, block.text.split("\n"))


def _outside_rows(result: Result) -> Iterator[str]:
    if rows.is_list(result):
        return
    aligned = (table for table in result.tables if table.form == "aligned")
    openings = {
        word
        for table in aligned
        for value in (table.columns[0].label, *table.columns[0].written)
        for word in str(value).split()[:1]
    }
    lines = lines_of(result, without=("row", "record"))
    yield from (line for line in lines if openings.isdisjoint(line.split(maxsplit=1)[:1]))


def _surplus(lines: Sequence[str], others: Sequence[str], key: Callable[[str], str]) -> list[str]:
    """What is left of `lines` when each of `others` has taken the first one like it."""
    unmatched, left = Counter(map(key, others)), []
    for line in lines:
        own = key(line)
        unmatched[own] -= 1
        if unmatched[own] < 0:
            left.append(line)
    return left


def _indented(line: str) -> str:
    """Before a number, spaces only align it."""
    body = line[stamp_length(line) :]
    text = body.lstrip()
    return steady(text) if text[:1].isdigit() else body.removesuffix(text) + steady(text)


def _trouble_first(line: str) -> tuple[bool, bool]:
    return not VERDICT.search(line[:_READ]), not TROUBLE_WORD.search(line[:_READ].lower())
