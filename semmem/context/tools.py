"""The tools as a model calls them. Each is defined once, as a function."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any, Literal, Protocol, get_args, get_type_hints

from semmem import checks, present
from semmem.context import note_replies
from semmem.context.places import Places
from semmem.errors import BudgetError, InputError
from semmem.ingest.pipeline import Details
from semmem.ingest.session import Session
from semmem.models.chat import strict_object
from semmem.models.tokens import longest_prefix
from semmem.present import Notice, Say
from semmem.records import Context, Fact, Page, Rows, Where
from semmem.retrieve.latest import latest_results
from semmem.retrieve.read import Reading, as_shown
from semmem.retrieve.read import read as read_page
from semmem.runtime.worker import in_thread
from semmem.text import times

Api = Literal["openai", "responses", "anthropic"]

# The tools that change nothing.
READING = ("search", "read", "query")

_SMALLEST_BUDGET = 40
_BUDGETS_AT_MOST = 8
_WORDS_FOR_NULL = ("", "null", "none", "nil", "undefined", "n/a")
_JSON_TYPES = {str: "string", int: "integer", bool: "boolean", type(None): "null"}


class _Memory(Protocol):
    """The part of `AgentMemory` that the tools call."""

    def remember(
        self, text: str, source: str | None, *, key: str | None, replaces: str | None
    ) -> Fact: ...
    def forget(self, fact: str) -> list[Fact]: ...
    def recall(
        self,
        query: str,
        *,
        budget: int,
        where: Where | None,
        include_closed: bool,
        source: str | None,
        exact: bool,
        regex: bool,
        context: int,
        offset: int,
        fill: bool,
        all_projects: bool,
    ) -> Context: ...
    def read(self, source: str) -> Page: ...
    def query(self, sql: str, *, budget: int) -> Rows: ...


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
        max_budget: int | None = None,
        *,
        with_ingest: bool = False,
        places: Places | None = None,
    ) -> None:
        if not isinstance(prefix, str) or not re.fullmatch(r"[A-Za-z0-9_-]{0,40}", prefix):
            raise InputError("prefix may hold up to 40 letters, digits, _ and -.")
        self._session = session
        self._budget = checks.number(budget, "budget", _SMALLEST_BUDGET)
        most = _BUDGETS_AT_MOST * budget if max_budget is None else max_budget
        definitions = _define(memory, session, budget, checks.number(most, "max_budget", budget))
        if with_ingest:
            definitions.append(_define_ingest(session))
        if places:
            definitions.append(_define_ingest_from(session, places, budget))
        if session.scope.store.is_read_only:
            definitions = [tool for tool in definitions if tool.__name__ in READING]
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
            return _told(self._session, self._budget, Say.ERROR, str(error))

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


def _told(session: Session, budget: int, say: Callable[[str], Notice], words: str) -> str:
    """A notice with as many of `words` as fit, which will be known as ours if it comes back."""
    size = longest_prefix(words, lambda start: session.scope.count(str(say(start))) <= budget)
    notice = say(words[:size])
    session.read_back.note_as_ours(str(notice))
    return str(notice)


def _define(memory: _Memory, session: Session, usual: int, most: int) -> list[Callable[..., str]]:
    def granted(budget: int | None) -> int:
        return min(max(budget or usual, _SMALLEST_BUDGET), most)

    def remember(
        text: str, source: str | None = None, key: str | None = None, replaces: str | None = None
    ) -> str:
        """Save one self-contained statement as a note.

        Args:
            source: Its URL or label.
            key: Names a changing value, as user.city.
            replaces: The note (N12) that this updates or corrects.
        """
        if source and present.numbered(source)[0] == "S":
            source = memory.read(source).source
        note = memory.remember(text, source or None, key=key or None, replaces=replaces)
        return note_replies.remembered(session.scope, note, usual)

    def search(
        query: str | None = None,
        include_outdated: bool | None = None,
        source: str | None = None,
        exact: bool | None = None,
        offset: int | None = None,
        regex: bool | None = None,
        context: int | None = None,
        budget: int | None = None,
        all_projects: bool | None = None,
        since: str | None = None,
        until: str | None = None,
    ) -> str:
        """Find or grep stored evidence, under labels to cite ([S1]).

        Args:
            query: Question or pattern; null lists since to until.
            source: A handle (R1) or label.
            exact: Count literal matches.
            context: As grep -C.
            budget: Up to {most} tokens.
            since: As 2026-01-31.
            until: Inclusive.
        """
        if query is None and not (since or until):
            raise InputError("query is required, unless since or until is given.")
        # What held in a past period may have been closed since. It is marked if so.
        closed_too = bool(until) if include_outdated is None else include_outdated
        recall = partial(
            memory.recall,
            query or "",
            budget=granted(budget),
            where=_days(since, until),
            include_closed=closed_too,
            source=source,
            exact=bool(exact),
            regex=bool(regex),
            context=context or 0,
            offset=offset or 0,
            all_projects=bool(all_projects),
        )
        found = recall(fill=False)
        # "What happened?" matches nothing well, and all of the period is its answer.
        return (recall(fill=True) if found.weak and since else found).text

    def read(
        source: str | None = None,
        offset: int | None = None,
        at: str | None = None,
        raw: bool | None = None,
        rows: str | None = None,
        columns: str | None = None,
        budget: int | None = None,
    ) -> str:
        """Read a page of a stored result, or list all sources.

        Args:
            source: A handle (R1), label or URL.
            at: line 120, p. 7, or words.
            raw: With its markup.
            rows: As state=open; price<9
            columns: As id, price
        """
        offset, budget = offset or 0, granted(budget)
        if source is None:
            text = latest_results(session.scope, offset, budget)
            session.read_back.note_as_ours(text)
            return text
        asked = Reading(
            offset=offset,
            budget=budget,
            raw=bool(raw),
            at=at,
            rows=rows,
            columns=columns,
            dated=True,
        )
        page = read_page(session.scope, source, asked, is_shown=True)
        text = as_shown(session.scope, page)
        session.read_back.add_page(source, page, text)
        return text

    def query(sql: str, budget: int | None = None) -> str:
        """Count, add, sort or join with an SQLite SELECT. A large tool result is stored whole; its
        digest gives its handle. Tables: R1 (its records), R1_items (nested list; _parent=R1._row),
        R1_lines(n, text). Has REGEXP and regexp_extract(text, pattern, group).
        """
        return memory.query(sql, budget=granted(budget)).text

    def forget(note: str) -> str:
        """Close an untrue note (N12), or a message's exact sentence."""
        return note_replies.forgotten(memory.forget(note))

    search.__doc__ = str(search.__doc__).format(most=most)
    return [remember, search, read, query, forget]


def _days(since: str | None, until: str | None) -> Where | None:
    bounds = {}
    if since:
        bounds["gte"] = times.to_datetime(times.span(since, "since")[0])
    if until:
        bounds["lte"] = times.to_datetime(times.span(until, "until")[1])
    if since and until and bounds["gte"] > bounds["lte"]:
        raise InputError("since is after until; swap them.")
    return {"date": bounds} if bounds else None


def _define_ingest(session: Session) -> Callable[..., str]:
    def ingest(content: str, source: str | None = None, title: str | None = None) -> str:
        """Store a document for search.

        Args:
            content: Its text.
            source: Its URL or name.
            title: Its title.
        """
        # `whole=False`: the content may be an excerpt, so the source's other facts stay open.
        receipt = session.ingest(content, Details(source, title, whole=False, from_tool=True))
        return str(Say.STORED_FACTS(receipt.stored, len(receipt.sources)))

    return ingest


def _define_ingest_from(session: Session, places: Places, budget: int) -> Callable[..., str]:
    def ingest_from(location: str) -> str:
        """Store a file or folder without reading it.

        Args:
            location: {}
        """
        stored, unread = places.ingest(session, location)
        if not unread:
            return str(stored)
        return _told(session, budget, lambda words: stored + Say.NOT_READ(words), unread)

    ingest_from.__doc__ = str(ingest_from.__doc__).format(places.in_words())
    return ingest_from


def _describe(tool: Callable[..., str]) -> tuple[str, dict[str, Any]]:
    description, _, documented = inspect.cleandoc(tool.__doc__ or "").partition("\n\nArgs:\n")
    meanings = dict(line.strip().split(": ", 1) for line in documented.splitlines())
    properties = {}
    for name, types in _parameter_types(tool).items():
        names = [_JSON_TYPES[type_] for type_ in types]
        properties[name] = {"type": names if len(names) > 1 else names[0]}
        # Every prompt pays for a description, so a name that explains itself has none.
        if name in meanings:
            properties[name]["description"] = meanings[name]
    # Strict schemas require every property, and write "optional" as nullable.
    return " ".join(description.split()), strict_object(**properties)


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
