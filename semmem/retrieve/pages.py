"""A page of stored text, of a topic or of picked rows, as a model is shown it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

from semmem.errors import BudgetError, InputError
from semmem.models.tokens import Tokenizer
from semmem.present import (
    Excerpt,
    Lines,
    Notice,
    Part,
    Run,
    Say,
    Source,
    fit,
    joined,
    render,
    unremarked,
)
from semmem.records import Page

_Item = TypeVar("_Item")


def render_page(page: Page) -> str:
    """A page with its source's label, and a notice of what follows it."""
    # A page of facts or of picked rows has no label, since its text already cites each source.
    text = render(_parts(page)) if page.label else page.text
    return "\n".join(filter(None, (text, render(_notices(page)))))


def page_of(
    blank: Page,
    items: Sequence[_Item],
    show: Callable[[Sequence[_Item]], Iterable[Part]],
    budget: int | None,
    count: Tokenizer,
    *,
    is_shown: bool,
) -> Page:
    """A copy of the page `blank`, filled with as many facts or rows as fit from its offset on.

    Args:
        is_shown: Whether the budget must also hold the notice that `render_page` adds.
    """
    offset, name = blank.offset, blank.source
    if offset > len(items):
        raise InputError(f"offset {offset} is past the end of {name}, which is {len(items)}.")
    shown = rest = items[offset:]

    def after(taken: Sequence[_Item]) -> Page:
        return replace(blank, next_offset=offset + len(taken) if len(taken) < len(rest) else None)

    def mark(taken: Sequence[_Item]) -> list[Notice]:
        return _notices(after(taken)) if is_shown else []

    if budget is not None:
        shown = fit(rest, show, budget, count, mark=mark).chosen
    if rest and not shown:
        advice = "; raise it" if blank.matches is None else "; name fewer columns"
        raise BudgetError(f"The budget is too small for the next fact of {name}{advice}.")
    is_empty_topic = not shown and blank.matches is None
    return replace(after(shown), text=render([Say.NONE_HOLDS()] if is_empty_topic else show(shown)))


def _parts(page: Page) -> Iterator[Part]:
    source = Source.of(page.label, page.source, page.title)
    if not page.verbatim and not page.text.strip():
        yield source
    places = {0: ""} | {start: f"p. {number}" for start, number in page.pages}
    for start, end in pairwise([*places, len(page.text)]):
        text, place = page.text[start:end], places[start]
        if page.pages:
            text = text.lstrip(" ").lstrip("\n")
        if page.verbatim:
            yield Lines(source=source, place=place, runs=(Run(text.removesuffix("\n"), page.line),))
        else:
            for line in filter(str.strip, unremarked(text).splitlines()):
                yield Excerpt(source=source, place=place, origin=page.origin, text=line)


def _notices(page: Page) -> list[Notice]:
    matches = None if page.matches is None else Say.ROWS_MATCH(page.matches)
    more = None if page.next_offset is None else Say.CONTINUES(page.next_offset)
    return [joined(matches, more)] if matches or more else []
