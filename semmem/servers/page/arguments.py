"""Reading a request's parameters, which are all text."""

from typing import TypeAlias

from semmem.errors import InputError
from semmem.store.browsing import END

Given: TypeAlias = dict[str, str]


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
