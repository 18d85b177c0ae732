"""Choosing what to show within a budget. Every budget for parts is met here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from semmem.present.notices import Notice, Say
from semmem.present.parts import Part
from semmem.present.render import render

_Choice = TypeVar("_Choice")
_FIRST_BATCH = 16
# So few choices may take less room than the notice that they are left out.
_FEW = 3


@dataclass(frozen=True)
class Fitted(Generic[_Choice]):
    """`text` is empty if the budget has no room even for the notices."""

    text: str
    tokens: int
    chosen: list[_Choice]


def fit(
    choices: Sequence[_Choice],
    show: Callable[[Sequence[_Choice]], Iterable[Part]],
    budget: int,
    count: Callable[[str], int],
    *,
    mark: Callable[[Sequence[_Choice]], Iterable[Notice]] | None = None,
    patience: int = 0,
    least: Callable[[_Choice], int] = lambda _: 0,
) -> Fitted[_Choice]:
    """Take `choices` in order, as far as their rendered text fits `budget`.

    Args:
        show: The parts that show some chosen ones.
        mark: The notices that say what those leave out. Default: how many choices.
        patience: How many choices in a row may be passed over for later, smaller ones.
        least: The fewest tokens that a choice adds, which saves rendering hopeless ones.
    """

    def left_out(chosen: Sequence[_Choice]) -> list[Notice]:
        return [Say.LEFT_OUT(len(choices) - len(chosen))] if len(chosen) < len(choices) else []

    def attempt(chosen: list[_Choice]) -> Fitted[_Choice]:
        text = render([*show(chosen), *(mark or left_out)(chosen)])
        return Fitted(text, count(text), chosen)

    best = attempt([])
    # Choices are tried in batches, so that a large budget does not take quadratic time.
    at, most, misses = 0, _FIRST_BATCH, 0
    while at < len(choices) and misses <= patience and best.tokens < budget:
        batch = _batch(choices[at : at + most], budget - best.tokens, least)
        tried = attempt([*best.chosen, *batch]) if batch else None
        if tried and tried.tokens <= budget:
            best, at, most, misses = tried, at + len(batch), 2 * len(batch), 0
        elif len(batch) > 1:
            most = len(batch) // 2
        else:
            at, most, misses = at + 1, 1, misses + 1
    if 0 < len(choices) - len(best.chosen) <= _FEW:
        everything = attempt([*choices])
        best = everything if everything.tokens <= budget else best
    return best if best.tokens <= budget else Fitted("", 0, [])


def _batch(waiting: Sequence[_Choice], room: int, least: Callable[[_Choice], int]) -> list[_Choice]:
    """The first of `waiting` if it may fit, and as many more as leave room for their labels."""
    batch: list[_Choice] = []
    size = 0
    for choice in waiting:
        size += least(choice)
        if size > (room * 2 // 3 if batch else room):
            break
        batch.append(choice)
    return batch
