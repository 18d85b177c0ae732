"""Erasure step 2: the changes to the sources that state what is erased, or that quote it."""

import json
from collections.abc import Iterator

from semmem import present
from semmem.present import place_parts
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, occurrences, results, threads
from semmem.store.tables.captures import Capture
from semmem.text import printing
from semmem.upkeep.erasure import quotations
from semmem.upkeep.erasure.blanking import (
    Texts,
    blank,
    blank_capture,
    blank_data,
    lost_words,
    wordings,
)
from semmem.upkeep.erasure.matching import Finder, vocabulary, words_of
from semmem.upkeep.erasure.plan import Plan
from semmem.upkeep.erasure.quotations import Quotations


def extend(sql: Sql, namespace: Namespace, plan: Plan) -> Quotations:
    """Add the edits of sources to `plan`. Returns the quotations to find in messages and runs."""
    stating = {plan.captures[id_].source for id_ in plan.spans}
    for id_ in [*plan.spans]:
        _blank(sql, plan, plan.captures[id_])
    _note_sources_gone(sql, namespace, plan)
    for source in sorted(stating - plan.sources):
        _rename(sql, namespace, plan, source)
    quoted = quotations.of_plan(sql, namespace, plan)
    for capture in _conversations(sql, namespace):
        if capture.id not in plan.dropped:
            _unquote(sql, plan, quoted, capture)
    _note_sources_gone(sql, namespace, plan)
    others = occurrences.of_facts(sql, {row.fact for row in plan.rows.values()})
    stated = {row.fact for row in others if row.id not in plan.rows}
    plan.facts = {row.fact: row.text for row in plan.rows.values() if row.fact not in stated}
    plan.shown.update(_shown(plan))
    return quoted


def _blank(sql: Sql, plan: Plan, capture: Capture) -> None:
    rows = occurrences.of_capture(sql, capture.id)
    texts = Texts(*captures.texts(sql, capture.id))
    blanked = blank_capture(texts, capture.title, rows, plan.spans[capture.id])
    plan.captures[capture.id], plan.spans[capture.id] = capture, blanked.spans
    plan.rows |= {row.id: row for row in blanked.going}
    plan.addresses.update(blanked.addresses)
    if blanked.is_empty:
        plan.dropped.add(capture.id)
        return
    plan.texts[capture.id] = blanked.texts
    plan.reworded |= {row.id: row for row in blanked.reworded}
    if blanked.title != capture.title:
        plan.titles[capture.id] = blanked.title
    metadata = json.loads(capture.metadata)
    erased = Finder(words_of(row.text) for row in blanked.going)
    if (edited := blank_data(metadata, erased.spans)) != metadata:
        plan.metadata[capture.id] = edited


def _rename(sql: Sql, namespace: Namespace, plan: Plan, source: str) -> None:
    """A tool result is named after its call, whose arguments may hold what is erased."""
    if not results.came_from_a_tool(sql, namespace, [source]):
        return
    before, after = [], []
    for capture in captures.of_source(sql, namespace, source):
        before.append(captures.text(sql, capture.id))
        if capture.id not in plan.dropped:
            after.append(plan.texts[capture.id].clean if capture.id in plan.texts else before[-1])
    tool = vocabulary(" ".join(words_of(source)[:1]))
    lost = lost_words(" ".join(before), " ".join(after)) - tool
    name = blank(source, Finder((word,) for word in lost).spans(source))
    if name != source:
        while name in plan.renamed.values() or captures.of_source(sql, namespace, name):
            name += printing.ERASED
        plan.renamed[source] = name


def _conversations(sql: Sql, namespace: Namespace) -> Iterator[Capture]:
    yield from (c for c in captures.of_source(sql, namespace, captures.LOG_SOURCE) if c.is_log)
    for thread in threads.of_namespace(sql, namespace.id):
        yield from captures.of_source(sql, namespace, thread.source)


def _unquote(sql: Sql, plan: Plan, quoted: Quotations, capture: Capture) -> None:
    stored = Texts(*captures.texts(sql, capture.id))
    if spans := quoted.spans(stored.clean):
        plan.spans.setdefault(capture.id, []).extend(spans)
        _blank(sql, plan, capture)
    clean, raw = plan.texts.get(capture.id, stored)
    if raw and capture.id not in plan.dropped and (spans := quoted.spans(raw)):
        plan.captures[capture.id] = capture
        plan.texts[capture.id] = Texts(clean, blank(raw, spans))


def _note_sources_gone(sql: Sql, namespace: Namespace, plan: Plan) -> None:
    for name in {plan.captures[capture].source for capture in plan.dropped} - plan.sources:
        if all(each.id in plan.dropped for each in captures.of_source(sql, namespace, name)):
            plan.sources.add(name)


def _shown(plan: Plan) -> Iterator[str]:
    for row in plan.rows.values():
        yield from (*wordings(row), *(cell.name for cell in row.cells()))
        if row.capture in plan.dropped:
            yield from (*place_parts(row.heading or ""), f"{row.speaker or ''}:")
    for capture in plan.dropped:
        yield from place_parts(present.short_title(plan.captures[capture].title or ""))
