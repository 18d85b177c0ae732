"""Checking an answer's citations against the evidence that its writer was shown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from semmem.records import Hit
from semmem.text.numbers import numbers
from semmem.text.sentences import sentence_spans

_CITATION = re.compile(r"\[(S\d+(?:\s*[,;]\s*S\d+)*)\]")
_AFTER_THE_STOP = re.compile(rf"([.!?。])((?: *{_CITATION.pattern})+)")
_LIST_NUMBER = re.compile(r"^[\s#>*]*\d+[.)]\s")


@dataclass(frozen=True)
class Flag:
    """Something in the answer that the evidence does not support."""

    problem: Literal["unknown label", "unsupported number", "no citations"]
    detail: str
    sentence: str

    def __str__(self) -> str:
        claim = _CITATION.sub(r"(\1)", self.sentence)  # a label in brackets would be a citation
        return f'{self.problem} {self.detail} in "{claim}"' if self.detail else self.problem


def check_citations(answer: str, hits: Sequence[Hit], question: str) -> list[Flag]:
    shown: dict[str, set[str]] = {}
    for hit in hits:
        day = hit.date.date().isoformat() if hit.date else None
        parts = (hit.text, hit.quote.text, hit.title, hit.heading, day)
        shown.setdefault(hit.label, set()).update(numbers(" ; ".join(filter(None, parts))))
    flags = [] if _CITATION.search(answer) else [Flag("no citations", "", "")]
    for sentence in _sentences(answer):
        cited = [
            label for group in _CITATION.findall(sentence) for label in re.findall(r"S\d+", group)
        ]
        flags += (Flag("unknown label", label, sentence) for label in cited if label not in shown)
        # A sentence that cites nothing may draw on all the evidence, and on the question.
        support = [shown.get(label, set()) for label in cited] or [
            *shown.values(),
            numbers(question),
        ]
        unsupported = numbers(_CITATION.sub("", sentence)).difference(*support)
        flags += (Flag("unsupported number", number, sentence) for number in sorted(unsupported))
    return flags


def _sentences(answer: str) -> Iterator[str]:
    for line in _AFTER_THE_STOP.sub(r"\2\1", answer).splitlines():
        text = _LIST_NUMBER.sub("", line)
        yield from (text[start:end] for start, end in sentence_spans(text))
