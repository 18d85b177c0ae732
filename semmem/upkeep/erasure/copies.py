"""Finding copies of erased text in other text.

There are two kinds. A *verbatim* copy repeats a sentence too distinctive to recur by chance.
A *quotation* is semmem's own output, under a label such as [S1] or after a handle in a research
log. The label identifies its source, so a quotation counts as a copy however short it is.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from semmem.text import markup
from semmem.text.pronouns import lacks_subject, points_elsewhere
from semmem.text.sentences import sentence_spans
from semmem.text.terms import STOP_WORDS
from semmem.upkeep.erasure.matching import Finder, Span, ends_a_sentence, words_of

# Words of small talk. A sentence made of these may be repeated by chance, so it is no copy.
_EVERYDAY = STOP_WORDS | frozenset(
    """again anything back bad best better come day don else everything find fine get glad go going
    good got great happy hear hello help hi hope just know later let like look looking make more
    need new nice no not now ok okay one out please problem question questions really right say
    see something soon sorry sounds still sure take talk tell thank thanks thing things think time
    today tomorrow try up want way welcome well yes""".split()  # noqa: SIM905
)
_ENDS_AS_A_SENTENCE = re.compile(r"[.!?。！？][\"'”’)\]]*$")
_FIELD_NAME = re.compile(r"(?:^|; )[^:;]{1,60}: |^\d{1,3}[.)] ")
_LABEL = re.compile(r"\[([SR]\d{1,12})\] ")
_OPENING = "|".join(map(re.escape, (*markup.EVIDENCE_OPENINGS, r"\u00a7 ", r"\u2026")))
# One line of text inside a JSON string, where line breaks are escaped as \n.
_ESCAPED_LINE = r'(?:[^\\"\n]|\\[^n])*'
_EVIDENCE = re.compile(
    rf"(?:\r?\n(?:{_OPENING})[^\n]*|\r?\n(`{{3,}})(?:\r?\n[^\n]*?)*?\r?\n\1(?!`))+"
    rf"|(?:\\n(?:{_OPENING}){_ESCAPED_LINE}|\\n(`{{3,}})(?:\\n{_ESCAPED_LINE})*?\\n\2(?!`))+|"
)
_LOG_STEP = re.compile(rf"^- (R\d+) (.+)|\\n- (R\d+) ({_ESCAPED_LINE})", re.MULTILINE)


def sentences_in(fact: str) -> set[str]:
    """A fact's text, and any whole sentence that it holds after a field's name or a number."""
    values = _FIELD_NAME.split(fact)[1:]
    inner = (value[start:end] for value in values for start, end in sentence_spans(value))
    return {fact, *filter(_ENDS_AS_A_SENTENCE.search, inner)}


def is_distinctive(sentence: str) -> bool:
    """Whether a sentence is distinctive enough that the same words elsewhere must be a copy."""
    telling = [word for word in words_of(sentence) if word not in _EVERYDAY]
    # One character of a script without spaces is about half a word.
    weight = sum(0.5 if len(word) == 1 and not word.isascii() else 1 for word in telling)
    if _ENDS_AS_A_SENTENCE.search(sentence):
        return weight >= (2 if stands_alone(sentence) else 3)
    is_name = not any(word.islower() and word not in STOP_WORDS for word in sentence.split())
    return weight >= (6 if is_name else 3)


def stands_alone(sentence: str) -> bool:
    """Whether it names its subject, and so means the same in any document."""
    whole = sentence if _ENDS_AS_A_SENTENCE.search(sentence) else f"{sentence}."
    return not points_elsewhere(whole) and not lacks_subject(whole)


@dataclass(frozen=True)
class Quotation:
    """The text to erase from the evidence that semmem printed under one label."""

    # The header lines that semmem prints above that evidence.
    label_lines: set[str]
    # The erased words, or `None` if the whole source is gone.
    erased: Finder | None

    def within(self, text: str, start: int, end: int) -> list[Span]:
        if self.erased is None:
            return [(start, end)]
        return [(start + first, start + last) for first, last in self.erased.spans(text[start:end])]


@dataclass(frozen=True)
class Copies:
    # Finders for all distinctive erased sentences, and for those that name their own subject.
    distinctive: Finder
    standalone: Finder
    quotations: Mapping[str, Quotation] = field(default_factory=dict)

    def in_conversation(self, text: str) -> list[Span]:
        """Copies in a message, a run or a reply: any distinctive sentence counts."""
        return [*self.distinctive.spans(text), *self._quoted(text), *self._in_log_steps(text)]

    def in_document(self, text: str) -> list[Span]:
        """Copies in another source: only whole sentences that name their subject count."""
        found = (each for each in self.standalone.matches(text) if ends_a_sentence(text, each))
        return [*((each.start, each.end) for each in found), *self._quoted(text)]

    def _quoted(self, text: str) -> Iterator[Span]:
        for label in _LABEL.finditer(text):
            if quotation := self.quotations.get(label[1]):
                lines = (form for line in quotation.label_lines for form in _spellings(line))
                matching = [line for line in lines if text.startswith(line, label.start())]
                evidence = _EVIDENCE.match(text, label.start() + max(map(len, matching), default=0))
                if matching and evidence:
                    yield from quotation.within(text, label.end(), evidence.end())

    def _in_log_steps(self, text: str) -> Iterator[Span]:
        for step in _LOG_STEP.finditer(text):
            quotation = self.quotations.get(step[1] or step[3])
            if quotation and (step[2] or step[4]).endswith(")"):
                yield from quotation.within(text, *step.span(2 if step[1] else 4))


def _spellings(line: str) -> set[str]:
    return {line, json.dumps(line)[1:-1], json.dumps(line, ensure_ascii=False)[1:-1]}
