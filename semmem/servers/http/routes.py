"""The routes of `semmem serve`: one for each of the memory's calls."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool

from semmem import limits
from semmem.records import Context, Fact, Hit, Page, Receipt, Rows, SourceInfo
from semmem.servers.app import Memory
from semmem.servers.guard import as_json
from semmem.servers.http import bodies

_FAILURES = {
    400: "An argument cannot be used. Nothing was changed.",
    401: "A token is needed.",
    403: "The token does not open this namespace.",
    404: "The namespace has no such source, handle or fact.",
    413: f"The body is over {limits.SOURCE_BYTES:,} bytes.",
    422: "The request does not fit its schema, or a budget is too small.",
    503: "The store or a model failed.",
}
_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

router = APIRouter(
    # Only for the description: the guard checks the token before it reads a body.
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={
        status: {"model": bodies.Failure, "description": meaning}
        for status, meaning in _FAILURES.items()
    },
    generate_unique_id_function=lambda route: route.name,
)


@router.get("/", include_in_schema=False)
def home() -> Response:
    return RedirectResponse("openapi.json")


@router.post("/v1/remember", response_model=Fact)
def remember(memory: Memory, body: bodies.Remember) -> Response:
    """Store one fact as written."""
    return as_json(memory.remember(**dict(body)))


@router.post("/v1/forget", response_model=list[Fact])
def forget(memory: Memory, body: bodies.Forget) -> Response:
    """Close a fact that is no longer true. It stays on record."""
    return as_json(memory.forget(body.fact))


@router.post("/v1/ingest", response_model=Receipt)
def ingest(memory: Memory, body: bodies.Ingest) -> Response:
    """Store every fact in some text or data."""
    return as_json(memory.ingest(**dict(body)))


@router.post(
    "/v1/ingest/file",
    response_model=Receipt,
    openapi_extra={"requestBody": {"required": True, "content": _BYTES}},
)
async def ingest_file(
    memory: Memory, request: Request, details: Annotated[bodies.Document, Depends()]
) -> Response:
    """Store every fact in a file, which is the body. The suffix of `source` names its format."""
    given: dict[str, Any] = dict(details)
    return as_json(await run_in_threadpool(memory.ingest, await request.body(), **given))


@router.post("/v1/offload", response_model=bodies.Digest)
def offload(memory: Memory, body: bodies.Offload) -> Response:
    """Store a tool's result, and get the digest that the model should see instead."""
    return as_json({"digest": memory.offload(**dict(body))})


@router.post("/v1/purge", response_model=bodies.Purged)
def purge(memory: Memory, body: bodies.Purge) -> Response:
    """Store a history's tool results, and get it back with stubs in their place."""
    return as_json({"messages": memory.purge(**dict(body))})


@router.post("/v1/search", response_model=list[Hit])
def search(memory: Memory, body: bodies.Search) -> Response:
    """List the facts that best match a query."""
    return as_json(memory.search(**dict(body)))


@router.post("/v1/recall", response_model=Context)
def recall(memory: Memory, body: bodies.Recall) -> Response:
    """Get the best cited evidence that fits a token budget."""
    return as_json(memory.recall(**dict(body)))


@router.post("/v1/read", response_model=Page)
def read(memory: Memory, body: bodies.Read) -> Response:
    """Get a page of stored text, or rows picked from its tables."""
    return as_json(memory.read(**dict(body)))


@router.post("/v1/query", response_model=Rows)
def query(memory: Memory, body: bodies.Query) -> Response:
    """Answer one SQLite SELECT over stored results and sources."""
    return as_json(memory.query(**dict(body)))


@router.get("/v1/sources", response_model=list[SourceInfo])
def sources(
    memory: Memory,
    prefix: str | None = None,
    limit: Annotated[int, Query(ge=1)] = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """List the stored sources, the newest first."""
    return as_json(memory.sources(prefix=prefix, limit=limit, offset=offset))


@router.post("/v1/erase", response_model=bodies.Erased)
def erase(memory: Memory, body: bodies.Erase) -> Response:
    """Permanently delete a fact, a source or the namespace, with all that was derived from it."""
    return as_json(memory.erase(**dict(body)).to_dict())
