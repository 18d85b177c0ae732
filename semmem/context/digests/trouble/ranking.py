"""Putting lines in the order of what each adds, for its cost, to those before it."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from semmem.context.digests.output import Cut, Output

# About one token each.
_PIECE = re.compile(r"[A-Za-z]{1,8}|\d{1,3}|[!-/:-@\[-`{-~]{1,3}|\S")
_WORD = re.compile(r"[^\W_]{2,}|\d")
_GAP_TOKENS = 6
# These were chosen by cross-validation over the training projects.
_COST_POWER = 0.6
_LOSS_FOR_EACH_ALIKE = 0.2
_WORTH_OF_A_REPEAT = 0.15
_GAIN_BY_SAVING = 1.0


@dataclass(frozen=True)
class Candidate:
    """A line as it would be shown, and how likely it is to be needed."""

    cuts: tuple[Cut, ...]
    worth: float
    # Whether it says something new even if another line has all of its words.
    is_new: bool = False


def ranked(output: Output, candidates: Iterable[Candidate], least: float) -> Iterator[Candidate]:
    """Each line once, with what it is still worth after those before it, down to `least`."""
    waiting = {each.cuts[0].at: each for each in sorted(candidates, key=lambda each: each.worth)}
    texts = {
        at: " ".join(output.texts[at][cut.start : cut.end] for cut in each.cuts)
        for at, each in waiting.items()
    }
    words = {at: frozenset(_WORD.findall(text.lower())) for at, text in texts.items()}
    costs = {at: len(_PIECE.findall(text)) + 1 for at, text in texts.items()}
    # A line that says all that another does, as a summary of a failure may, saves showing that.
    saved = {
        at: max(
            (waiting[o].worth for o, less in words.items() if less < own and len(less) > 2),
            default=0,
        )
        for at, own in words.items()
    }
    taken: set[int] = set()
    repeats: set[int] = set()
    alike: Counter[bytes] = Counter()

    def worth(at: int) -> float:
        left = waiting[at].worth / (1 + _LOSS_FOR_EACH_ALIKE * alike[output.skeletons[at]])
        return left * _WORTH_OF_A_REPEAT if at in repeats and not waiting[at].is_new else left

    def entry(at: int) -> tuple[float, int]:
        gap = 0 if at - 1 in taken or at + 1 in taken else _GAP_TOKENS
        return -worth(at) * (1 + _GAIN_BY_SAVING * saved[at]) / (costs[at] + gap) ** _COST_POWER, at

    heap = sorted(map(entry, waiting))
    while heap:
        _, at = queued = heapq.heappop(heap)
        if at in taken or worth(at) < least:
            continue
        if entry(at) > queued:
            heapq.heappush(heap, entry(at))
            continue
        yield Candidate(waiting[at].cuts, worth(at))
        taken.add(at)
        alike[output.skeletons[at]] += 1
        repeats.update(other for other, own in words.items() if own <= words[at])
        for neighbour in {at - 1, at + 1} & waiting.keys():
            heapq.heappush(heap, entry(neighbour))
