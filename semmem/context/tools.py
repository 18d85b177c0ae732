"""`remember`, `search` and `read` as a model calls them. Each is defined once, as a function."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, Literal, Protocol, get_args, get_type_hints

from semmem import checks, present
from semmem.context.places import Places
from semmem.errors import BudgetError, InputError
from semmem.ingest.pipeline import Details
from semmem.ingest.session import Session
from semmem.models.chat import strict_object
from semmem.models.tokens import longest_prefix
from semmem.present import Notice, Say
from semmem.records import Context, Fact, Page
from semmem.retrieve.pages import render_page
from semmem.retrieve.read import Reading
from semmem.retrieve.read import read as read_page
from semmem.runtime.scope import Scope
from semmem.runtime.worker import in_thread
from semmem.store.ids import fingerprint

Api = Literal["openai", "responses", "anthropic"]

_SMALLEST_BUDGET = 40
_WORDS_FOR_NULL = ("", "null", "none", "nil", "undefined", "n/a")
_JSON_TYPES = {str: "string", int: "integer", bool: "boolean", type(None): "null"}


class _Memory(Protocol):
    """The part of `AgentMemory` that the tools call."""

    def remember(self, text: str, source: str | None, *, key: str | None) -> Fact: ...
    def recall(
        self,
        query: str,
        *,
        budget: int,
        include_closed: bool,
        source: str | None,
        exact: bool,
        offset: int,
    ) -> Context: ...
    def read(self, source: str) -> Page: ...


class Tools:
    """A model's tools, from `AgentMemory.tools`. `functions` holds them as plain functions.

    A bad call gets a reply that tells the model how to fix it. `StoreError` and `ModelError` are
    raised, since the model can do nothing about them.
    """

    def __init__(
        self,
        memory: _Memory,
        session: Session,
        prefix: str,
        budget: int,
        *,
        with_ingest: bool = False,
        places: Places | None = None,
    ) -> None:
        if not isinstance(prefix, str) or not re.fullmatch(r"[A-Za-z0-9_-]{0,40}", prefix):
            raise InputError("prefix may hold up to 40 letters, digits, _ and -.")
        self._session = session
        self._budget = checks.number(budget, "budget", _SMALLEST_BUDGET)
        definitions = _define(memory, session, budget)[: None if with_ingest else -1]
        if places:
            definitions.append(_define_ingest_from(session, places, budget))
        self._tools = {prefix + tool.__name__: tool for tool in definitions}
        self.functions: list[Callable[..., str]] = [
            self._as_function(name, tool) for name, tool in self._tools.items()
        ]

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    def schemas(self, api: Api = "openai") -> list[Any]:
        """Strict definitions for Chat Completions ("openai"), Responses or Anthropic Messages."""
        if api not in get_args(Api):
            raise InputError(f"Unknown API {api!r}; use one of {', '.join(get_args(Api))}.")
        schemas: list[Any] = []
        for name, tool in self._tools.items():
            description, parameters = _describe(tool)
            named = {"name": name, "description": description, "strict": True}
            if api == "anthropic":
                schemas.append({**named, "input_schema": parameters})
            elif api == "responses":
                schemas.append({"type": "function", **named, "parameters": parameters})
            else:
                function = {**named, "parameters": parameters}
                schemas.append({"type": "function", "function": function})
        return schemas

    def call(self, name: str, arguments: str | Mapping[str, Any] | None) -> str:
        """Run the tool `name` and return its reply. `arguments` is a dict, or JSON text."""
        try:
            if not isinstance(name, str) or name not in self._tools:
                raise InputError(f"There is no such tool; use one of {', '.join(self._tools)}.")
            tool = self._tools[name]
            return tool(**_checked(name, tool, arguments))
        except (InputError, BudgetError) as error:
            return _told(self._session.scope, self._budget, Say.ERROR, str(error))

    async def acall(self, name: str, arguments: str | Mapping[str, Any] | None) -> str:
        """`call`, on a thread."""
        return await in_thread(self.call)(name, arguments)

    def _as_function(self, name: str, tool: Callable[..., str]) -> Callable[..., str]:
        @wraps(tool)
        def function(*args: Any, **kwargs: Any) -> str:
            names = inspect.signature(tool).parameters
            return self.call(name, dict(zip(names, args, strict=False)) | kwargs)

        function.__name__ = function.__qualname__ = name
        function.__annotations__ = get_type_hints(tool)
        return function


def is_error(reply: str) -> bool:
    notice = present.parse(reply)[0]
    return isinstance(notice, Notice) and notice.values(Say.ERROR) is not None


def _told(scope: Scope, budget: int, say: Callable[[str], Notice], words: str) -> str:
    """A notice with as many of `words` as fit, which will be known as ours if it comes back."""
    size = longest_prefix(words, lambda start: scope.count(str(say(start))) <= budget)
    notice = say(words[:size])
    scope.store.notices.append(fingerprint(notice))
    return str(notice)


def _define(memory: _Memory, session: Session, budget: int) -> list[Callable[..., str]]:
    def remember(text: str, source: str | None = None, key: str | None = None) -> str:
        """Save a finding as your own note.

        Args:
            text: One self-contained statement.
            source: Its URL, file or label.
            key: Names a value that can change, such as user.city, and replaces the old one.
        """
        if source and present.numbered(source)[0] == "S":
            source = memory.read(source).source
        return str(Say.REMEMBERED(memory.remember(text, source or None, key=key or None).label))

    def search(
        query: str,
        include_outdated: bool | None = None,
        source: str | None = None,
        exact: bool | None = None,
        offset: int | None = None,
    ) -> str:
        """Search all stored results. Returns evidence under labels such as [S1], to cite.

        Args:
            query: A question or keywords.
            include_outdated: Also facts no longer true.
            source: Only this label or handle (R1).
            exact: List and count literal matches, in any case.
            offset: Exact matches to skip.
        """
        options = {"include_closed": bool(include_outdated), "exact": bool(exact)}
        return memory.recall(
            query, budget=budget, source=source, offset=offset or 0, **options
        ).text

    def read(
        source: str,
        offset: int | None = None,
        at: str | None = None,
        raw: bool | None = None,
        rows: str | None = None,
        columns: str | None = None,
    ) -> str:
        """Read a page of a stored result, or pick and count its rows.

        Args:
            source: A label (S1), handle (R1), URL or topic.
            offset: Where the last page said to continue.
            at: Start at these words, a heading, p. 7 or line 120.
            raw: As it came, with markup.
            rows: Tests, such as state=open; price<9
            columns: Names, such as id, price
        """
        asked = Reading(
            offset=offset or 0, budget=budget, raw=bool(raw), at=at, rows=rows, columns=columns
        )
        page = read_page(session.scope, source, asked, is_shown=True)
        text = render_page(page)
        session.read_back.add_page(source, page, text)
        return text

    def ingest(content: str, source: str | None = None, title: str | None = None) -> str:
        """Store a document whole, for search.

        Args:
            content: Its text.
            source: Its URL or name.
            title: Its title.
        """
        # `whole=False`: the content may be an excerpt, so the source's other facts stay open.
        receipt = session.ingest(content, Details(source, title, whole=False, from_tool=True))
        return str(Say.STORED_FACTS(receipt.stored, len(receipt.sources)))

    return [remember, search, read, ingest]


def _define_ingest_from(session: Session, places: Places, budget: int) -> Callable[..., str]:
    def ingest_from(location: str) -> str:
        """Store a document or a folder for search, without reading it yourself.

        Args:
            location: {}
        """
        stored, unread = places.ingest(session, location)
        if not unread:
            return str(stored)
        return _told(session.scope, budget, lambda words: stored + Say.NOT_READ(words), unread)

    ingest_from.__doc__ = str(ingest_from.__doc__).format(places.in_words())
    return ingest_from


def _describe(tool: Callable[..., str]) -> tuple[str, dict[str, Any]]:
    description, _, documented = inspect.cleandoc(tool.__doc__ or "").partition("\n\nArgs:\n")
    meanings = dict(line.strip().split(": ", 1) for line in documented.splitlines())
    properties = {}
    for name, types in _parameter_types(tool).items():
        names = [_JSON_TYPES[type_] for type_ in types]
        properties[name] = {
            "type": names if len(names) > 1 else names[0],
            "description": meanings[name],
        }
    # Strict schemas require every property, and write "optional" as nullable.
    return description, strict_object(**properties)


def _parameter_types(tool: Callable[..., str]) -> dict[str, tuple[type, ...]]:
    hints = get_type_hints(tool)
    return {name: get_args(hint) or (hint,) for name, hint in hints.items() if name != "return"}


def _checked(name: str, tool: Callable[..., str], arguments: object) -> dict[str, Any]:
    expected = _parameter_types(tool)
    usage = f"call {name} with a JSON object of {', '.join(expected)}"
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments or "{}")
        except (ValueError, RecursionError):
            raise InputError(f"The arguments are not valid JSON; {usage}.") from None
    if not isinstance(arguments, Mapping | None):
        raise InputError(f"The arguments are not an object; {usage}.")
    given = dict(arguments or {})
    if unknown := [str(key)[:40] for key in given if key not in expected]:
        raise InputError(f"Unknown argument {unknown[0]!r}; {usage}.")
    given = {parameter: _as_meant(value, expected[parameter]) for parameter, value in given.items()}
    for parameter, types in expected.items():
        if type(given.get(parameter)) not in types:
            need = "is required, as" if given.get(parameter) is None else "must be"
            raise InputError(f"{parameter} {need} a JSON {_JSON_TYPES[types[0]]}; {usage}.")
    return given


def _as_meant(value: object, types: tuple[type, ...]) -> object:
    """Coerce a model's common type slips: null, a number or a boolean as text; text as a list."""
    if isinstance(value, list) and str in types and all(isinstance(each, str) for each in value):
        value = "; ".join(value)
    if isinstance(value, str):
        word = value.strip().casefold()
        if type(None) in types and word in _WORDS_FOR_NULL:
            return None
        if bool in types and word in ("true", "false"):
            return word == "true"
        if int in types and re.fullmatch(r"[0-9]{1,15}", word):
            return int(word)
    elif int in types and isinstance(value, float) and value.is_integer():
        return int(value)
    return value
