"""The web page's view of one research run, and its downloads."""

from typing import Any

from semmem.research import as_html
from semmem.research.report import Report, layout_of, stored_report
from semmem.servers.page.arguments import Records, Whole, required
from semmem.store.tables import runs

_FORMATS = {"html": Report.to_html, "md": Report.to_markdown, "json": Report.to_json}


def shown(scope: Records, id: Whole) -> dict[str, Any]:
    report = _report(scope, id)
    layout = layout_of(report)
    article = as_html.article(layout, with_account=False)
    return report.to_dict() | {"article": article, "excerpts": layout.excerpts}


def exported(scope: Records, id: Whole, format: str) -> str:
    return required(_FORMATS.get(format), "format")(_report(scope, id))


def _report(scope: Records, number: int) -> Report:
    with scope.read() as sql:
        ended = runs.reports(sql, scope.namespace.id, number, 1)
    return stored_report(required(next((r for _, r in ended if r["run"] == number), None), "run"))
