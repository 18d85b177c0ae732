"""Adding files and pasted text on the page."""

from itertools import count
from pathlib import PurePosixPath
from typing import Annotated, Any

from fastapi import Depends, Request

from semmem.ingest.pipeline import Details, prepare
from semmem.ingest.write import Batch, write
from semmem.memory import scope_of, session_of
from semmem.servers.app import Memory
from semmem.servers.page.arguments import Records
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, jobs
from semmem.store.tables.captures import NewCapture


async def _body(request: Request) -> bytes:
    return await request.body()


def add(
    memory: Memory, content: Annotated[bytes, Depends(_body)], name: str = "", replace: bool = False
) -> dict[str, Any]:
    """Store it, and leave its embedding queued. Only with `replace` may it displace other text."""
    scope = scope_of(memory)
    batch = prepare(scope, content, Details(name if name.strip() else None))
    with scope.write() as sql:
        if not replace and (taken := _displaced(sql, scope.namespace, batch)):
            # Content that names its own source would not get the other name.
            free = _free_name(sql, scope.namespace, name) if taken == name else None
            return {"taken": taken, "free": free}
        written = write(sql, scope, batch)
    session_of(memory).wrote()
    counts = {key: getattr(written, key) for key in ("stored", "merged", "closed", "secrets")}
    labels = [*dict.fromkeys(capture.label for capture in written.captures)]
    return counts | {"labels": labels, "warnings": written.warnings}


def still_to_embed(scope: Records) -> int:
    with scope.read() as sql:
        return sum(job.size for job in jobs.queued(sql, jobs.EMBED, namespace=scope.namespace.id))


def embed(memory: Memory) -> None:
    memory.flush()


def _displaced(sql: Sql, namespace: Namespace, batch: Batch) -> str | None:
    """A source whose present text differs from the batch's, and would be closed by it."""
    for new in (draft.capture for draft in batch.drafts):
        if isinstance(new, NewCapture) and new.whole:
            stored = captures.of_source(sql, namespace, new.source)
            present = {c.digest for c in stored if c.valid_to is None and c.origin == "source"}
            if present and new.digest not in present:
                return new.source
    return None


def _free_name(sql: Sql, namespace: Namespace, name: str) -> str:
    suffix = PurePosixPath(name).suffix
    names = (f"{name.removesuffix(suffix)} ({number}){suffix}" for number in count(2))
    return next(each for each in names if not captures.of_source(sql, namespace, each))
