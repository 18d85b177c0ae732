"""Output: how it ended and what went wrong, then its odd lines, outlines, head and tail."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import chain, islice

from semmem.context.digests import outlines
from semmem.context.digests.output import LINE_WIDTH, Cut, Output
from semmem.context.digests.plan import Choice, Picks, Plan, in_turns
from semmem.context.digests.trouble.entries import Level, Log, brief, entry, period
from semmem.context.digests.trouble.features import Scored
from semmem.context.digests.trouble.odd_lines import odd_lines
from semmem.context.digests.trouble.ranking import Candidate, ranked
from semmem.context.digests.trouble.scorer import LineScorer, shipped
from semmem.context.digests.trouble.wording import TROUBLE
from semmem.present import Notice, Say, joined

# Probabilities: that a run failed, and that a line is needed.
_DOUBTFUL = 0.1
_SURE, _LIKELY = 0.3, 0.1
_LEAST = 0.03
# A line that is worth this comes before an outline.
_STRIKING = 0.28
_MOST_CANDIDATES = 200
# What a kind of trouble is worth in output that is all log.
_WORTH = {Level.FATAL: 1.0, Level.ERROR: 0.9, Level.WARNING: 0.8, Level.WORRYING: 0.4}
_MESSAGE_WIDTH = 44
_NARROW = 80
_ENDS = 8


def plan(output: Output, scorer: LineScorer | None = None, *, failed: bool = False) -> Plan:
    """`failed` says that the run is known to have failed, as by its exit status."""
    scored, log = Scored.of(output), Log.of(output)
    verdict = (scorer or shipped()).judge(scored)
    failed = failed or log.has_errors or verdict.failed >= 0.5
    # Where it is in doubt, the likely causes are still shown, but no failure is claimed.
    trust = 1 if failed else min(verdict.failed / _DOUBTFUL, 1)
    chances = {at: trust * chance for at, chance in verdict.causes.items()}
    candidates = [*_kinds(output, log), *_causes(output, log, chances), *_matches(output)]
    if log.is_most or not failed:
        candidates += _odd(output, log)
    # The surer the best line is, the less need there is for guesses beside it.
    least = max(_LEAST * max(chances.values(), default=0) ** 2, _LEAST / 10)
    order = [*ranked(output, candidates, least if failed or log.is_most else _LIKELY)]
    likely = [output.choice(*each.cuts) for each in order if each.worth >= _LIKELY]
    unlikely = [output.choice(*each.cuts) for each in order if each.worth < _LIKELY]
    ending = [*output.lines(_ending(output, scored.totals, failed and not log.is_most))]
    wider = _wider(output, log, order)
    shapes = outlines.plans(output)
    outline = in_turns(*(each.rest for each in shapes))
    complaints = [choice for each in shapes for choice in each.urgent]
    # Of a run that gives its totals, or of a log, the lines near the ends say little more.
    near_ends = islice(output.head_and_tail(), _ENDS if ending or log.is_most else None)
    last = len(output.texts) - 1
    ends = output.lines(at for at in near_ends if at == last or at not in log.troubled)

    if failed:
        urgent = [*_narrow(output, order[:1]), *in_turns(likely, ending), *complaints]
        tables = (choice for choice in outline if choice.view is not output)
        rest = chain(tables, wider, islice(ends, 2 if log.is_most else 0), unlikely)
    elif shapes:
        striking = (output.choice(*each.cuts) for each in order[:2] if each.worth >= _STRIKING)
        urgent, rest = complaints, chain(striking, outline, likely)
    else:
        urgent = []
        first = chain(ending, likely[:1], islice(ends, 2), likely[1:20])
        rest = chain(first, in_turns(ends, likely[20:]), wider, unlikely, _long_ends(output))

    def tell(picks: Picks) -> Notice:
        if shapes and not failed:
            return joined(*(each.tell(picks) for each in shapes))
        outlined = any(view is not output for view in picks)
        return joined(_tell(output, log, picks), *(s.tell(picks) for s in shapes if outlined))

    advice = shapes[0].advice if shapes and not failed else Say.SEARCH_OR_READ()
    return Plan(urgent, rest, tell, failed or bool(complaints), advice)


def _kinds(output: Output, log: Log) -> Iterator[Candidate]:
    """The first of each kind of logged trouble."""
    for rank, kind in enumerate(log.kinds[:_MOST_CANDIDATES]):
        message, *label = brief(output, kind.first, _MESSAGE_WIDTH if log.is_most else LINE_WIDTH)
        cuts = message._replace(kind=kind.members), *label
        yield Candidate(cuts, log.share**2 * _WORTH[kind.level] / (1 + rank / 20), is_new=True)


def _causes(output: Output, log: Log, chances: dict[int, float]) -> Iterator[Candidate]:
    """The lines that may explain a failure. In a log, their levels already speak for entries."""
    for at in nlargest(_MOST_CANDIDATES, chances, key=chances.__getitem__):
        if log.is_most and entry(output.texts[at]):
            yield Candidate(brief(output, at, LINE_WIDTH), chances[at] * (1 - log.share))
            continue
        word = TROUBLE.search(output.texts[at][:10_000].lower())
        first, *others = output.around(at, word.start() if word else 0)
        alike = output.alike[output.skeletons[at]]
        if word and chances[at] >= _SURE and len(alike) > 2:
            first = first._replace(kind=frozenset(alike))
        yield Candidate((first, *others), chances[at])


def _matches(output: Output) -> Iterator[Candidate]:
    for rank, (at, offset) in enumerate(output.matches.items()):
        yield Candidate(output.around(at, offset), 0.6 / (1 + rank))


def _odd(output: Output, log: Log) -> Iterator[Candidate]:
    """The more of them there are, the less odd each is."""
    odd = {at: ratio for at, ratio in odd_lines(output).items() if at not in log.troubled}
    for at in nlargest(_MOST_CANDIDATES, odd, key=odd.__getitem__):
        cuts = brief(output, at, LINE_WIDTH) if log.is_most else (output.cut(at),)
        yield Candidate(cuts, min(0.3, 4 / len(odd)) * odd[at] / (odd[at] + 4))


def _ending(output: Output, totals: dict[int, bool], failed: bool) -> list[int]:
    """The last totals, those that tell of failure first."""
    last = len(output.texts) - 1
    if not failed:
        return [at for at in totals if at > last - _ENDS][::-1][:3]
    bad = [at for at, is_bad in totals.items() if is_bad][::-1][:3]
    beside = [at + step for at in bad for step in (-1, 1) if at + step in totals]
    ending = [*dict.fromkeys([*bad, *beside])][:4]
    return ending if any(at > last - _ENDS for at in ending) else [*ending, last]


def _wider(output: Output, log: Log, order: Sequence[Candidate]) -> Iterator[Choice]:
    """More of the best lines that were cut, and in a log their times, for when there is room."""
    best = [each.cuts[0].at for each in order[:20] if each.worth >= _SURE]
    if log.is_most:
        for width in (2 * _MESSAGE_WIDTH, LINE_WIDTH):
            yield from (output.choice(*brief(output, at, width)) for at in best)
    for at in best:
        yield output.choice(output.cut(at, 0 if log.is_most else None, 3 * LINE_WIDTH))


def _narrow(output: Output, best: Sequence[Candidate]) -> Iterator[Choice]:
    """Less of these lines, for a budget that has no room for more."""
    for each in best:
        yield output.choice(*(c._replace(end=min(c.end, c.start + _NARROW)) for c in each.cuts))


def _long_ends(output: Output) -> Iterator[Choice]:
    """Ever more of both ends of the first and last lines, which may be all that there is."""
    positions = [*islice(output.head_and_tail(), _ENDS)]
    for width in range(_NARROW, 200 * _NARROW, _NARROW):
        for at in positions:
            if (length := len(output.texts[at])) > max(width, LINE_WIDTH):
                yield output.choice(output.cut(at, width=width))
                yield output.choice(Cut(at, length - width, length))


def _tell(output: Output, log: Log, picks: Picks) -> Notice:
    if not log.is_most:
        return output.tell(picks)
    told, times = output.tell(picks), period(output)
    if log.kinds:
        shown = {cut.at for pick in picks.get(output, ()) for cut in pick}
        count = sum(not kind.members.isdisjoint(shown) for kind in log.kinds)
        told = Say.SHOWN(count, len(log.kinds), "kinds of trouble") + Say.IN_LINES(
            len(output.texts)
        )
    return joined(told, Say.BETWEEN(*times) if times else None)
