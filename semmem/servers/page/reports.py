"""The web page's view of one research run, and its downloads."""

from typing import Any

from semmem.research import as_html
from semmem.research.report import Report, layout_of, stored_report
from semmem.servers.app import Memory
from semmem.servers.page.arguments import Whole, required
from semmem.store.tables import runs

_FORMATS = {"html": Report.to_html, "md": Report.to_markdown, "json": Report.to_json}


def shown(memory: Memory, id: Whole) -> dict[str, Any]:
    report = _report(memory, id)
    layout = layout_of(report)
    article = as_html.article(layout, with_account=False)
    return report.to_dict() | {"article": article, "excerpts": layout.excerpts}


def exported(memory: Memory, id: Whole, format: str) -> str:
    return required(_FORMATS.get(format), "format")(_report(memory, id))


def _report(memory: Memory, number: int) -> Report:
    scope = memory._scope
    with scope.read() as sql:
        ended = runs.reports(sql, scope.namespace.id, number, 1)
    return stored_report(required(next((r for _, r in ended if r["run"] == number), None), "run"))
