"""Linking each sentence of an answer to the quotes that support it, and checking that they do."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from semmem.present import CITATION, Cited, cited_in, labels_in, numbered
from semmem.research import markdown_tables
from semmem.research.excerpts import Excerpt
from semmem.text import differences, lexicon
from semmem.text.numbers import numbers
from semmem.text.sentences import sentence_spans
from semmem.text.wording import Wording

Problem: TypeAlias = Literal[
    "no citations",
    "unknown label",
    "wrong label",
    "wrong place",
    "unsupported claim",
    "unsupported number",
    "unsupported name",
    "unsupported date",
    "unsupported unit",
    "reversed negation",
    "reversed comparison",
]

_TRAILING_CITATIONS = re.compile(rf"(?: *{CITATION.pattern})+\.?")
_LINE = re.compile(r"^[ \t>*+-]*(?:#+ *)?(?:\d+[.)] +)?(.+)$", re.MULTILINE)
_ABOUT_THE_EVIDENCE = re.compile(r"\b(?:evidence|sources?|excerpts?)\b", re.IGNORECASE)
_MOST_QUOTES = 4
# Shares of a sentence's words, weighted by rarity, that its quotes have.
_TOO_LITTLE, _ENOUGH, _CLEARLY_MORE = 0.15, 0.35, 0.15


@dataclass(frozen=True)
class Flag:
    """Something in the answer that the evidence does not support."""

    problem: Problem
    detail: str
    sentence: str

    def __str__(self) -> str:
        claim = CITATION.sub(r"(\1)", self.sentence)  # a label in brackets would be a citation
        problem = f"{self.problem} {self.detail}".strip()
        return f'{problem} in "{claim}"' if claim else problem


@dataclass(frozen=True)
class Claim:
    """The sentence `answer[start:end]` of a section, and its excerpts' numbers, best first."""

    start: int
    end: int
    excerpts: list[int]
    flags: list[Flag]


def checked_claims(answer: str, excerpts: Sequence[Excerpt], question: str) -> list[Claim]:
    evidence = _Evidence(excerpts, question)
    return [Claim(*span, *evidence.check(answer[slice(*span)])) for span in _sentences(answer)]


class _Quote:
    def __init__(self, excerpt: Excerpt) -> None:
        self.number, self.label = excerpt.number, excerpt.label
        self.said = Wording(" ; ".join(filter(None, (excerpt.gist, excerpt.text))))
        around = (excerpt.name, excerpt.source, excerpt.heading, excerpt.date, excerpt.speaker)
        self.around = Wording(" ; ".join(filter(None, (*around, excerpt.note))))
        self.numbers = self.said.implied_numbers | self.around.numbers
        self.position = excerpt.position
        self._page, self._line = excerpt.page, excerpt.line
        self._more_lines = excerpt.text.count("\n")

    def is_at(self, cited: Cited) -> bool:
        if self._page and cited.pages:
            return any(self._page in pages for pages in cited.pages)
        if self._line and cited.lines:
            last = self._line + self._more_lines
            return any(self._line < lines.stop and lines.start <= last for lines in cited.lines)
        return not cited.place


class _Evidence:
    def __init__(self, excerpts: Sequence[Excerpt], question: str) -> None:
        self._quotes = [*map(_Quote, excerpts)]
        self._question = Wording(question)
        self._counts = Counter(root for quote in self._quotes for root in quote.said.roots)
        self._names = {name for q in self._quotes for name in differences.names_in(q.said)}

    def check(self, sentence: str) -> tuple[list[int], list[Flag]]:
        """The numbers of the excerpts that `sentence` rests on, and what they do not support."""
        labels = labels_in(sentence)
        words = re.sub(r"\w+", _unless_a_label, CITATION.sub(_remarks, sentence))
        claim = Wording(re.sub(r"[\[\]*_]", " ", words))
        cited = [quote for quote in self._quotes if quote.label in labels]
        problems: list[tuple[Problem, str]] = [
            ("unknown label", label) for label in labels if all(q.label != label for q in cited)
        ]
        for label in labels:
            places = [each for each in cited_in(sentence) if each.label == label]
            there = [q for q in cited if q.label != label or any(map(q.is_at, places))]
            if wrong := self._wrong_place(claim, places, cited, there):
                problems.append(("wrong place", wrong))
            else:
                cited = there
        # A sentence that cites nothing may draw on all the evidence, and on the question.
        shown = cited if labels else self._quotes
        known = _numbers_in(shown)
        if re.search(r"\b(?:p\.|page|line)", words):
            known |= numbers(" ".join(quote.position for quote in shown))
        unknown = claim.numbers.difference(known, () if labels else self._question.numbers)
        problems += (("unsupported number", number) for number in sorted(unknown))
        support = self._support(claim, shown)
        if not labels and (
            _ABOUT_THE_EVIDENCE.search(sentence) or self._share(claim, support) < 2 * _ENOUGH
        ):
            support = []
        if support:
            problems += self._differences(claim, support, shown, unknown)
        support += (
            self._support(claim, [quote for quote in cited if quote.label == label])[0]
            for label in {quote.label for quote in cited} - {quote.label for quote in support}
        )
        flags = [Flag(problem, detail, sentence) for problem, detail in dict.fromkeys(problems)]
        return [quote.number for quote in support], flags

    def _wrong_place(
        self, claim: Wording, places: list[Cited], cited: list[_Quote], there: list[_Quote]
    ) -> str | None:
        """Where its support is, if the quotes `there` lack what the label's other quotes have."""
        if there == cited:
            return None
        label = places[0].label
        best, best_there = (
            self._support(claim, [quote for quote in quotes if quote.label == label])
            for quotes in (cited, there)
        )
        lost = claim.numbers & (_numbers_in(cited) - _numbers_in(there))
        is_as_good = self._share(claim, best) < self._share(claim, best_there) + _CLEARLY_MORE
        if best_there and is_as_good and not lost:
            return None
        written = ", ".join(each.place for each in places)
        found = ", ".join(dict.fromkeys(quote.position for quote in best if quote.position))
        if not found:
            return f"{written} ({label} has none)"
        if claim.numbers - _numbers_in(cited):
            return f"{written} (the nearest quote is on {found})"
        return f"{written} (it is on {found})"

    def _weight(self, roots: set[str]) -> float:
        return sum(1 / max(self._counts[root], 1) ** 0.5 for root in sorted(roots))

    def _share(self, claim: Wording, quotes: Sequence[_Quote]) -> float:
        held = {root for quote in quotes for root in quote.said.roots | quote.around.roots}
        return self._weight(claim.roots & held) / (self._weight(claim.roots) or 1)

    def _support(self, claim: Wording, quotes: Sequence[_Quote]) -> list[_Quote]:
        """The quote that shares most with the claim, and those that add two plain words to it."""
        chosen: list[_Quote] = []
        lacking = set(claim.roots)
        titled = {root for quote in quotes for root in quote.around.roots}
        plain = {
            w.root for w in claim.words if w.root and not w.is_capitalised and w.text.isalpha()
        }

        def gain(quote: _Quote) -> float:
            """A title's words count for less: a writer puts them in place of any pronoun."""
            shared = lacking & quote.said.roots
            return self._weight(shared) - 0.7 * self._weight(shared & titled)

        while quotes and len(chosen) < _MOST_QUOTES:
            chosen.append(max(quotes, key=gain))
            lacking -= chosen[-1].said.roots
            quotes = [quote for quote in quotes if len(lacking & plain & quote.said.roots) > 1]
        return chosen

    def _differences(
        self, claim: Wording, support: list[_Quote], shown: Sequence[_Quote], unknown: set[str]
    ) -> Iterator[tuple[Problem, str]]:
        share = self._share(claim, support)
        labels = {quote.label for quote in shown}
        others = [quote for quote in self._quotes if quote.label not in labels]
        rival = self._support(claim, others)[:1]
        if self._share(claim, rival) >= max(_ENOUGH, share + _CLEARLY_MORE):
            yield "wrong label", f"(it is in {rival[0].label})"
            return
        if share < _TOO_LITTLE and len(claim.roots) > 3:
            yield "unsupported claim", ""
            return
        said = [quote.said for quote in support]
        yield from self._exchanged(claim, support, shown, unknown)
        yield from (("unsupported unit", each) for each in differences.wrong_units(claim, said))
        if word := differences.reversed_negation(claim, said):
            yield "reversed negation", f"at {word}"
        if word := differences.reversed_comparison(claim, said[0]):
            yield "reversed comparison", word

    def _exchanged(
        self, claim: Wording, support: list[_Quote], shown: Sequence[_Quote], unknown: set[str]
    ) -> Iterator[tuple[Problem, str]]:
        """Names, dates and numbers that the cited source lacks, or has only in another place."""
        close = [quote.said for quote in support]
        cited = [text for quote in shown for text in (quote.said, quote.around)]
        everything = [text for quote in self._quotes for text in (quote.said, quote.around)]
        for at, word in enumerate(claim.words):
            is_number = word.text[0].isdigit() and word.root not in unknown
            is_name = differences.is_name(claim, at, self._names)
            if not (is_number or is_name) or differences.is_said(word, close):
                continue
            is_asked = word.root in self._question.roots
            is_known = differences.is_said(word, cited) or (
                is_asked and not differences.is_said(word, everything)
            )
            if (is_name and not is_known) or differences.stands_for_another(claim, at, close[0]):
                is_date = word.text in lexicon.DATE_WORDS
                kind: Problem = "unsupported date" if is_date else "unsupported name"
                yield "unsupported number" if is_number else kind, word.text


def _numbers_in(quotes: Sequence[_Quote]) -> set[str]:
    return {number for quote in quotes for number in quote.numbers}


def _remarks(citation: re.Match[str]) -> str:
    """What a citation says besides its labels and places is part of the claim."""
    return f" {' '.join(each.remark for each in cited_in(citation[0]))} "


def _unless_a_label(word: re.Match[str]) -> str:
    return " " if numbered(word[0])[0] == "S" else word[0]


def _sentences(answer: str) -> Iterator[tuple[int, int]]:
    """A citation after a full stop belongs to the sentence before it. A table's row is one."""
    rows = markdown_tables.widths(answer)
    for line in _LINE.finditer(answer):
        if line.start() in rows:
            yield line.span(1)
            continue
        text, done = line[1], 0
        for _, end in sentence_spans(CITATION.sub(lambda cited: " " * len(cited[0]), text)):
            end = trailing.end() if (trailing := _TRAILING_CITATIONS.match(text, end)) else end
            if own := text[done:end].lstrip():
                yield line.start(1) + end - len(own), line.start(1) + end
            done = max(done, end)
