"""Each tool, defined once as a function. Its docstring is what a model is told of it."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from semmem import present
from semmem.context import note_replies
from semmem.context.places import Places
from semmem.context.tool_arguments import reads_as_null
from semmem.errors import InputError
from semmem.ingest.pipeline import Details
from semmem.ingest.session import Session
from semmem.models.tokens import longest_prefix
from semmem.present import Notice, Say
from semmem.records import Context, Fact, Rows, Where
from semmem.retrieve.latest import latest_results
from semmem.retrieve.named import captures_cited, captures_numbered
from semmem.retrieve.read import Reading, as_shown
from semmem.retrieve.read import read as read_page
from semmem.runtime.scope import Scope
from semmem.text import times

SMALLEST_BUDGET = 40


class Memory(Protocol):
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
    def query(self, sql: str, *, budget: int) -> Rows: ...


def define(memory: Memory, session: Session, usual: int, most: int) -> list[Callable[..., str]]:
    def granted(budget: int | None) -> int:
        return min(max(budget or usual, SMALLEST_BUDGET), most)

    def remember(
        text: str, source: str | None = None, key: str | None = None, replaces: str | None = None
    ) -> str:
        """Save one self-contained statement as a note.

        Args:
            source: Its URL or label.
            key: Names a changing value, as user.city.
            replaces: The note (N12) that this updates or corrects.
        """
        source = _source_named(session.scope, source) if source else None
        note = memory.remember(text, source, key=key or None, replaces=replaces)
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
        if (since or until) and not (exact or regex) and reads_as_null(query or ""):
            query = ""
        if not (since or until or (query or "").strip()):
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


def _source_named(scope: Scope, given: str) -> str:
    """The source that a label or a handle stands for. Any other name is taken as it is."""
    kind = present.numbered(given)[0]
    with scope.read() as sql:
        if kind == "S":
            return captures_cited(sql, scope, given)[0].source
        names = {each.source for each in captures_numbered(sql, scope.namespace, given)}
    if len(names) > 1:
        raise InputError(f"{given} has {len(names)} sources; give the label of one, such as S1.")
    return names.pop() if names else given


def _days(since: str | None, until: str | None) -> Where | None:
    bounds = {}
    if since:
        bounds["gte"] = times.to_datetime(times.span(since, "since")[0])
    if until:
        bounds["lte"] = times.to_datetime(times.span(until, "until")[1])
    if since and until and bounds["gte"] > bounds["lte"]:
        raise InputError("since is after until; swap them.")
    return {"date": bounds} if bounds else None


def define_ingest(session: Session) -> Callable[..., str]:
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


def define_ingest_from(session: Session, places: Places, budget: int) -> Callable[..., str]:
    def ingest_from(location: str) -> str:
        """Store a file or folder without reading it.

        Args:
            location: {}
        """
        stored, unread = places.ingest(session, location)
        if not unread:
            return str(stored)
        return told(session, budget, lambda words: stored + Say.NOT_READ(words), unread)

    ingest_from.__doc__ = str(ingest_from.__doc__).format(places.in_words())
    return ingest_from


def told(session: Session, budget: int, say: Callable[[str], Notice], words: str) -> str:
    """A notice with as many of `words` as fit, which will be known as ours if it comes back."""
    size = longest_prefix(words, lambda start: session.scope.count(str(say(start))) <= budget)
    notice = say(words[:size])
    session.read_back.note_as_ours(str(notice))
    return str(notice)
