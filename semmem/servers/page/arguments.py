"""Reading a request's parameters, which are all text."""

from typing import TypeAlias, TypeVar

from semmem.errors import InputError, NotFoundError
from semmem.runtime.scope import Scope
from semmem.store.browsing import END
from semmem.store.db.protocol import Sql
from semmem.store.tables import captures

Given: TypeAlias = dict[str, str]
_T = TypeVar("_T")


def whole(given: Given, name: str, default: int) -> int:
    text = given.get(name) or str(default)
    if not (text.isascii() and text.isdecimal() and len(text) < 20):
        raise InputError(f"{name} must be a whole number, not {text[:40]!r}.")
    return min(int(text), END)


def decimal(given: Given, name: str, default: float) -> float:
    try:
        return float(given.get(name) or default)
    except ValueError:
        raise InputError(f"{name} must be a number, not {given[name][:40]!r}.") from None


def required(found: _T | None, kind: str) -> _T:
    if found is None:
        raise NotFoundError(f"There is no such {kind} here; it may have been erased.")
    return found


def source_named(sql: Sql, scope: Scope, given: Given) -> str:
    """The name of the source whose label is the parameter `id`."""
    number = whole({"id": given.get("id", "").removeprefix("S")}, "id", 0)
    return required(captures.labelled(sql, scope.namespace, number), "source")
