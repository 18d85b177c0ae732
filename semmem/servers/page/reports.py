"""The web page's view of one research run, and its downloads."""

from dataclasses import replace
from typing import Any

from starlette.responses import Response

from semmem.memory import AgentMemory
from semmem.research import as_html
from semmem.research.report import Report, layout_of, stored_report
from semmem.servers.page.arguments import Given, required, whole
from semmem.store import browsing
from semmem.store.ids import fact_name
from semmem.store.tables import runs

_FORMATS = {"html": Report.to_html, "md": Report.to_markdown, "json": Report.to_json}


def shown(memory: AgentMemory, given: Given) -> dict[str, Any]:
    scope, report = memory._scope, _report(memory, given)
    layout = layout_of(report)
    excerpts = dict(layout.excerpts)
    with scope.read() as sql:
        # A report of format 1 did not record its quotes' facts.
        for each in [each for each in excerpts.values() if not each.fact]:
            fact = browsing.fact_saying(sql, scope.namespace.source_id(each.source), each.text)
            excerpts[each.number] = replace(each, fact=fact_name(fact) if fact else None)
    article = as_html.article(layout, with_account=False)
    return report.to_dict() | {"article": article, "excerpts": excerpts}


def exported(memory: AgentMemory, given: Given) -> Response:
    suffix, report = given.get("format", ""), _report(memory, given)
    text = required(_FORMATS.get(suffix), "format")(report)
    disposition = {"Content-Disposition": f'attachment; filename="report-{report.run}.{suffix}"'}
    return Response(text, headers=disposition, media_type="application/octet-stream")


def _report(memory: AgentMemory, given: Given) -> Report:
    scope, number = memory._scope, whole(given, "id", 0)
    with scope.read() as sql:
        ended = runs.reports(sql, scope.namespace.id, number, 1)
    return stored_report(required(next((r for _, r in ended if r["run"] == number), None), "run"))
