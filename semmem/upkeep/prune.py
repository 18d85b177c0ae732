"""`prune`: remove old tool results, and give back their space.

Unlike an erasure it blanks nothing and leaves no tombstone, so the same output can be stored again.
"""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from semmem.errors import InputError, StoreError
from semmem.records import Progress
from semmem.runtime.scope import Scope
from semmem.store import disk
from semmem.store.db.protocol import Sql
from semmem.store.tables import captures, ledger, links, occurrences, results, retention, settings
from semmem.store.tables.settings import WHOLE_STORE
from semmem.text.times import DAY
from semmem.upkeep.consolidation import rename_after_erasure
from semmem.upkeep.in_use import reasons_to_keep
from semmem.upkeep.markdown_files import write_files

# One transaction's work, for which other writers wait.
_RESULTS_AT_ONCE = 200
_CHARACTERS_AT_ONCE = 400_000
# A writer that waits for SQLite looks ten times a second, and would miss a shorter gap.
_PAUSE_SECONDS = 0.12
# Counts the batches whose space is yet to be given back, so that a stopped prune is finished later.
_UNSHRUNK = "pruned since shrinking"


@dataclass(frozen=True)
class OldResult:
    handle: str
    source: str
    kept_because: str | None = None


@dataclass
class Pruning:
    """What went, or would go in a dry run, and which old results stay."""

    dry_run: bool
    removed: list[OldResult] = field(default_factory=list)
    kept: list[OldResult] = field(default_factory=list)
    # How many results are not old enough.
    newer: int = 0
    # The whole store's size.
    disk_bytes_before: int = 0
    disk_bytes_after: int = 0
    # Why the files could not be made smaller, if so. The results are gone all the same.
    not_shrunk: str | None = None


def prune(scope: Scope, days: float, dry_run: bool, progress: Progress | None = None) -> Pruning:
    if not 0 <= days < math.inf:
        raise InputError(f"The age must be a number of days, 0 or more, not {days}.")
    cutoff = scope.now() - round(min(days, 1e7) * DAY)
    outcome = Pruning(dry_run)
    with scope.read() as sql:
        outcome.disk_bytes_before = disk.of_store(sql, scope.store)
        waiting = [number for number, kept in _old(sql, scope, cutoff).items() if not kept]
        if dry_run:
            outcome.removed = [_described(sql, scope, number) for number in waiting]
    if not dry_run:
        _remove_in_batches(scope, cutoff, waiting, outcome, progress)
        try:
            _shrink(scope)
        except StoreError as error:
            outcome.not_shrunk = str(error)
    with scope.read() as sql:
        old = _old(sql, scope, cutoff)
        outcome.kept = [_described(sql, scope, number, why) for number, why in old.items() if why]
        outcome.newer = results.count(sql, scope.namespace) - len(old)
        outcome.disk_bytes_after = disk.of_store(sql, scope.store)
    return outcome


def _old(sql: Sql, scope: Scope, cutoff: int) -> dict[int, str | None]:
    """The results last given by `cutoff`, each with the reason why it stays, if it does."""
    ages = retention.ages(sql, scope.namespace.id)
    reasons = reasons_to_keep(sql, scope.namespace, ages, cutoff)
    return {age.number: reasons.get(age.number) for age in ages if age.seen_at <= cutoff}


def _remove_in_batches(
    scope: Scope, cutoff: int, waiting: Sequence[int], outcome: Pruning, progress: Progress | None
) -> None:
    done = 0
    while done < len(waiting):
        if done:
            time.sleep(_PAUSE_SECONDS)
        with scope.write() as sql:
            # Since the last look, another process may have cited a result, or been given it again.
            old = _old(sql, scope, cutoff)
            going, characters = [], 0
            for number in waiting[done : done + _RESULTS_AT_ONCE]:
                done += 1
                if number in old and old[number] is None:
                    going.append(number)
                    parts = results.captures_of(sql, scope.namespace, number)
                    characters += captures.length(sql, parts)
                if characters >= _CHARACTERS_AT_ONCE:
                    break
            outcome.removed += (_described(sql, scope, number) for number in going)
            _remove(sql, scope, going)
        if progress:
            progress(done, len(waiting))


def _remove(sql: Sql, scope: Scope, numbers: list[int]) -> None:
    namespace = scope.namespace
    ids = retention.only_in(sql, namespace.id, numbers)
    rows = [row for id_ in ids for row in occurrences.of_capture(sql, id_)]
    occurrences.remove(sql, rows)
    facts = {row.fact for row in rows}
    gone = [*facts - {row.fact for row in occurrences.of_facts(sql, facts)}]
    occurrences.unlink_successors(sql, gone)
    # No later erasure could find the topic names and cached replies that were made from them.
    rename_after_erasure(sql, namespace.id, gone, scope.now())
    made = (link for link in links.into_captures(sql, namespace.id, ids) if link.capture in ids)
    ledger.remove_replies(sql, namespace.id, [link.owner for link in made if link.kind == "reply"])
    results.remove(sql, namespace, numbers)
    captures.remove(sql, namespace, ids)
    # This makes every process drop what it remembers of results, such as the stubs of `purge`.
    settings.add_to_counter(sql, namespace.id, "erasures")
    settings.add_to_total(sql, _UNSHRUNK, 1)


def _shrink(scope: Scope) -> None:
    store = scope.store
    with scope.read() as sql:
        batches = settings.counter(sql, WHOLE_STORE, _UNSHRUNK)
    if not batches:
        return
    write_files(scope)
    store.tidy(threading.Event())  # which builds the vector index anew
    store.local_index.delete_idle()
    with store.database.write(WHOLE_STORE) as sql:
        sql.compact_keywords()
    store.database.scrub()
    with store.database.write(WHOLE_STORE) as sql:
        left = settings.counter(sql, WHOLE_STORE, _UNSHRUNK) - batches
        settings.set_counter(sql, WHOLE_STORE, _UNSHRUNK, max(left, 0))


def _described(sql: Sql, scope: Scope, number: int, kept_because: str | None = None) -> OldResult:
    found = captures.by_id(sql, results.captures_of(sql, scope.namespace, number))
    names = {capture.source for capture in found.values()}
    source = names.pop() if len(names) == 1 else f"{len(names)} sources"
    return OldResult(f"R{number}", source, kept_because)
