"""The latest tool results, for a model that has lost a handle."""

from collections.abc import Sequence

from semmem import checks
from semmem.present import Notice, Say, Source, fit, joined
from semmem.retrieve.named import captures_numbered
from semmem.retrieve.passages import source_of
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.tables import captures, results

_TOKENS_AT_LEAST = 10
_MICROSECONDS = {"days": 86_400e6, "hours": 3_600e6, "minutes": 60e6}


def latest_results(scope: Scope, offset: int, budget: int) -> str:
    """A line for each, the newest first, with its handle, source, age and size."""
    checks.number(offset, "offset")
    with scope.read() as sql:
        total = results.count(sql, scope.namespace)
        numbers = results.latest(sql, scope.namespace, budget // _TOKENS_AT_LEAST, offset)
        listed = [_described(sql, scope, f"R{number}") for number in numbers]

    def mark(shown: Sequence[Source]) -> list[Notice]:
        end = offset + len(shown)
        more = Say.CONTINUES(end) if end < total else None
        return [joined(Say.SHOWN(len(shown), total, "results"), more)]

    return fit(listed, list, budget, scope.count, mark=mark).text


def _described(sql: Sql, scope: Scope, handle: str) -> Source:
    found = captures_numbered(sql, scope.namespace, handle)
    name, others = source_of(found[0]).description, len({each.source for each in found}) - 1
    if others:
        name += f" and {others} more"
    size = captures.length(sql, [each.id for each in found])
    age = _age(scope.now() - max(each.recorded_at for each in found))
    return Source(handle, f"{name}; {age}; {size:,} characters")


def _age(microseconds: int) -> str:
    for unit, length in _MICROSECONDS.items():
        if microseconds >= 2 * length:
            return f"{int(microseconds / length)} {unit} ago"
    return "just now"
