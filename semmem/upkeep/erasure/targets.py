"""Erasure step 1: plan the deletion of the fact, source or namespace that the caller named."""

from collections.abc import Iterator, Sequence

from semmem.errors import NotFoundError
from semmem.retrieve.read import captures_named
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, ledger, occurrences, runs, threads
from semmem.store.tables.occurrences import Occurrence
from semmem.upkeep.erasure.matching import words_of
from semmem.upkeep.erasure.plan import Plan


def fact(sql: Sql, namespace: Namespace, rows: Sequence[Occurrence]) -> Plan:
    """Plan to erase each occurrence of a fact and, if model-extracted, the sentences it quotes."""
    gists = [row for row in rows if row.origin == "model"]
    quoted = {row.fact for row in occurrences.overlapping(sql, gists)}
    rows = [*rows, *occurrences.of_facts(sql, quoted)]
    plan = Plan()
    versions = _of_same_sources(sql, namespace, rows)
    for row in (*rows, *_in_other_versions(sql, versions, rows), *_in_rereadings(versions, rows)):
        plan.rows[row.id] = row
        plan.spans.setdefault(row.capture, []).append((row.span_start, row.span_end))
    plan.captures = captures.by_id(sql, plan.spans)
    return plan


def source(sql: Sql, namespace: Namespace, name: str) -> Plan:
    """Plan to erase the captures behind a name, label or handle, and any thread named in full."""
    found = captures_named(sql, namespace, name)
    whole = {capture.source for capture in found if name.strip("[]") == capture.label} | {name}
    named = [thread for each in whole if (thread := threads.of_source(sql, namespace.id, each))]
    if not found and not named:
        raise NotFoundError(f"There is no source {name!r} here; take its name from a search.")
    plan = _dropping(sql, [capture.id for capture in found])
    plan.threads = named
    return plan


def everything(sql: Sql, namespace: Namespace) -> Plan:
    plan = _dropping(sql, captures.ids_in(sql, namespace))
    plan.facts = {row.fact: row.text for row in plan.rows.values()}
    plan.sources = {capture.source for capture in plan.captures.values()}
    plan.threads = threads.of_namespace(sql, namespace.id)
    plan.runs = [run.number for run in runs.of_namespace(sql, namespace.id)]
    plan.replies = [key for key, *_ in ledger.cached_replies(sql, namespace.id)]
    return plan


def _dropping(sql: Sql, ids: list[int]) -> Plan:
    rows = {row.id: row for id_ in ids for row in occurrences.of_capture(sql, id_)}
    return Plan(rows=rows, captures=captures.by_id(sql, ids), dropped=set(ids))


def _of_same_sources(
    sql: Sql, namespace: Namespace, rows: Sequence[Occurrence]
) -> dict[str, list[Occurrence]]:
    """Every occurrence in each source that has one of `rows`."""
    names = {each.source for each in captures.by_id(sql, {row.capture for row in rows}).values()}
    found = {name: captures.of_source(sql, namespace, name) for name in names}
    return {
        name: [row for each in found[name] for row in occurrences.of_capture(sql, each.id)]
        for name in names
    }


def _in_rereadings(
    versions: dict[str, list[Occurrence]], rows: Sequence[Occurrence]
) -> Iterator[Occurrence]:
    """Occurrences with the same words, split differently when a format 1 source was re-ingested."""

    def spaced(row: Occurrence) -> str:
        return f" {' '.join(words_of(row.text))} "

    for others in versions.values():
        held = {other.id for other in others}
        for row in (row for row in rows if row.id in held):
            words = spaced(row)
            for other in (other for other in others if other.was_reread != row.was_reread):
                part, whole = sorted((words, spaced(other)), key=len)
                if other.capture != row.capture and part.strip() and part in whole:
                    yield other


def _in_other_versions(
    sql: Sql, versions: dict[str, list[Occurrence]], rows: Sequence[Occurrence]
) -> Iterator[Occurrence]:
    """Occurrences with the same text and heading in other captures of the same sources.

    "It opened in 1998." gets a different fact id there if the sentence before it has changed.
    A match whose fact also occurs in the erased row's capture has another subject, and is kept.
    """
    own = captures.by_id(sql, {row.capture for row in rows})
    wanted = {
        (own[row.capture].source, row.text, row.heading, row.speaker)
        for row in rows
        if row.origin == "source"
    }
    neighbours = {row.fact for capture in own for row in occurrences.of_capture(sql, capture)}
    for name, others in versions.items():
        for row in others:
            # Skip chat messages: a speaker repeating the words later makes a separate statement.
            is_same = (name, row.text, row.heading, None) in wanted and not row.speaker
            if is_same and row.fact not in neighbours:
                yield row
