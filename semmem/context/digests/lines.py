"""Output: how it ended and what went wrong, then its odd lines, outlines, head and tail."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from semmem.context.digests import outlines
from semmem.context.digests.output import LINE_WIDTH, Cut, Output
from semmem.context.digests.plan import Choice, Picks, Plan, Summary, in_turns
from semmem.context.digests.trouble.entries import Log, brief, example
from semmem.context.digests.trouble.findings import (
    BEST_MATCHES,
    LIKELY,
    MESSAGE_WIDTH,
    SURE,
    Findings,
)
from semmem.context.digests.trouble.ranking import Candidate
from semmem.context.digests.trouble.scorer import LineScorer, shipped
from semmem.present import Notice, Say, joined

# Numbers of lines: that are near an end, that differ only in numbers, and that are widened.
_FEW, _MOST_ALIKE, _MOST_WIDENED = 8, 10, 20
_NARROW = 80


def plan(output: Output, scorer: LineScorer | None = None, *, failed: bool = False) -> Plan:
    """`failed` says that the run is known to have failed, as by its exit status."""
    shapes = outlines.plans(output)
    found = Findings.of(output, scorer or shipped(), failed=failed, is_outlined=bool(shapes))
    if found.failed:
        return _of_failure(output, found, shapes)
    if shapes:
        return _of_shapes(output, found, shapes)
    return _of_other_output(output, found)


def _of_failure(output: Output, found: Findings, shapes: Sequence[Plan]) -> Plan:
    likely = _choices(output, (each for each in found.lines if each.worth >= LIKELY))
    unlikely = _choices(output, (each for each in found.lines if each.worth < LIKELY))
    urgent = chain(_narrow(output, found.lines[:1]), in_turns(likely, _bad_ending(output, found)))
    tables = (c for c in in_turns(*(each.rest for each in shapes)) if c.view is not output)
    rest = chain(tables, _wider(output, found), unlikely, _whole(output, found))

    def tell(picks: Picks) -> Notice:
        shown = shapes if any(isinstance(view, Summary) for view in picks) else ()
        return joined(_tell(output, found.log, picks), *(each.tell(picks) for each in shown))

    return Plan([*urgent], rest, tell, failed=True)


def _of_shapes(output: Output, found: Findings, shapes: Sequence[Plan]) -> Plan:
    rest = chain(
        _choices(output, (each for each in found.lines[:2] if each.worth >= SURE)),
        in_turns(*(each.rest for each in shapes)),
        _choices(output, found.lines),
    )
    return Plan(
        [choice for each in shapes for choice in each.urgent],
        rest,
        lambda picks: joined(*(each.tell(picks) for each in shapes)),
        any(each.failed for each in shapes),
        shapes[0].advice,
    )


def _of_other_output(output: Output, found: Findings) -> Plan:
    totals = [at for at in found.totals if at >= len(output.texts) - _FEW][::-1][:3]
    # Of a run that gives its totals, or of a log, the lines near the ends say little more.
    most = _FEW if totals or found.log.is_most else None
    every = range(len(output.texts))
    head, tail = (_inwards(output, found.log, positions) for positions in (every, every[::-1]))
    ends = islice(in_turns(head, tail), most)
    best = _choices(output, found.lines)
    matches = output.lines(output.matching[BEST_MATCHES:][:most])
    rest = chain(
        output.lines(totals),
        islice(best, 1),
        islice(ends, 2),
        islice(best, _MOST_WIDENED),
        _wider(output, found),
        in_turns(ends, best, matches),
        _whole(output, found),
        _long_ends(output),
    )
    return Plan((), rest, lambda picks: _tell(output, found.log, picks))


def _choices(output: Output, lines: Iterable[Candidate]) -> Iterator[Choice]:
    return (output.choice(*each.cuts) for each in lines)


def _bad_ending(output: Output, found: Findings) -> Iterator[Choice]:
    """The last totals that tell of failure and those beside them, or else the last line."""
    bad = [at for at, is_bad in found.totals.items() if is_bad][::-1][:3]
    beside = [at + step for at in bad for step in (-1, 1) if at + step in found.totals]
    ending, last = [*dict.fromkeys([*bad, *beside])][:4], len(output.texts) - 1
    yield from output.lines(ending)
    if all(at <= last - _FEW for at in ending):
        is_log = found.log.is_most
        yield output.choice(*brief(output, last, MESSAGE_WIDTH) if is_log else [output.cut(last)])


def _inwards(output: Output, log: Log, positions: range) -> Iterator[Choice]:
    """Lines from one end, until they only repeat each other or the trouble that is counted."""
    seen: Counter[bytes] = Counter()
    for at in positions:
        seen[output.skeletons[at]] += 1
        if seen[output.skeletons[at]] > _MOST_ALIKE or (at in log.troubled and seen.total() > 1):
            return
        yield from output.lines([at])


def _narrow(output: Output, lines: Sequence[Candidate]) -> Iterator[Choice]:
    """Less of these lines, for a budget that has no room for more."""
    for each in lines:
        yield output.choice(*(c._replace(end=min(c.end, c.start + _NARROW)) for c in each.cuts))


def _wider(output: Output, found: Findings) -> Iterator[Choice]:
    """More of a log's messages, the worst first."""
    for width in (2 * MESSAGE_WIDTH, LINE_WIDTH) if found.log.is_most else ():
        for kind in found.log.kinds[:_MOST_WIDENED]:
            yield output.choice(*example(output, kind, width))


def _whole(output: Output, found: Findings) -> Iterator[Choice]:
    """The rest of the best lines, and in a log their times."""
    start = 0 if found.log.is_most else None
    for each in found.lines[:_MOST_WIDENED]:
        if each.worth >= SURE:
            yield output.choice(output.cut(each.cuts[0].at, start, 3 * LINE_WIDTH))


def _long_ends(output: Output) -> Iterator[Choice]:
    """Ever more of both ends of the first and last lines, which may be all that there is."""
    positions = sorted({0, len(output.texts) - 1})
    for width in range(_NARROW, 200 * _NARROW, _NARROW):
        for at in positions:
            if (length := len(output.texts[at])) > max(width, LINE_WIDTH):
                yield output.choice(output.cut(at, width=width))
                yield output.choice(Cut(at, length - width, length))


def _tell(output: Output, log: Log, picks: Picks) -> Notice:
    if not log.is_most:
        return output.tell(picks)
    told = output.tell(picks)
    if log.kinds:
        shown = {cut.at for pick in picks.get(output, ()) for cut in pick}
        count = sum(not kind.members.isdisjoint(shown) for kind in log.kinds)
        told = Say.SHOWN(count, len(log.kinds), "kinds of trouble")
        told += Say.IN_LINES(len(output.texts))
    return joined(told, Say.BETWEEN(*log.period) if log.period else None)
