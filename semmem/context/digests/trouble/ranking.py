"""Putting lines in the order of what each adds, for its cost, to those before it."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from semmem.context.digests.output import Cut, Output
from semmem.context.digests.trouble.wording import VERDICT
from semmem.text.templates import steady

# About one token each.
_PIECE = re.compile(r"[A-Za-z]{1,8}|\d{1,3}|[!-/:-@\[-`{-~]{1,3}|\S")
_WORD = re.compile(r"[^\W_]{2,}|\d")
_GAP_TOKENS = 6
# `python -m training --validate` shows what a change to these does.
_COST_POWER = 0.6
_LOSS_FOR_EACH_ALIKE = 0.3
_WORTH_OF_A_REPEAT, _WORTH_AS_A_REASON = 0.15, 0.6
# A few failures with their reasons and places say more than a scrap of each.
_GAIN_BY_CONTEXT, _REACH = 1.5, 3
_GAIN_OF_A_VERDICT, _GAIN_BY_SAVING = 0.5, 2.0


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
    verdicts = {at for at in waiting if VERDICT.search(output.body(at))}
    waiting |= _said_once({at: texts[at] for at in sorted(verdicts)}, waiting)
    gains = {at: _gain_of_a_verdict(words[at], words, waiting) for at in verdicts}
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
        is_a_reason = at in verdicts and at - 1 in taken
        return left * (_WORTH_AS_A_REASON if is_a_reason else _WORTH_OF_A_REPEAT)

    def entry(at: int) -> tuple[float, int]:
        gap = 0 if at - 1 in taken or at + 1 in taken else _GAP_TOKENS
        gain = worth(at) * gains.get(at, 1)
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


def _said_once(verdicts: dict[int, str], waiting: dict[int, Candidate]) -> dict[int, Candidate]:
    """Of a failure that is announced, and told again with its reason, the second is needed."""
    names = {at: set(re.findall(r"\w+", steady(text))) for at, text in verdicts.items()}
    worths = {at: waiting[at].worth for at in verdicts}
    for at, own in names.items():
        fuller = [other for other in names if own < names[other]]
        if len(own) > 2 and len(fuller) == 1 and not waiting[at].is_new:
            worths[fuller[0]] = max(worths[fuller[0]], waiting[at].worth)
            worths[at] *= _WORTH_OF_A_REPEAT
    return {at: replace(waiting[at], worth=worth) for at, worth in worths.items()}


def _gain_of_a_verdict(
    own: frozenset[str], words: dict[int, frozenset[str]], waiting: dict[int, Candidate]
) -> float:
    """One that says all that another line does, as a failure's summary may, goes before it."""
    said = (waiting[at].worth for at, fewer in words.items() if len(fewer) > 2 and fewer < own)
    return 1 + _GAIN_OF_A_VERDICT + _GAIN_BY_SAVING * max(said, default=0)


def _near(at: int) -> range:
    return range(at - _REACH, at + _REACH + 1)
