"""The page and its data over HTTP, for a browser on this machine alone."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from semmem.errors import NotFoundError, SemmemError
from semmem.memory import AgentMemory
from semmem.records import json_form
from semmem.servers.page import evidence, listings

_HEADERS = {
    # With Trusted Types on and no policy, the browser refuses to parse any string as markup.
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # erased text must not live on in the browser's cache
}
_View = Callable[[AgentMemory, dict[str, str]], object]
_VIEWS: list[tuple[str, str, _View]] = [
    ("GET", "settings", evidence.settings),
    ("GET", "recall", evidence.recall),
    ("GET", "facts/{id}", evidence.fact),
    ("DELETE", "facts/{id}", lambda memory, given: {"erased": memory.erase(fact=given["id"])}),
    ("GET", "store", listings.store),
    ("GET", "sources", listings.sources),
    ("GET", "source", listings.source),
    ("GET", "threads", listings.threads),
    ("GET", "thread", listings.thread),
    ("GET", "topics", listings.topics),
    ("GET", "topic", listings.topic),
    ("GET", "runs", listings.runs),
    ("GET", "run", listings.run),
]


def build_app(memory: AgentMemory) -> Starlette:
    routes = [
        Route(f"/api/{path}", _endpoint(memory, view), methods=[method])
        for method, path, view in _VIEWS
    ]
    page = Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return Starlette(routes=[*routes, page], middleware=[Middleware(BaseHTTPMiddleware, _guard)])


def _endpoint(memory: AgentMemory, view: _View) -> Callable[[Request], Awaitable[Response]]:
    async def answer(request: Request) -> Response:
        found: Any
        try:
            given = {**request.query_params, **request.path_params}
            found, status = await run_in_threadpool(view, memory, given), 200
        except SemmemError as error:
            status = 400 if isinstance(error, ValueError) else 500
            found, status = {"error": str(error)}, 404 if type(error) is NotFoundError else status
        return Response(json.dumps(found, default=json_form), status, media_type="application/json")

    return answer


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
