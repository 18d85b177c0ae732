"""The parameters that several views take."""

from typing import Annotated, TypeVar

from fastapi import Depends, Query

from semmem.errors import NotFoundError
from semmem.memory import scope_of
from semmem.runtime.scope import Scope
from semmem.servers.app import Memory
from semmem.store.browsing import END
from semmem.store.tables import catalog

_T = TypeVar("_T")

Whole = Annotated[int, Query(ge=0, le=END)]


def required(found: _T | None, kind: str) -> _T:
    if found is None:
        raise NotFoundError(f"There is no such {kind} here; it may have been erased.")
    return found


def _scope(memory: Memory) -> Scope:
    return scope_of(memory)


# The namespace that was asked for, for a view that only reads its records.
Records = Annotated[Scope, Depends(_scope)]


def _labelled(scope: Records, id: Annotated[str, Query(pattern=r"^S?[0-9]{1,18}$")]) -> str:
    with scope.read() as sql:
        number = int(id.removeprefix("S"))
        return required(catalog.labelled(sql, scope.namespace, number), "source")


# The name of the source whose label is the parameter `id`.
SourceName = Annotated[str, Depends(_labelled)]
