"""The web page's view of one research run, and its downloads."""

from dataclasses import asdict
from typing import Any

from semmem.records import Bill
from semmem.research import as_html
from semmem.research.report import Report, layout_of, stored_report
from semmem.servers.page.arguments import Records, Whole, required
from semmem.store.tables import runs

_FORMATS = {"html": Report.to_html, "md": Report.to_markdown, "json": Report.to_json}


def shown(scope: Records, id: Whole) -> dict[str, Any]:
    report = _report(scope, id)
    layout = layout_of(report)
    article = as_html.article(layout, with_account=False)
    built = {"article": article, "excerpts": layout.excerpts, "bill": itemized(report.bill)}
    return report.to_dict() | built


def itemized(bill: Bill) -> dict[str, Any]:
    """Each `cost` is text: what was spent, and then what may come on top of it."""
    lines = [asdict(line) | {"cost": Bill((line,)).parts()} for line in bill.lines]
    return {"lines": lines, "cost": bill.parts()}


def exported(scope: Records, id: Whole, format: str) -> str:
    return required(_FORMATS.get(format), "format")(_report(scope, id))


def _report(scope: Records, number: int) -> Report:
    with scope.read() as sql:
        ended = runs.reports(sql, scope.namespace.id, number, 1)
    return stored_report(required(next((r for _, r in ended if r["run"] == number), None), "run"))
