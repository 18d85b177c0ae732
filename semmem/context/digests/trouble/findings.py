"""All that is found in an output, weighed on one scale, so that no finding hides another."""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest
from typing import Self

from semmem.context.digests.output import LINE_WIDTH, Output
from semmem.context.digests.trouble.entries import Level, Log, brief, entry, example
from semmem.context.digests.trouble.features import Scored
from semmem.context.digests.trouble.odd_lines import odd_lines
from semmem.context.digests.trouble.ranking import Candidate, ranked
from semmem.context.digests.trouble.scorer import LineScorer
from semmem.context.digests.trouble.wording import TROUBLE, VERDICT

# A line's worth is about the probability that it is needed.
SURE, LIKELY = 0.28, 0.1
_LEAST = 0.03
_WORTH_OF_A_KIND = {Level.FATAL: 1.0, Level.ERROR: 0.9, Level.WARNING: 0.8, Level.WORRYING: 0.4}
_WORTH_OF_A_MATCH = 0.6
_WORTH_OF_AN_ODD_LINE = 0.3
# With this probability that the run failed, its causes are shown, though no failure is claimed.
_DOUBTFUL = 0.1
_MOST_CANDIDATES = 200
BEST_MATCHES = 6
# A log may have many kinds of trouble, so at first each gets only so many characters.
MESSAGE_WIDTH = 44


@dataclass(frozen=True)
class Findings:
    failed: bool
    log: Log
    # The lines that give totals or a status, and whether each tells of failure.
    totals: dict[int, bool]
    # The lines that are worth showing, the most needed first.
    lines: list[Candidate]

    @classmethod
    def of(cls, output: Output, scorer: LineScorer, *, failed: bool, is_outlined: bool) -> Self:
        scored, log = Scored.of(output), Log.of(output)
        verdict = scorer.judge(scored)
        failed = failed or log.has_errors or verdict.failed >= _proof_needed(scored, is_outlined)
        trust = 1 if failed else min(verdict.failed / _DOUBTFUL, 1)
        chances = {at: trust * chance for at, chance in verdict.causes.items()}
        candidates = [*_kinds(output, log), *_causes(output, log, chances), *_matches(output)]
        if log.is_most or not failed:
            candidates += _odd(output, log)
        # The surer the best line is, the less need there is for guesses beside it.
        least = _LEAST * max(max(chances.values(), default=0) ** 2, 0.1)
        lines = ranked(output, candidates, least if failed or log.is_most else LIKELY)
        # A log's entry may count failures, but it does not end a run.
        totals = {at: bad for at, bad in scored.totals.items() if at not in log.troubled}
        return cls(failed, log, totals, [*lines])


def _proof_needed(scored: Scored, is_outlined: bool) -> float:
    """The probability from which a failure is claimed."""
    if is_outlined:  # diffs, commits and matches speak of errors all the time
        return 1 - _DOUBTFUL
    return _DOUBTFUL if scored.has_verdict and not scored.totals else 0.5


def _kinds(output: Output, log: Log) -> Iterator[Candidate]:
    """The first of each kind of logged trouble."""
    for rank, kind in enumerate(log.kinds[:_MOST_CANDIDATES]):
        cuts = example(output, kind, MESSAGE_WIDTH if log.is_most else LINE_WIDTH)
        worth = log.share**2 * _WORTH_OF_A_KIND[kind.level] / (1 + rank / 20)
        yield Candidate(cuts, worth, is_new=True)


def _causes(output: Output, log: Log, chances: dict[int, float]) -> Iterator[Candidate]:
    """The lines that may explain a failure. In a log, their levels already speak for entries."""
    for at in nlargest(_MOST_CANDIDATES, chances, key=chances.__getitem__):
        if log.is_most and entry(output.texts[at]):
            yield Candidate(brief(output, at, LINE_WIDTH), chances[at] * (1 - log.share))
            continue
        word = TROUBLE.search(output.texts[at][:10_000].lower())
        first, *others = output.around(at, word.start() if word else 0)
        if _is_counted(output, at, chances):
            first = first._replace(kind=frozenset(output.alike[output.skeletons[at]]))
        yield Candidate((first, *others), chances[at])


def _is_counted(output: Output, at: int, chances: dict[int, float]) -> bool:
    """Whether a line tells of a trouble that recurs, unlike a line of source or a stack frame."""
    alike, body = output.alike[output.skeletons[at]], output.body(at)
    if len(alike) <= 2 or max(chances.get(each, 0) for each in (at, alike[0], alike[-1])) < SURE:
        return False
    return bool(VERDICT.search(body) or {"error", "error:"}.intersection(body.split()))


def _matches(output: Output) -> Iterator[Candidate]:
    for rank, at in enumerate(output.matching[:BEST_MATCHES]):
        yield Candidate(
            output.around(at, output.matches[at]), _WORTH_OF_A_MATCH / (1 + rank), is_new=True
        )


def _odd(output: Output, log: Log) -> Iterator[Candidate]:
    """The more of them there are, or the more kinds of trouble, the less each is worth."""
    odd = {at: ratio for at, ratio in odd_lines(output).items() if at not in log.troubled}
    worth = _WORTH_OF_AN_ODD_LINE / max(1, (len(odd) + 2 * len(log.kinds)) / 12)
    for at in nlargest(_MOST_CANDIDATES, odd, key=odd.__getitem__):
        cuts = brief(output, at, LINE_WIDTH) if log.is_most else (output.cut(at),)
        yield Candidate(cuts, worth * odd[at] / (odd[at] + 4))
