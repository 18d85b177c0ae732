"""Documents and search results: what matches the query, or else a synopsis and headings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from semmem.context.digests import records
from semmem.context.digests.facts import Facts
from semmem.context.digests.plan import Choice, Picks, Plan, Result, in_turns
from semmem.present import Excerpt, Notice, Say, Sentence, Source, joined
from semmem.retrieve.passages import Passage
from semmem.text.synopsis import is_mostly_prose, synopsis
from semmem.text.whole_questions import asked_of_the_whole

_OPENS_WITH_FAILURE = re.compile(
    r"\W{0,3}(?:\w*(?:Error|Exception):|(?i:error|fatal|failed|failure|access denied)\b(?! [a-z]+ )"
    r"|(?i:failed|unable) to |(?:HTTP\S* )?[45]\d\d [A-Z])"
)
_ERROR_FIELD = re.compile(r"(?:^|[ .])(?:errors?|stderr|exception|error.?message)$", re.IGNORECASE)
_OPENING_FACTS = 2
_MATCHES_BEFORE_LABELS = 2
_SHORT_FORM = 160


def is_document(result: Result) -> bool:
    return len(result.sources) > 1 or is_mostly_prose(result.rows)


def plan(result: Result, passages: Sequence[Passage]) -> Plan:
    facts, is_single = Facts(passages, result.asked), len(result.sources) == 1
    by_source: dict[int, list[int]] = {}
    for at, passage in enumerate(passages):
        by_source.setdefault(passage.capture.id, []).append(at)
    failures = [at for at in range(len(passages)) if is_single and _reports_failure(passages, at)]
    urgent, failed = [*_short_then_whole(facts, failures[:3])], bool(failures)
    last = result.sources[-1]
    # Search results end with their JSON envelope, which may hold an error, a count or a cursor.
    if not is_single and not last.document.title and any(row.cells() for row in last.rows):
        envelope = records.plan(result, last)
        urgent, failed = [*envelope.urgent], envelope.failed
    asked = asked_of_the_whole(result.query or "")
    is_about_all = asked and not asked.own
    matches, labels = map(facts.whole, () if is_about_all else facts.matching), _Labels()
    telling = [_telling(passages, each) for each in by_source.values()]
    headings = _Headings.of(last.source, passages).choices() if is_single else ()
    rest = chain(
        islice(matches, _MATCHES_BEFORE_LABELS),
        (Choice(labels, each.source) for each in result.sources),
        matches,
        in_turns(*(_short_then_whole(facts, each[:_OPENING_FACTS]) for each in telling)),
        in_turns(headings, *(map(facts.whole, each[_OPENING_FACTS:]) for each in telling)),
        map(facts.whole, range(len(passages))),
    )

    def tell(picks: Picks) -> Notice:
        shown = Say.SHOWN(facts.count(picks), len(passages), "facts")
        if len(passages) == 1 and picks.get(facts):
            shown = Say.PART_SHOWN()
        return joined(shown, None if is_single else Say.FROM_SOURCES(len(result.sources)))

    return Plan(urgent, rest, tell, failed)


def _telling(passages: Sequence[Passage], positions: list[int]) -> list[int]:
    """The synopsis of one source, or its first facts if it is too brief to have one."""
    found = synopsis([passages[at].row for at in positions])
    if positions and passages[positions[0]].row.type == "row":
        found.insert(0, 0)  # a synopsis is prose, but a table that opens a document is its subject
    return (
        [positions[at] for at in found]
        if len(found) > _OPENING_FACTS
        else positions[:_OPENING_FACTS]
    )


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
