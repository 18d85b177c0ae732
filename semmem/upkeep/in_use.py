"""The tool results that something else still needs, however old they are."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from semmem.retrieve.named import captures_numbered
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace, capture_of
from semmem.store.tables import captures, links, results, retention, runs, threads
from semmem.store.tables.retention import Age
from semmem.text.times import DAY

_HANDLE = re.compile(r"\bR([0-9]{1,12})\b")


def reasons_to_keep(
    sql: Sql, namespace: Namespace, ages: Sequence[Age], cutoff: int
) -> dict[int, str]:
    """Why each of the results stays that must, by its number."""
    reasons: dict[int, str] = {}
    for reason, numbers in (
        *_needed_by_runs(sql, namespace, ages),
        *_named_in_threads(sql, namespace, cutoff),
        *_named_in_logs(sql, namespace, {age.number for age in ages if age.seen_at > cutoff}),
        ("a document or notes", [age.number for age in ages if not age.has_tool_output]),
    ):
        for number in numbers:
            reasons.setdefault(number, reason)
    # Or a failure that is kept would outlive the run which says that it was fixed.
    staying = (age for age in ages if age.number in reasons or age.seen_at > cutoff)
    earlier = {age.series: age.number for age in staying if not age.is_latest}
    for age in ages:
        if age.is_latest and age.series in earlier:
            reasons.setdefault(age.number, f"the latest run of R{earlier[age.series]}")
    return reasons


def _needed_by_runs(
    sql: Sql, namespace: Namespace, ages: Sequence[Age]
) -> Iterator[tuple[str, Iterable[int]]]:
    starts = retention.run_starts(sql, namespace.id)
    for run in runs.of_namespace(sql, namespace.id):
        if run.ended_at is not None:
            cited = _cited(sql, namespace, run.state)
            yield f"cited by the report run:{run.number}", results.holding(sql, cited)
            continue
        # A resumed run does not search again, so it needs whatever came in while it was at work.
        start = starts[run.number]
        end = (run.state or {}).get("saved_at", start + DAY)
        read = {age.number for age in ages if age.seen_at >= start and age.stored_at <= end}
        shown = {*map(capture_of, links.occurrences_of(sql, namespace.id, "run", run.number))}
        yield f"needed to resume run:{run.number}", read | results.holding(sql, shown)


def _cited(sql: Sql, namespace: Namespace, report: dict[str, Any]) -> set[int]:
    excerpts = (each for section in report["sections"] for each in section["excerpts"])
    # An early release's report names only the source.
    names = {each.get("capture") or each["label"] for each in excerpts}
    return {capture.id for name in names for capture in captures_numbered(sql, namespace, name)}


def _named_in_threads(
    sql: Sql, namespace: Namespace, cutoff: int
) -> Iterator[tuple[str, Iterable[int]]]:
    """A thread that goes on shows its stubs and digests to the model, which may follow them."""
    for thread in threads.of_namespace(sql, namespace.id):
        if thread.updated_at > cutoff or not thread.info().ended:
            window = threads.messages(sql, thread, thread.left_to)
            yield f"named in {thread.source}", _handles(each.content for each in window)


def _named_in_logs(
    sql: Sql, namespace: Namespace, recent: set[int]
) -> Iterator[tuple[str, Iterable[int]]]:
    """`purge` leaves a research log in a history, in the place of the results that it lists."""
    for log in captures.of_source(sql, namespace, captures.LOG_SOURCE):
        if log.is_log and recent & results.holding(sql, [log.id]):
            yield "named in a recent research log", _handles([captures.text(sql, log.id)])


def _handles(texts: Iterable[str]) -> set[int]:
    return {int(number) for text in texts for number in _HANDLE.findall(text)}
