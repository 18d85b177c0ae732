"""Whether a search is for literal text or a pattern. `exact.py` is loaded only if it is."""

from dataclasses import replace
from typing import NamedTuple, Self

from semmem import checks
from semmem.errors import InputError
from semmem.retrieve.candidates import Request


class Matching(NamedTuple):
    """The arguments of `search` and `recall` that ask for literal matches or a pattern's."""

    query: str
    exact: bool
    regex: bool
    context: int
    offset: int

    @classmethod
    def of(cls, query: str, exact: bool, regex: bool | str, context: int, offset: int) -> Self:
        if isinstance(regex, str):
            query, regex = regex, True
        exact, context = checks.flag(exact, "exact"), checks.number(context, "context")
        exact = checks.flag(regex, "regex") or context > 0 or query == "" or exact
        if checks.number(offset, "offset") and not exact:
            raise InputError("offset counts exact matches; set exact too, or leave offset out.")
        return cls(query, exact, regex, context, offset)

    def applied_to(self, request: Request) -> Request:
        query = request.query
        if self.regex:  # it may be a pattern for a secret's name, and goes to no model
            query = self.query
        elif self.exact:  # the spaces around it count
            query = self.query.replace(self.query.strip(), request.query)
        return replace(request, **self._replace(query=query)._asdict())
