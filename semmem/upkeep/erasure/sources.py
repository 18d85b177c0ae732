"""Erasure step 2: plan the changes to stored sources."""

import json
import re
from collections.abc import Iterator

from semmem.retrieve.labels import label_lines, place_parts
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, occurrences, results, threads
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text import markup
from semmem.text.terms import STOP_WORDS
from semmem.upkeep.erasure.copies import (
    Copies,
    Quotation,
    is_distinctive,
    sentences_in,
    stands_alone,
)
from semmem.upkeep.erasure.matching import (
    Finder,
    Span,
    Words,
    blank,
    blank_data,
    in_original,
    lost_words,
    vocabulary,
    words_of,
)
from semmem.upkeep.erasure.plan import Plan, Texts

_LINK = re.compile(r"^\[(.+)\]\(.*\)$", re.MULTILINE)


def extend(sql: Sql, namespace: Namespace, plan: Plan) -> Copies:
    """Add source edits to `plan`. Returns the copies to find in messages, runs and replies."""
    is_whole_source = bool(plan.dropped)
    for id_ in [*plan.spans]:
        _remove_blanked(sql, plan, id_)
    _note_sources_gone(sql, namespace, plan)
    copies = _copies(sql, namespace, plan, is_whole_source)
    for capture, clean, raw in captures.with_texts(sql, namespace):
        if capture.id not in plan.dropped:
            _edit(sql, plan, copies, capture, Texts(clean, raw))
    _note_sources_gone(sql, namespace, plan)
    touched = results.holding(sql, plan.captures)
    for number, raw in results.own_raws(sql, namespace):
        # An edited result loses its raw text; each of its captures has a raw text of its own.
        blanked = None if number in touched else blank(raw, copies.in_document(raw))
        if blanked != raw:
            plan.raw_results[number] = blanked
    stated = {row.fact for row in _other_occurrences(sql, plan)}
    plan.facts = {row.fact: row.text for row in plan.rows.values() if row.fact not in stated}
    plan.shown.update(_shown(plan))
    return copies


def _is_conversation(capture: Capture) -> bool:
    return capture.is_log or capture.source.startswith(threads.PREFIX)


def _copies(sql: Sql, namespace: Namespace, plan: Plan, is_whole_source: bool) -> Copies:
    """The erased text to find copies of, excluding what another source states independently."""
    others = _other_occurrences(sql, plan)
    homes = captures.by_id(sql, {row.capture for row in others})
    stated = {row.fact for row in others if not homes[row.capture].is_log}
    titles = {words_of(capture.title or "") for capture in plan.captures.values()}
    going = (row for row in plan.rows.values() if row.fact not in stated)
    texts = {text for row in going for text in sentences_in(row.text)}
    erased = {words_of(text): text for text in texts if is_distinctive(text)}
    standalone = {words for words, text in erased.items() if stands_alone(text)} - titles
    # When a fact is erased, a self-contained sentence is erased even from other sources.
    spared = _stated_elsewhere(
        sql, namespace, plan, erased.keys() - (set() if is_whole_source else standalone)
    )
    return Copies(
        Finder(erased.keys() - spared - titles),
        Finder(standalone - spared),
        dict(_quotations(sql, namespace, plan)),
    )


def _other_occurrences(sql: Sql, plan: Plan) -> list[Occurrence]:
    facts = {row.fact for row in plan.rows.values()}
    return [row for row in occurrences.of_facts(sql, facts) if row.id not in plan.rows]


def _stated_elsewhere(
    sql: Sql, namespace: Namespace, plan: Plan, sentences: set[Words]
) -> set[Words]:
    finder, stated = Finder(sentences), set()
    erased = {row.text for row in plan.rows.values()}
    partly_dropped = {plan.captures[capture].source for capture in plan.dropped}
    for capture, clean, _ in captures.with_texts(sql, namespace) if sentences else ():
        if capture.id in plan.dropped or _is_conversation(capture):
            continue
        if found := {match.words for match in finder.matches(clean)}:
            rows = (r for r in occurrences.of_capture(sql, capture.id) if r.id not in plan.rows)
            own = {words_of(text) for row in rows for text in _stated_by(row, erased)}
            # When a snippet is erased, its page still states those words, even mid-sentence.
            stated |= found if capture.source in partly_dropped else found & own
    return stated


def _stated_by(row: Occurrence, erased: set[str]) -> set[str]:
    """A fact's text, and the sentences inside it if it is a record or the same as an erased one."""
    return sentences_in(row.text) if row.block_size == 1 or row.text in erased else {row.text}


def _quotations(sql: Sql, namespace: Namespace, plan: Plan) -> Iterator[tuple[str, Quotation]]:
    """The text to erase from under each label and handle that the plan touches."""
    under = {
        capture.label: captures.of_source(sql, namespace, capture.source)
        for capture in {each.source: each for each in plan.captures.values()}.values()
    }
    for number in results.holding(sql, plan.captures):
        ids = results.captures_of(sql, namespace, number)
        under[f"R{number}"] = [*captures.by_id(sql, ids).values()]
    erased: dict[int, set[Words]] = {}
    for row in plan.rows.values():
        erased.setdefault(row.capture, set()).update(map(words_of, _renderings(row)))
    for label, found in under.items():
        lines = label_lines(label, found)
        staying = [capture for capture in found if capture.id not in plan.dropped]
        plan.shown |= lines - label_lines(label, staying)
        rows = [row for capture in staying for row in occurrences.of_capture(sql, capture.id)]
        texts = [text for row in rows if row.id not in plan.rows for text in _renderings(row)]
        kept = set(map(words_of, texts))
        going = {words for capture in found for words in erased.get(capture.id, ())}
        # Output may show a fact shortened, so also erase each word unique to the erased facts.
        framing = (*label_lines(label, staying), *(f"{r.heading} {r.speaker}" for r in rows))
        other_words = vocabulary(" ".join((*texts, *framing))) | STOP_WORDS
        going |= {(word,) for words in going for word in words if word not in other_words}
        for capture in found:
            if capture.source in plan.sources:
                going |= {words_of(capture.source), words_of(capture.title or "")}
        yield label, Quotation(lines, Finder(going - kept) if staying else None)


def _renderings(row: Occurrence) -> list[str]:
    """The forms in which all or part of a fact can be printed under its label."""
    values = [cell.value for cell in row.cells()]
    return [row.text, " ".join(values), *values, *(row.text.split("\n") if row.is_verbatim else ())]


def _edit(sql: Sql, plan: Plan, copies: Copies, capture: Capture, old: Texts) -> None:
    spans_in = copies.in_conversation if _is_conversation(capture) else copies.in_document
    if found := spans_in(old.clean):
        plan.captures[capture.id] = capture
        plan.spans.setdefault(capture.id, []).extend(found)
        _remove_blanked(sql, plan, capture.id)
    if capture.id in plan.dropped:
        return
    spans = plan.spans.get(capture.id, [])
    clean, raw = blank(old.clean, spans), old.raw
    if raw is not None:
        same = in_original(raw, old.clean, spans) if spans else []
        raw = None if same is None else blank(raw, [*same, *spans_in(raw)])
        # Markup can hide words from matching. If an erased word remains, drop the whole raw text.
        if raw and spans and lost_words(old.clean, clean) & vocabulary(raw):
            raw = None
    if (clean, raw) != old:
        plan.captures[capture.id], plan.texts[capture.id] = capture, Texts(clean, raw)
    metadata = json.loads(capture.metadata)
    if (blanked := blank_data(metadata, copies.in_conversation)) != metadata:
        plan.captures[capture.id], plan.metadata[capture.id] = capture, blanked


def _remove_blanked(sql: Sql, plan: Plan, capture: int) -> None:
    """Plan to delete the facts whose quotes are blanked, and the capture if it is left empty."""
    clean = captures.text(sql, capture)
    rows = occurrences.of_capture(sql, capture)
    plan.spans[capture] += _orphaned_links(clean, plan.spans[capture], rows)
    blanked = blank(clean, plan.spans[capture])
    for row in rows:
        if blanked[row.span_start : row.span_end] != clean[row.span_start : row.span_end]:
            plan.rows[row.id] = row
    framing = [
        plan.captures[capture].title,
        *(f"{r.heading or ''} {r.speaker or ''}" for r in rows),
    ]
    is_empty = vocabulary(blanked) <= vocabulary(" ".join(filter(None, framing)))
    if is_empty and all(row.id in plan.rows for row in rows):
        plan.dropped.add(capture)


def _orphaned_links(clean: str, spans: list[Span], rows: list[Occurrence]) -> list[Span]:
    """Spans of the links listed at a document's end whose link text occurs only in erased text."""
    end = max((row.span_end for row in rows), default=0)
    going, staying = " ".join(clean[a:b] for a, b in spans), blank(clean, spans)[:end]
    links = _LINK.finditer(clean, end)
    return [link.span() for link in links if link[1] in going and link[1] not in staying]


def _note_sources_gone(sql: Sql, namespace: Namespace, plan: Plan) -> None:
    for name in {plan.captures[capture].source for capture in plan.dropped} - plan.sources:
        if all(each.id in plan.dropped for each in captures.of_source(sql, namespace, name)):
            plan.sources.add(name)


def _shown(plan: Plan) -> Iterator[str]:
    for row in plan.rows.values():
        yield from (*_renderings(row), *(cell.name for cell in row.cells()))
        if row.capture in plan.dropped:
            yield from (*place_parts(row.heading or ""), f"{row.speaker or ''}:")
    for capture in plan.dropped:
        yield from place_parts(markup.shorten(plan.captures[capture].title or "", 120))
