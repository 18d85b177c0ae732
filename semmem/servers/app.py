"""Makes a server of a router: a memory for each namespace, a status for each error, the guard."""

import logging
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from semmem import __version__, limits
from semmem.errors import BudgetError, InputError, NotFoundError, SemmemError
from semmem.memory import AgentMemory
from semmem.servers.guard import failure, guarded
from semmem.servers.tokens import Grant, Tokens

_log = logging.getLogger("semmem")

# A memory that falls out of the cache closes once its last request has ended.
_OPEN_NAMESPACES = 1_000
_STATUSES = {NotFoundError: 404, InputError: 400, BudgetError: 422, SemmemError: 503}


def build_app(
    router: APIRouter, open_memory: Callable[[str], AgentMemory], default: str, tokens: Tokens
) -> ASGIApp:
    """`open_memory` opens a namespace, and `default` is the one for a request that names none."""
    memories, opening = lru_cache(_OPEN_NAMESPACES)(open_memory), threading.Lock()

    def memory_for(grant: Grant, namespace: str | None) -> AgentMemory:
        namespace = namespace or grant.only or default
        if not grant.opens(namespace):
            raise HTTPException(403, f"This token does not open the namespace {namespace!r}.")
        with opening:  # opened twice, ":memory:" would be two stores, and one would be lost
            return memories(namespace)

    app = FastAPI(
        title="semmem",
        version=__version__,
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
    return guarded(app, tokens)


def _memory(
    request: Request,
    namespace: Annotated[
        str | None,
        Query(
            min_length=1,
            max_length=limits.NAME_CHARACTERS,
            description="Default: the token's, if it opens only one; else the server's.",
        ),
    ] = None,
) -> AgentMemory:
    memory: AgentMemory = request.app.state.memory_for(request.state.grant, namespace)
    return memory


# A route's parameter of this type is the namespace that was asked for, if the token opens it.
Memory = Annotated[AgentMemory, Depends(_memory)]


async def _our_error(_: Request, error: SemmemError) -> Response:
    status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
    if status == 503:
        _log.error("%s", error)
    return failure(status, str(error))


async def _http_error(_: Request, error: HTTPException) -> Response:
    response = failure(error.status_code, error.detail)
    response.headers.update(error.headers or {})
    return response


async def _invalid_request(request: Request, error: RequestValidationError) -> Response:
    if isinstance(error.body, bytes):
        return failure(422, "Send the body as JSON, with Content-Type: application/json.")

    if error.errors()[0]["type"] == "json_invalid":
        return failure(422, f"The body is not JSON: {error.errors()[0]['ctx']['error']}.")

    def described(problem: dict[str, Any]) -> str:
        return f"{'.'.join(map(str, problem['loc'][1:] or problem['loc']))}: {problem['msg']}."

    return failure(422, " ".join(map(described, error.errors()[:5])))
