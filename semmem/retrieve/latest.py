"""The latest tool results and the documents, for a model that has lost a handle or a label."""

from collections.abc import Sequence

from semmem import checks
from semmem.present import Notice, Say, Source, fit, joined
from semmem.retrieve.named import captures_numbered
from semmem.retrieve.passages import source_of
from semmem.retrieve.runs import marked
from semmem.runtime.projects import sees
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.tables import captures, repeats
from semmem.store.tables.repeats import Run

_TOKENS_AT_LEAST = 10
_MICROSECONDS = {"days": 86_400e6, "hours": 3_600e6, "minutes": 60e6}


def latest_results(scope: Scope, offset: int, budget: int) -> str:
    """A line for each call's latest, the newest first, and then for each document."""
    checks.number(offset, "offset")
    with scope.read() as sql:
        every = repeats.listed(sql, scope.namespace)
        runs = [run for run in every if sees(scope.project, run.project)]
        stored: list[Run | int] = [*runs, *captures.documents_in(sql, scope.namespace)]
        listed = [
            _described(sql, scope, each) if isinstance(each, Run) else _document(sql, each)
            for each in stored[offset:][: budget // _TOKENS_AT_LEAST]
        ]
    total, kinds = len(stored), "results" if stored == runs else "results and documents"

    def mark(shown: Sequence[Source]) -> list[Notice]:
        end = offset + len(shown)
        more = Say.CONTINUES(end) if end < total else None
        return [joined(Say.SHOWN(len(shown), total, kinds), more)]

    return fit(listed, list, budget, scope.count, mark=mark).text


def _described(sql: Sql, scope: Scope, run: Run) -> Source:
    found = captures_numbered(sql, scope.namespace, run.handle)
    name = source_of(marked(scope, found[0], run)).description
    if others := len({each.source for each in found}) - 1:
        name += f" and {others} more"
    size = captures.length(sql, [each.id for each in found])
    age = _age(scope.now() - run.seen_at)
    return Source(run.handle, f"{name}; {age}; {size:,} characters")


def _document(sql: Sql, capture: int) -> Source:
    source, size = (
        source_of(captures.by_id(sql, [capture])[capture]),
        captures.length(sql, [capture]),
    )
    return Source(source.label, f"{source.description}; {size:,} characters")


def _age(microseconds: int) -> str:
    for unit, length in _MICROSECONDS.items():
        if microseconds >= 2 * length:
            return f"{int(microseconds / length)} {unit} ago"
    return "just now"
