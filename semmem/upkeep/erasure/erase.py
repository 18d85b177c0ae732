"""`erase`: make a plan, carry it out in one transaction, and scrub the files."""

import logging
from pathlib import Path

from semmem.errors import InputError, StoreError
from semmem.present import squashed
from semmem.records import Erasure, Fact
from semmem.retrieve.facts import find_fact
from semmem.retrieve.named import source_name
from semmem.retrieve.runs import name_here
from semmem.runtime.embedding_queue import embedding_jobs
from semmem.runtime.scope import Scope
from semmem.store import fact_ids
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import (
    captures,
    catalog,
    checksums,
    jobs,
    ledger,
    occurrences,
    results,
    runs,
    settings,
    synced_files,
    threads,
    topics,
)
from semmem.upkeep.consolidation import rename_after_erasure
from semmem.upkeep.erasure import elsewhere, messages_and_runs, sources, targets, tombstones
from semmem.upkeep.erasure.plan import Plan
from semmem.upkeep.markdown_files import delete_files, write_files

_log = logging.getLogger("semmem")


def erase(
    scope: Scope,
    fact: str | Fact | None,
    source: str | Path | None,
    everything: bool,
    dry_run: bool,
) -> Erasure:
    if [fact is not None, source is not None, everything is True].count(True) != 1:
        raise InputError("erase takes exactly one of fact=, source= and everything=True.")
    name = None if source is None else source_name(scope, source)
    with scope.read() if dry_run else scope.write() as sql:
        plan = _plan(sql, scope, fact, name)
        outcome = _outcome(sql, scope, plan)
        if dry_run:
            return outcome
        _apply(sql, scope, plan)
        if everything:
            _remove_namespace(sql, scope)
        delete_files(scope)
    # The erasure is committed, so later failures are reported and not raised.
    outcome.scrubbed = scope.store.scrub()
    try:
        write_files(scope)
    except StoreError as error:
        _log.warning("MEMORY.md is missing until the next consolidation. %s", error)
    return outcome


def _plan(sql: Sql, scope: Scope, fact: str | Fact | None, source: str | None) -> Plan:
    namespace = scope.namespace
    if fact is not None:
        plan = targets.fact(sql, namespace, find_fact(sql, namespace, fact))
    elif source is not None:
        plan = targets.source(sql, namespace, name_here(sql, scope, source))
    else:
        return targets.everything(sql, namespace)
    quoted = sources.extend(sql, namespace, plan)
    messages_and_runs.extend(sql, namespace, plan, quoted)
    return plan


def _apply(sql: Sql, scope: Scope, plan: Plan) -> None:
    namespace = scope.namespace
    tombstones.record(sql, namespace, plan)
    _apply_to_facts(sql, plan)
    _apply_to_sources(sql, namespace, plan)
    for thread in plan.threads:
        threads.remove(sql, thread)
    for _, message in plan.edited_messages:
        threads.rewrite(sql, message)
    runs.remove(sql, namespace.id, plan.runs)
    for run in plan.edited_runs:
        runs.save(sql, namespace.id, run.number, run.state, run.ended_at)
    ledger.remove_replies(sql, namespace.id, plan.replies)
    rename_after_erasure(sql, namespace.id, [*plan.facts], scope.now())
    checksums.add(sql, namespace.id, map(squashed, plan.shown))
    settings.add_to_counter(sql, namespace.id, "erasures")
    settings.add_to_total(sql, "erasures", 1)


def _apply_to_facts(sql: Sql, plan: Plan) -> None:
    reworded = [row for row in plan.reworded.values() if row.id not in plan.rows]
    occurrences.reword(sql, reworded)
    occurrences.remove(sql, [*plan.rows.values()])
    heirs = occurrences.replace_twins(sql, [*plan.rows.values()])
    unembedded = {row.id: row for row in (*reworded, *heirs)}
    jobs.add(sql, embedding_jobs(sorted(unembedded.values()), jobs.NO_RUN))
    occurrences.unlink_successors(sql, [*plan.facts])


def _apply_to_sources(sql: Sql, namespace: Namespace, plan: Plan) -> None:
    for capture, texts in plan.texts.items():
        captures.rewrite(sql, capture, *texts)
    for capture, title in plan.titles.items():
        captures.set_title(sql, capture, title)
    for capture, metadata in plan.metadata.items():
        captures.set_metadata(sql, namespace, capture, metadata)
    renamed = (c.id for name in plan.renamed for c in captures.of_source(sql, namespace, name))
    results.remove_digests(sql, namespace, results.holding(sql, {*plan.captures, *renamed}))
    # An edited result loses its raw text; each of its captures has a raw text of its own.
    results.remove_raws(sql, namespace, results.holding(sql, plan.captures))
    results.remove(sql, namespace, plan.results)
    captures.remove(sql, namespace, [*plan.dropped])
    for old, new in plan.renamed.items():
        captures.rename_source(sql, namespace, old, new)


def _remove_namespace(sql: Sql, scope: Scope) -> None:
    """Delete the rest of the namespace's data, except the cost ledger, which holds no text."""
    topics.replace_all(sql, scope.namespace.id, [])
    fact_ids.clear_kept_ids(sql, scope.namespace.id)
    checksums.clear(sql, scope.namespace.id)
    synced_files.clear(sql, scope.namespace.id)
    catalog.remove_namespace(sql, scope.namespace)
    for name in ("endings", "consolidated_at"):
        settings.set_counter(sql, scope.namespace.id, name, 0)


def _outcome(sql: Sql, scope: Scope, plan: Plan) -> Erasure:
    holding = topics.holding(sql, scope.namespace.id, [*plan.facts])
    every_topic = topics.of_namespace(sql, scope.namespace.id)
    outcome = Erasure(len(plan.facts))
    outcome.facts = tuple(plan.facts.values())
    outcome.sources = tuple(sorted(plan.sources))
    outcome.threads = tuple(thread.name for thread in plan.threads)
    outcome.runs = tuple(plan.runs)
    outcome.edited_sources = tuple(
        sorted({c.source for c in plan.captures.values()} - plan.sources)
    )
    outcome.edited_messages = tuple((t.name, message.number) for t, message in plan.edited_messages)
    outcome.edited_runs = tuple(run.number for run in plan.edited_runs)
    outcome.topics = tuple(topic.slug for topic in every_topic if topic.number in holding)
    outcome.replies = len(plan.replies)
    outcome.also_in = elsewhere.holding_the_same_words(sql, scope.namespace, plan)
    outcome.scrubbed = False
    return outcome
