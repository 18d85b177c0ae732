"""Putting lines in the order of what each adds, for its cost, to those before it."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from semmem.context.digests.output import Cut, Output
from semmem.context.digests.trouble.wording import VERDICT

# About one token each.
_PIECE = re.compile(r"[A-Za-z]{1,8}|\d{1,3}|[!-/:-@\[-`{-~]{1,3}|\S")
_WORD = re.compile(r"[^\W_]{2,}|\d")
_GAP_TOKENS = 6
# These were chosen by cross-validation over the training projects.
_COST_POWER = 0.6
_LOSS_FOR_EACH_ALIKE = 0.5
_WORTH_OF_A_REPEAT, _WORTH_AS_A_REASON = 0.15, 0.6
# A few failures with their reasons and places say more than a scrap of each.
_GAIN_BY_CONTEXT, _REACH = 2.0, 3
_GAIN_OF_A_VERDICT = 0.7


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
    verdicts = {at for at in waiting if VERDICT.search(output.body(at))}
    taken: set[int] = set()
    repeats: set[int] = set()
    alike: Counter[bytes] = Counter()

    def worth(at: int) -> float:
        left = waiting[at].worth
        if waiting[at].is_new:
            return left
        if at not in verdicts:
            left /= 1 + _LOSS_FOR_EACH_ALIKE * alike[output.skeletons[at]]
        if at not in repeats:
            return left
        # The same reason under another name says that this one failed for it too.
        return left * (
            _WORTH_AS_A_REASON if at - 1 in taken and at in verdicts else _WORTH_OF_A_REPEAT
        )

    def entry(at: int) -> tuple[float, int]:
        gap = 0 if at - 1 in taken or at + 1 in taken else _GAP_TOKENS
        gain = worth(at) * (1 + saved[at] + (_GAIN_OF_A_VERDICT if at in verdicts else 0))
        if not waiting[at].is_new and not taken.isdisjoint(_near(at)):
            gain *= _GAIN_BY_CONTEXT
        return -gain / (costs[at] + gap) ** _COST_POWER, at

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
        for neighbour in waiting.keys() & _near(at):
            heapq.heappush(heap, entry(neighbour))


def _near(at: int) -> range:
    return range(at - _REACH, at + _REACH + 1)
