"""Finding what semmem itself quoted of erased text, in threads, research logs and runs.

A quotation stands under a label such as [S1], or after a handle in a research log. That names its
source, so it goes however short it is.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from semmem import present
from semmem.retrieve.runs import label_lines
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, occurrences, repeats, results
from semmem.store.tables.captures import Capture
from semmem.text.printing import ERASED
from semmem.text.terms import STOP_WORDS
from semmem.upkeep.erasure.blanking import wordings
from semmem.upkeep.erasure.matching import Finder, Span, unescaped, vocabulary, words_of
from semmem.upkeep.erasure.plan import Plan

_BLANKED_LINE = re.compile(f".{{0,400}}{ERASED}.{{0,400}}$", re.MULTILINE)


@dataclass(frozen=True)
class _UnderLabel:
    """The text to erase from the evidence that semmem printed under one label."""

    # The lines that semmem prints above that evidence.
    label_lines: set[str]
    # The erased words, or `None` if the whole source is gone.
    erased: Finder | None

    def within(self, text: str, start: int, end: int) -> list[Span]:
        if self.erased is None:
            return [(start, end)]
        return [(start + first, start + last) for first, last in self.erased.spans(text[start:end])]


@dataclass(frozen=True)
class Quotations:
    by_label: Mapping[str, _UnderLabel]

    def spans(self, text: str) -> list[Span]:
        """Where `text` quotes erased words, also inside JSON strings, however deeply nested."""
        found = [*self._under_labels(text), *self._in_log_steps(text)]
        if "\\n" in text and any(label in text for label in self.by_label):
            inner, offsets = unescaped(text)
            found += ((offsets[start], offsets[end]) for start, end in self.spans(inner))
        return found

    def _under_labels(self, text: str) -> Iterator[Span]:
        for label, start, words in present.labels_at(text):
            if quoted := self.by_label.get(label):
                lines = [line for line in quoted.label_lines if text.startswith(line, start)]
                # An earlier erasure may have taken words from this line.
                if blanked := _BLANKED_LINE.match(text, start):
                    lines.append(blanked[0])
                if lines:
                    end = present.evidence_at(text, start + max(map(len, lines)), indented=True)
                    yield from quoted.within(text, words, end)

    def _in_log_steps(self, text: str) -> Iterator[Span]:
        for handle, start, end in present.steps_in(text):
            if quoted := self.by_label.get(handle):
                yield from quoted.within(text, start, end)


def of_plan(sql: Sql, namespace: Namespace, plan: Plan) -> Quotations:
    """What to erase under each label and handle that `plan` touches.

    The label lines that will no longer be printed are added to `plan.shown`.
    """
    under = {
        capture.label: captures.of_source(sql, namespace, capture.source)
        for capture in {each.source: each for each in plan.captures.values()}.values()
    }
    touched = results.holding(sql, plan.captures) | plan.results
    held = {number: results.captures_of(sql, namespace, number) for number in touched}
    # The digest of a repeat says what changed, in the words of the run before.
    for run in repeats.repeating(sql, namespace, touched):
        own = results.captures_of(sql, namespace, run.number)
        held[run.number] = [*own, *results.captures_of(sql, namespace, run.repeats or 0)]
    under |= {f"R{number}": [*captures.by_id(sql, ids).values()] for number, ids in held.items()}
    by_label = {}
    for label, found in under.items():
        is_gone = label in (f"R{number}" for number in plan.results)
        staying = [plan.edited(each) for each in found if each.id not in plan.dropped]
        lines = _label_lines(sql, label, found)
        plan.shown |= lines - _label_lines(sql, label, staying)
        erased = _erased(sql, plan, label, found, staying) if staying and not is_gone else None
        by_label[label] = _UnderLabel(lines, erased)
    return Quotations(by_label)


def _erased(
    sql: Sql, plan: Plan, label: str, found: list[Capture], staying: list[Capture]
) -> Finder:
    ids = {capture.id for capture in found}
    going = {
        words_of(text) for row in plan.rows.values() if row.capture in ids for text in wordings(row)
    }
    rows = [
        plan.reworded.get(row.id, row)
        for capture in staying
        for row in occurrences.of_capture(sql, capture.id)
    ]
    kept = [text for row in rows if row.id not in plan.rows for text in wordings(row)]
    # A fact may have been shown shortened, so each word that only the erased facts have goes too.
    framing = (
        *_label_lines(sql, label, staying),
        *(f"{row.heading} {row.speaker}" for row in rows),
    )
    other_words = vocabulary(" ".join((*kept, *framing))) | STOP_WORDS
    going |= {(word,) for words in going for word in words if word not in other_words}
    for capture in found:
        if capture.source in plan.sources:
            going |= {words_of(capture.source), words_of(capture.title or "")}
    return Finder(going.difference(map(words_of, kept)))


def _label_lines(sql: Sql, label: str, found: list[Capture]) -> set[str]:
    lines = set(map(str, label_lines(sql, label, found)))
    # A transcript may hold a line from a release that escaped less.
    return lines | set(map(present.with_own_brackets, lines))
