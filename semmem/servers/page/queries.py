"""The page's box for SQL: a source's tables, and a query's rows."""

from typing import Any

from semmem import present
from semmem.retrieve.query.databases import queryable
from semmem.retrieve.query.statements import answered, as_text
from semmem.servers.page.arguments import Records
from semmem.servers.page.versions import InView
from semmem.tables import Table
from semmem.text.printing import shorten

ROWS_SHOWN = 200
_LONGEST_CELL = 1_000
_MOST_LABELS, _LONGEST_LABEL = 100, 100


def tables(scope: Records, versions: InView) -> list[dict[str, Any]]:
    capture, run = versions.shown
    with scope.read() as sql:
        found = queryable(sql, scope, present.citation(run.handle if run else capture.label))
    lines = {
        "name": found.lines_name,
        "title": "Every line",
        "size": found.text.removesuffix("\n").count("\n") + 1,
        "columns": [("n", "integer"), ("text", "text")],
    }
    return [*map(_described, found.tables), lines]


def _described(table: Table) -> dict[str, Any]:
    types = {each.name: f"{each.type} {each.unit}".strip() for each in table.columns}
    # A document's table is known by its rows' labels, such as "Total assets".
    labels = table.columns[0].written[:_MOST_LABELS] if table.form == "rows" else ()
    return {
        "labels": [shorten(str(each), _LONGEST_LABEL) for each in labels if each],
        "name": table.name,
        "title": table.title,
        "size": table.size,
        "parent": table.parent and table.parent.name,
        "columns": [(name, types.get(name, "integer")) for name in table.header],
    }


def query(scope: Records, sql: str = "") -> dict[str, Any]:
    """Not `memory.query`, which would count a person's reading as tokens that a model read back."""
    answer, _, cautions = answered(scope, sql, ROWS_SHOWN, lists_tables=False)
    return {
        "columns": answer.columns,
        # As text, since JavaScript would round a long integer.
        "rows": [
            [None if value is None else shorten(as_text(value), _LONGEST_CELL) for value in row]
            for row in answer.rows
        ],
        "total": answer.total,
        "cautions": [each.words for each in cautions],
    }
