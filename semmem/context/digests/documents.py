"""Documents and search results: what matches the query, or else the opening and the headings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from semmem.context.digests import records
from semmem.context.digests.facts import Facts
from semmem.context.digests.plan import Choice, Picks, Plan, Result, in_turns
from semmem.present import Excerpt, Notice, Say, Sentence, Source, joined
from semmem.retrieve.passages import Passage

_OPENS_WITH_FAILURE = re.compile(
    r"\W{0,3}(?:\w*(?:Error|Exception):|(?i:error|fatal|failed|failure|access denied)\b(?! [a-z]+ )"
    r"|(?i:failed|unable) to |(?:HTTP\S* )?[45]\d\d [A-Z])"
)
_ERROR_FIELD = re.compile(r"(?:^|[ .])(?:errors?|stderr|exception|error.?message)$", re.IGNORECASE)
_OPENING_FACTS = 2
_MATCHES_BEFORE_LABELS = 2
_SHORT_FORM = 160


def is_document(result: Result) -> bool:
    """Whether it has several sources, or is so much prose that its tables and code are parts."""
    if len(result.sources) > 1:
        return True
    rows = [passage.row for passage in result.passages]
    prose = sum(len(row.text) for row in rows if row.type == "prose")
    is_json = any(row.type == "record" for row in rows)
    return not is_json and 3 * prose >= sum(len(row.text) for row in rows)


def plan(result: Result, passages: Sequence[Passage]) -> Plan:
    facts, is_single = Facts(passages, result.asked), len(result.sources) == 1
    by_source: dict[int, list[int]] = {}
    for at, passage in enumerate(passages):
        by_source.setdefault(passage.capture.id, []).append(at)
    failures = [at for at in range(len(passages)) if is_single and _reports_failure(passages, at)]
    urgent, failed = [*_short_then_whole(facts, failures[:3])], bool(failures)
    last = result.sources[-1]
    # Search results end with their JSON envelope, which may hold an error, a count or a cursor.
    if not is_single and not last.document.title and any(p.row.cells() for p in last.passages):
        envelope = records.plan(result, last)
        urgent, failed = [*envelope.urgent], envelope.failed
    matches, labels = map(facts.whole, facts.matching), _Labels()
    rest = chain(
        islice(matches, _MATCHES_BEFORE_LABELS),
        (Choice(labels, each.source) for each in result.sources),
        matches,
        in_turns(*(_short_then_whole(facts, each[:_OPENING_FACTS]) for each in by_source.values())),
        _Headings.of(last.source, passages).choices() if is_single else (),
        map(facts.whole, range(len(passages))),
    )

    def tell(picks: Picks) -> Notice:
        shown = Say.SHOWN(facts.count(picks), len(passages), "facts")
        if len(passages) == 1 and picks.get(facts):
            shown = Say.PART_SHOWN()
        return joined(shown, None if is_single else Say.FROM_SOURCES(len(result.sources)))

    return Plan(urgent, rest, tell, failed)


def _reports_failure(passages: Sequence[Passage], at: int) -> bool:
    row = passages[at].row
    opens_with_it = at == 0 and _OPENS_WITH_FAILURE.match(row.text)
    return bool(opens_with_it or _ERROR_FIELD.fullmatch(row.heading or ""))


def _short_then_whole(facts: Facts, positions: Sequence[int]) -> Iterator[Choice]:
    for at in positions:
        yield facts.start(at, _SHORT_FORM)
        yield Choice(facts, {at: facts.passages[at]})


class _Labels:
    """A view of sources by their labels alone."""

    rank = 0

    def show(self, picks: Sequence[Source]) -> Sequence[Source]:
        return picks


@dataclass(eq=False)
class _Headings:
    """A view of a document's headings, each with its depth."""

    source: Source
    depths: dict[str, int]
    rank: int = 2

    @classmethod
    def of(cls, source: Source, passages: Sequence[Passage]) -> "_Headings":
        paths = dict.fromkeys(each.row.heading for each in passages if each.row.heading)
        return cls(source, {part: n for path in paths for n, part in enumerate(path.split(" > "))})

    def choices(self) -> Iterator[Choice]:
        return (Choice(self, each) for each in sorted(self.depths, key=self.depths.__getitem__))

    def show(self, picks: Sequence[str]) -> Iterator[Excerpt]:
        picked = set(picks)
        text = Excerpt.text_of(
            Sentence(each, after_gap=True) for each in self.depths if each in picked
        )
        yield Excerpt(source=self.source, place="Headings", text=text)
