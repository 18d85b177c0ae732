"""The page and its data over HTTP, for a browser on this machine alone."""

import json
from collections.abc import Awaitable, Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from semmem import limits
from semmem.errors import NotFoundError, SemmemError
from semmem.memory import AgentMemory
from semmem.records import json_form
from semmem.research import as_html
from semmem.servers.page import evidence, listings, reports, sources
from semmem.servers.page.arguments import Given

_HEADERS = {
    # With Trusted Types on and no policy, the browser refuses to parse any string as markup.
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # erased text must not live on in the browser's cache
}
_OPEN_NAMESPACES = 50
_View = Callable[..., object]
# A view takes the memory and the request's parameters. One under POST also takes the body.
_VIEWS: list[tuple[str, str, _View]] = [
    ("GET", "settings", evidence.settings),
    ("GET", "recall", evidence.recall),
    ("GET", "facts/{id}", evidence.fact),
    ("DELETE", "facts/{id}", lambda memory, given: memory.erase(fact=given["id"]).to_dict()),
    ("GET", "store", listings.store),
    ("GET", "sources", listings.sources),
    ("POST", "sources", sources.add),
    ("GET", "embedding", sources.still_to_embed),
    ("POST", "embedding", lambda memory, *_: memory.flush()),
    ("GET", "source", sources.text),
    ("GET", "source/facts", listings.facts_of_source),
    ("GET", "source/erasure", partial(sources.erase, dry_run=True)),
    ("DELETE", "source", sources.erase),
    ("GET", "threads", listings.threads),
    ("GET", "thread", listings.thread),
    ("GET", "topics", listings.topics),
    ("GET", "topic", listings.topic),
    ("GET", "runs", listings.runs),
    ("GET", "run", reports.shown),
    ("GET", "run/export", reports.exported),
]


def build_app(memory: AgentMemory, open_memory: Callable[[str], AgentMemory]) -> Starlette:
    """`open_memory` opens the store's other namespaces."""
    others = lru_cache(_OPEN_NAMESPACES)(open_memory)

    def answer(view: _View, given: Given, *body: bytes) -> object:
        namespace = given.get("namespace") or memory.namespace
        return view(memory if namespace == memory.namespace else others(namespace), given, *body)

    routes = [
        Route(f"/api/{path}", _endpoint(partial(answer, view)), methods=[method])
        for method, path, view in _VIEWS
    ]
    style = Route("/report.css", lambda _: FileResponse(as_html.STYLE))
    page = Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    guard = Middleware(BaseHTTPMiddleware, _guard)
    return Starlette(routes=[*routes, style, page], middleware=[guard])


def _endpoint(view: _View) -> Callable[[Request], Awaitable[Response]]:
    async def answer(request: Request) -> Response:
        found: Any
        try:
            given = {**request.query_params, **request.path_params}
            body = [await _body(request)] if request.method == "POST" else []
            found, status = await run_in_threadpool(view, given, *body), 200
        except SemmemError as error:
            status = 400 if isinstance(error, ValueError) else 500
            found, status = {"error": str(error)}, 404 if type(error) is NotFoundError else status
        if isinstance(found, Response):
            return found
        return Response(json.dumps(found, default=json_form), status, media_type="application/json")

    return answer


async def _body(request: Request) -> bytes:
    """Just enough of a body that is too large for `ingest` to refuse it.

    The rest is read and dropped, since a browser shows no reply until it has sent everything.
    """
    body = bytearray()
    async for piece in request.stream():
        body += piece[: max(limits.SOURCE_BYTES + 1 - len(body), 0)]
    return bytes(body)


async def _guard(request: Request, proceed: RequestResponseEndpoint) -> Response:
    if _is_from_our_page(request):
        response = await proceed(request)
    else:
        response = PlainTextResponse("Open this page at http://127.0.0.1 and its port.", 403)
    response.headers.update(_HEADERS)
    return response


def _is_from_our_page(request: Request) -> bool:
    """The Host check stops DNS rebinding, and the Origin checks stop cross-site requests."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    name, _, port = host.partition(":")
    if name not in ("127.0.0.1", "localhost") or (port and not port.isdecimal()):
        return False
    if origin is not None or request.method not in ("GET", "HEAD"):
        return origin == f"http://{host}"
    is_data = request.url.path.startswith("/api/")
    return not is_data or request.headers.get("sec-fetch-site") in (None, "none", "same-origin")
