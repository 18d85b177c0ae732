"""The routes of `semmem ui`: the page's files, and the views that give it data."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from semmem.research import as_html
from semmem.servers.guard import as_json
from semmem.servers.page import (
    erasure,
    evidence,
    listings,
    queries,
    reports,
    sources,
    uploads,
    versions,
)

# A view's parameters come from the request, as in any FastAPI route. It returns records or data.
_VIEWS: list[tuple[str, str, Callable[..., object]]] = [
    ("GET", "settings", evidence.settings),
    ("GET", "recall", evidence.recall),
    ("GET", "facts/{id}", evidence.fact),
    ("GET", "erasure", erasure.preview),
    ("DELETE", "erasure", erasure.erase),
    ("GET", "store", listings.store),
    ("GET", "sources", listings.sources),
    ("POST", "sources", uploads.add),
    ("GET", "embedding", uploads.still_to_embed),
    ("POST", "embedding", uploads.embed),
    ("GET", "source", versions.about),
    ("GET", "source/text", sources.text),
    ("GET", "source/changes", versions.changes),
    ("GET", "source/tables", queries.tables),
    ("GET", "query", queries.query),
    ("GET", "source/facts", listings.facts_of_source),
    ("GET", "threads", listings.threads),
    ("GET", "thread", listings.thread),
    ("GET", "topics", listings.topics),
    ("GET", "topic", listings.topic),
    ("GET", "runs", listings.runs),
    ("GET", "run", reports.shown),
    ("GET", "run/export", reports.exported),
]


def _in_json(view: Callable[..., object]) -> Callable[..., Response]:
    @wraps(view)
    def route(**parameters: object) -> Response:
        return as_json(view(**parameters))

    return route


router = APIRouter(include_in_schema=False)
for method, path, view in _VIEWS:
    router.add_api_route(f"/api/{path}", _in_json(view), methods=[method], response_model=None)
router.add_api_route("/report.css", lambda: FileResponse(as_html.STYLE))
router.frontend("/", directory=Path(__file__).with_name("static"), fallback=None)
