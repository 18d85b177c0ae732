"""What a report shows, and in what order, for each of its forms."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

from semmem.present import CITATION, ELLIPSIS, cited_in, labels_in, numbered
from semmem.research import markdown_tables
from semmem.research.citations import Claim, Flag
from semmem.research.excerpts import Excerpt
from semmem.research.sections import Section

NOT_FOUND = "No evidence on this was found."
# The most characters between two facts with no other between them: a blank line, or "; ".
_BETWEEN_NEIGHBOURS = 2


# Excerpts of one type that stand together in their source.
Passage = list[Excerpt]


@dataclass(frozen=True)
class Layout:
    question: str
    sections: Sequence[Section]
    remarks: dict[str, list[str]]
    account: str
    # Each table's header and rows.
    tables: Sequence[tuple[list[str], list[list[str]]]]

    @property
    def has_headings(self) -> bool:
        return len(self.sections) > 1

    @cached_property
    def excerpts(self) -> dict[int, Excerpt]:
        return {each.number: each for section in self.sections for each in section.excerpts}

    @property
    def lists(self) -> dict[str, list[str]]:
        """What a reader should know before trusting the report, by heading."""
        missing = [s.heading for s in self.sections if self.has_headings and not s.excerpts]
        flags = [
            _told(*each)
            if sentence or not self.has_headings
            else f"{_told(*each)} under “{section.heading}”"
            for section in self.sections
            for sentence, each in groupby(section.flags, lambda flag: flag.sentence)
        ]
        found = {"Not found": missing, "Check these": flags, **self.remarks}
        return {heading: items for heading, items in found.items() if items}

    @property
    def disagreements(self) -> list[tuple[Excerpt, Excerpt]]:
        pairs = (
            [self.excerpts[n] for n in pair] for s in self.sections for pair in s.disagreements
        )
        return [*{frozenset((a.text, b.text)): (a, b) for a, b in pairs}.values()]

    def shown_in(self, section: Section) -> list[Passage]:
        """A section that no model wrote shows its evidence in place of prose."""
        return [] if section.answer else passages(section.excerpts)

    @property
    def appendix(self) -> list[Passage]:
        """The evidence for the written sections; in a long report, only what they cite."""
        listed = []
        for section in self.sections:
            cited = {number for claim in section.claims for number in claim.excerpts}
            cited.update(*section.disagreements)
            own = section.excerpts if section.answer else []
            listed += [each for each in own if each.number in cited or not self.has_headings]
        return passages(
            sorted(listed, key=lambda e: (numbered(e.label), e.capture or "", e.start or 0))
        )

    def prose(
        self,
        section: Section,
        cite: Callable[[str, Excerpt | None], str],
        sentence: Callable[[str, Claim], str],
    ) -> str:
        """The section's answer, with `cite` for each label and then `sentence` for each claim."""
        answer, pieces, done = section.answer or "", list[str](), 0
        for claim in section.claims:
            support = [self.excerpts[number] for number in claim.excerpts]

            def cited(match: re.Match[str], support: list[Excerpt] = support) -> str:
                remarks = (f"({each.remark})" for each in cited_in(match[0]) if each.remark)
                links = (cite(*each) for each in _citations(match[0], support))
                return " ".join((*links, *remarks))

            text = CITATION.sub(cited, answer[claim.start : claim.end])
            pieces += answer[done : claim.start], sentence(text, claim)
            done = claim.end
        return markdown_tables.within_columns("".join([*pieces, answer[done:]]))


def passages(excerpts: Sequence[Excerpt]) -> list[Passage]:
    def place(each: Excerpt) -> tuple[object, ...]:
        # A paragraph is cited by its line, and two listings must not read as one.
        own = {"prose": each.line, "code": each.number}.get(each.type)
        return each.label, each.title, each.date, each.heading, each.page, own, each.type

    return [[*group] for _, group in groupby(excerpts, place)]


def with_gaps(passage: Passage) -> Iterator[Excerpt | str]:
    """Its excerpts, and a mark wherever the source has more between two of them."""
    yield passage[0]
    for last, each in pairwise(passage):
        if not (each.is_note or _follows(last, each)):
            yield f"{ELLIPSIS} {each.position}:" if each.line and not each.page else ELLIPSIS
        yield each


def _follows(last: Excerpt, each: Excerpt) -> bool:
    if last.start is None or each.start is None or last.capture != each.capture:
        return False
    speaker = len(each.spoken) - len(each.text) if each.speaker != last.speaker else 0
    return each.start - speaker - (last.start + len(last.text)) <= _BETWEEN_NEIGHBOURS


def caption(excerpt: Excerpt) -> str:
    return ", ".join(filter(None, (excerpt.name, excerpt.place, excerpt.date)))


def short_citation(excerpt: Excerpt) -> str:
    return ", ".join(filter(None, (excerpt.label, excerpt.position)))


def _told(*flags: Flag) -> str:
    """The flags of one sentence, as one line."""
    first = flags[0]
    further = (f"{flag.problem} {flag.detail}".strip() for flag in flags[1:])
    detail = ", ".join((first.detail, *further))
    return str(Flag(first.problem, detail, first.sentence.replace("**", "")))


def _citations(bracket: str, support: list[Excerpt]) -> Iterator[tuple[str, Excerpt | None]]:
    """For each label, the best quote from each page or line that the sentence rests on."""
    for label in labels_in(bracket):
        own = {each.position: each for each in reversed(support) if each.label == label}
        yield from ((label, each) for each in sorted(own.values(), key=support.index))
        if not own:
            yield label, None
