"""The application: its guard, its errors, and a memory for each namespace."""

import logging
from collections.abc import Callable
from functools import lru_cache
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from semmem import limits
from semmem.errors import BudgetError, InputError, NotFoundError, SemmemError
from semmem.memory import AgentMemory
from semmem.servers.http.access import Grant, Tokens
from semmem.servers.http.routes import as_json, router
from semmem.servers.listening import is_loopback

_log = logging.getLogger("semmem")

# A memory that falls out of the cache closes once its last request has ended.
_OPEN_NAMESPACES = 1_000
_OPEN_TO_ALL = ("/health", "/openapi.json")
_STATUSES = {NotFoundError: 404, InputError: 400, BudgetError: 422}


def build_app(open_memory: Callable[[str], AgentMemory], default: str, tokens: Tokens) -> ASGIApp:
    """With no `tokens`, any program on this machine may use any namespace."""
    memories = lru_cache(_OPEN_NAMESPACES)(open_memory)

    def memory_for(grant: Grant, namespace: str | None) -> AgentMemory:
        namespace = namespace or grant.only or default
        if not grant.opens(namespace):
            raise HTTPException(403, f"This token does not open the namespace {namespace!r}.")
        return memories(namespace)

    app = FastAPI(
        title="semmem",
        version=version("semmem"),
        summary="Semantic memory for research agents: cited evidence within a token budget",
        docs_url=None,  # these pages load their scripts from other sites
        redoc_url=None,
        exception_handlers={
            SemmemError: _our_error,
            HTTPException: _http_error,
            RequestValidationError: _invalid_request,
        },
    )
    app.state.memory_for = memory_for
    app.include_router(router)
    app.get("/health", operation_id="health")(_health)
    return _guarded(RequestBodyLimitMiddleware(app, limits.SOURCE_BYTES), tokens)


async def _health() -> str:
    return "ok"


def _guarded(app: ASGIApp, tokens: Tokens) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and scope["path"] not in _OPEN_TO_ALL:
            request = Request(scope)
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            grant = tokens.grant_of(token.strip()) if scheme.lower() == "bearer" else None
            request.state.grant = grant if tokens else Grant(("*",))
            refusal = _refusal(request, tokens)
        await (refusal or app)(scope, receive, send)

    return guard


def _refusal(request: Request, tokens: Tokens) -> Response | None:
    if request.state.grant is None:
        response = _failure(401, "Send a token from SEMMEM_TOKENS as Authorization: Bearer TOKEN.")
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
    if not tokens and not _is_from_a_local_program(request):
        return _failure(403, "Without tokens, only programs on this machine are served, not pages.")
    length = request.headers.get("content-length", "")
    if length.isdecimal() and int(length) > limits.SOURCE_BYTES:
        return _failure(413, f"The body is over the limit of {limits.SOURCE_BYTES:,} bytes.")
    return None


def _is_from_a_local_program(request: Request) -> bool:
    """The Host check stops DNS rebinding, and the others stop requests from a web page."""
    try:
        host = urlsplit(f"//{request.headers.get('host', '')}").hostname
    except ValueError:
        return False
    is_a_page = (
        "origin" in request.headers or request.headers.get("sec-fetch-site", "none") != "none"
    )
    return is_loopback(host or "") and not is_a_page


def _failure(status: int, message: str) -> Response:
    return as_json({"error": message}, status)


async def _our_error(_: Request, error: SemmemError) -> Response:
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 503)
    if status == 503:
        _log.error("%s", error)
    return _failure(status, str(error))


async def _http_error(_: Request, error: HTTPException) -> Response:
    response = _failure(error.status_code, error.detail)
    response.headers.update(error.headers or {})
    return response


async def _invalid_request(request: Request, error: RequestValidationError) -> Response:
    if isinstance(error.body, bytes):
        return _failure(422, "Send the body as JSON, with Content-Type: application/json.")

    if error.errors()[0]["type"] == "json_invalid":
        return _failure(422, f"The body is not JSON: {error.errors()[0]['ctx']['error']}.")

    def described(problem: dict[str, Any]) -> str:
        return f"{'.'.join(map(str, problem['loc'][1:] or problem['loc']))}: {problem['msg']}."

    return _failure(422, " ".join(map(described, error.errors()[:5])))
