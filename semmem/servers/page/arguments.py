"""The parameters that several views take."""

from typing import Annotated, TypeVar

from fastapi import Depends, Query

from semmem.errors import NotFoundError
from semmem.servers.app import Memory
from semmem.store.browsing import END
from semmem.store.tables import captures

_T = TypeVar("_T")

Whole = Annotated[int, Query(ge=0, le=END)]


def required(found: _T | None, kind: str) -> _T:
    if found is None:
        raise NotFoundError(f"There is no such {kind} here; it may have been erased.")
    return found


def _labelled(memory: Memory, id: Annotated[str, Query(pattern=r"^S?[0-9]{1,18}$")]) -> str:
    with memory._scope.read() as sql:
        number = int(id.removeprefix("S"))
        return required(captures.labelled(sql, memory._scope.namespace, number), "source")


# The name of the source whose label is the parameter `id`.
SourceName = Annotated[str, Depends(_labelled)]
