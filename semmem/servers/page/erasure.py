"""Erasing on the page: what would go, and then what went."""

from typing import Any

from semmem.records import Erasure
from semmem.servers.app import Memory
from semmem.servers.page.arguments import Records
from semmem.store.tables import runs

_FACTS_SHOWN = 5


def preview(
    memory: Memory, scope: Records, fact: str | None = None, source: str | None = None
) -> dict[str, Any]:
    plan = memory.erase(fact=fact, source=source, dry_run=True)
    questions = {}
    with scope.read() as sql:
        for number in (*plan.runs, *plan.edited_runs):
            for _, report in runs.reports(sql, scope.namespace.id, number, 1):
                questions[report["run"]] = report["question"]
    return _shown(plan) | {"questions": questions}


def erase(memory: Memory, fact: str | None = None, source: str | None = None) -> dict[str, Any]:
    return _shown(memory.erase(fact=fact, source=source))


def _shown(erasure: Erasure) -> dict[str, Any]:
    return erasure.to_dict() | {"facts": erasure.facts[:_FACTS_SHOWN]}
