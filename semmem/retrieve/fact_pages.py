"""A topic or some picked rows as cited text, a page at a time. The offsets count facts."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace

from semmem.errors import BudgetError, InputError
from semmem.records import Page
from semmem.retrieve.render import Passage, render
from semmem.text import markup


def page_of_facts(blank: Page, facts: Sequence[Passage], fits: Callable[[Page], bool]) -> Page:
    """A copy of the page `blank`, filled with as many facts as fit from its offset on."""
    offset, name = blank.offset, blank.source
    if offset > len(facts):
        raise InputError(f"offset {offset} is past the end of {name}, which is {len(facts)}.")
    rest = facts[offset:]

    def page(count: int) -> Page:
        text = render(rest[:count])
        if not text and blank.matches is None:
            text = markup.notice("none of these facts holds any longer")
        return replace(blank, text=text, next_offset=offset + count if count < len(rest) else None)

    count = most_that_fit(len(rest), lambda count: fits(page(count)))
    if rest and not count:
        advice = "" if blank.matches is None else "; name fewer columns"
        raise BudgetError(f"The budget is too small for the next fact of {name}{advice}.")
    return page(count)


def most_that_fit(total: int, fits: Callable[[int], bool]) -> int:
    """The largest count that `fits`, by exponential search to avoid rendering a long list whole."""
    limit = 1
    while limit < total and fits(limit):
        limit *= 2
    if limit >= total and fits(total):
        return total
    return bisect_left(range(1, min(limit, total)), True, key=lambda count: not fits(count))
