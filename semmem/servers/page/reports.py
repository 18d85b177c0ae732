"""The web page's view of one research run, and its downloads."""

from dataclasses import replace
from typing import Any

from semmem.research import as_html
from semmem.research.report import Report, layout_of, stored_report
from semmem.servers.app import Memory
from semmem.servers.page.arguments import Whole, required
from semmem.store import browsing
from semmem.store.ids import fact_name
from semmem.store.tables import runs

_FORMATS = {"html": Report.to_html, "md": Report.to_markdown, "json": Report.to_json}


def shown(memory: Memory, id: Whole) -> dict[str, Any]:
    scope, report = memory._scope, _report(memory, id)
    layout = layout_of(report)
    excerpts = dict(layout.excerpts)
    with scope.read() as sql:
        # A report of format 1 did not record its quotes' facts.
        for each in [each for each in excerpts.values() if not each.fact]:
            fact = browsing.fact_saying(sql, scope.namespace.source_id(each.source), each.text)
            excerpts[each.number] = replace(each, fact=fact_name(fact) if fact else None)
    article = as_html.article(layout, with_account=False)
    return report.to_dict() | {"article": article, "excerpts": excerpts}


def exported(memory: Memory, id: Whole, format: str) -> str:
    return required(_FORMATS.get(format), "format")(_report(memory, id))


def _report(memory: Memory, number: int) -> Report:
    scope = memory._scope
    with scope.read() as sql:
        ended = runs.reports(sql, scope.namespace.id, number, 1)
    return stored_report(required(next((r for _, r in ended if r["run"] == number), None), "run"))
