"""`read`: stored text, a page at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from semmem import checks
from semmem.errors import BudgetError, InputError, NotFoundError
from semmem.models.tokens import longest_prefix
from semmem.present import marked_name, render
from semmem.records import Columns, Page, RowTests
from semmem.retrieve.named import (
    current_captures,
    handle_of,
    heading_of,
    own_raw,
    run_of,
    source_name,
)
from semmem.retrieve.pages import page_of, render_page
from semmem.retrieve.passages import Passage, in_order, parts_of
from semmem.retrieve.places import Part, line_at, literal, offset_of, pages_from
from semmem.retrieve.query.databases import queryable
from semmem.retrieve.query.rows import pick
from semmem.retrieve.runs import foreign
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.ids import id_range
from semmem.store.tables import captures, occurrences, positions, topics
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.store.tables.repeats import Run


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Which part of a source to read. These are the arguments of `AgentMemory.read`."""

    offset: int = 0
    budget: int | None = None
    raw: bool = False
    at: str | None = None
    rows: RowTests | None = None
    columns: Columns | None = None
    dated: bool = False


class _Whole(NamedTuple):
    page: Page
    # Empty for raw text, whose offsets are not those of the facts.
    parts: list[Part]


def read(scope: Scope, source: str | Path, asked: Reading, *, is_shown: bool = False) -> Page:
    """Return one page of `source`. If it `is_shown` to a model, the budget is for `as_shown`."""
    name = source_name(scope, source)
    checks.number(asked.offset, "offset")
    if asked.budget is not None:
        checks.number(asked.budget, "budget", 1)
    picks_rows = asked.rows is not None or asked.columns is not None
    if picks_rows and (asked.raw or asked.at is not None):
        raise InputError("rows and columns cannot be used with at or raw; leave one pair out.")

    def fits(page: Page) -> bool:
        text = as_shown(scope, page) if is_shown else page.text
        return asked.budget is None or scope.count(text) <= asked.budget

    with scope.read() as sql:
        if topic := topics.named(sql, scope.namespace.id, name):
            if picks_rows or asked.at is not None:
                raise InputError(f"{name} is a topic, which is read by offset alone.")
            blank = Page(
                "", asked.offset, None, topics.PREFIX + topic.slug, "", topic.name, "source"
            )
            members = _passages(sql, topics.members(sql, topic, scope.now()).rows)
            return page_of(blank, members, parts_of, asked.budget, scope.count, is_shown=is_shown)
        if not picks_rows:
            found = current_captures(sql, scope, name)
            if asked.dated and not asked.raw and _are_told(sql, scope, name, found):
                return _page_of_told(sql, scope, name, found, asked, is_shown)
            whole = _everything(sql, scope, name, found, raw=asked.raw)
            return _page_of_text(sql, whole, name, asked, fits)
        tables = queryable(sql, scope, name)
    picked = pick(tables, asked.rows, asked.columns, name)
    blank = Page("", asked.offset, None, tables.name, "", None, "source", matches=len(picked.rows))
    blank = _with_run(blank, tables.run)
    return page_of(blank, picked.rows, picked.show, asked.budget, scope.count, is_shown=is_shown)


def as_shown(scope: Scope, page: Page) -> str:
    """A page for a model, marked if it is of an earlier run or of another project."""
    name = marked_name(page.source, page.earlier, foreign(scope, page.project))
    return render_page(replace(page, source=name))


def _with_run(page: Page, run: Run | None) -> Page:
    return replace(page, earlier=run.is_earlier, project=run.project) if run else page


def _passages(sql: Sql, rows: list[Occurrence]) -> list[Passage]:
    found = captures.by_id(sql, {row.capture for row in rows})
    return [Passage(row, found[row.capture]) for row in rows]


def _are_told(sql: Sql, scope: Scope, name: str, found: list[Capture]) -> bool:
    """Whether these are notes or a dated conversation, and not a tool's result."""
    is_told = any(
        capture.told_at(row) is not None
        for capture in {found[0], found[-1]}
        for row in occurrences.between(sql, *id_range(capture.id), limit=1)
    )
    return is_told and run_of(sql, scope.namespace, name, found) is None


def _page_of_told(
    sql: Sql, scope: Scope, name: str, found: list[Capture], asked: Reading, is_shown: bool
) -> Page:
    """Notes or messages as a search shows them: dated, named, and marked if they are outdated."""
    rows = [row for capture in found for row in occurrences.of_capture(sql, capture.id)]
    spoken = _passages(sql, [row for row in rows if row.origin != "model" and not row.was_reread])
    # A note that was withdrawn is outdated, though a document may say the same.
    outdated = {row.id: row.valid_to for row in rows if not row.holds_at(scope.now())}
    told = in_order([each._replace(outdated=outdated.get(each.row.id)) for each in spoken])
    offset = asked.offset
    if asked.at is not None:
        words = literal(checks.text(asked.at, "at"))
        places = (at for at, each in enumerate(told) if words.search(render(parts_of([each]))))
        if (offset := next((at for at in places if at >= asked.offset), -1)) < 0:
            raise NotFoundError(f"{asked.at[:80]!r} was not found in {name}; search it instead.")
    blank = Page("", offset, None, found[-1].source, "", found[-1].title, found[-1].origin)
    return page_of(blank, told, parts_of, asked.budget, scope.count, is_shown=is_shown)


def _page_of_text(
    sql: Sql, whole: _Whole, name: str, asked: Reading, fits: Callable[[Page], bool]
) -> Page:
    everything, offset = whole.page.text, asked.offset
    if offset > len(everything):
        raise InputError(f"offset {offset} is past the end of {name}, which is {len(everything)}.")
    if asked.at is not None:
        at = checks.text(asked.at, "at")
        if (found := offset_of(sql, at, everything, whole.parts, offset)) is None:
            raise NotFoundError(f"{at[:80]!r} was not found in {name}; search it instead.")
        offset = found
    rest = everything[offset:]
    starts = (
        start + inside
        for capture, start in whole.parts
        if (inside := positions.first_verbatim_after(sql, capture, offset - start)) is not None
    )
    verbatim_from = next(starts, len(everything)) if whole.parts else 0
    line = line_at(sql, everything, whole.parts, offset)
    pages = pages_from(sql, whole.parts, offset)

    def page(text: str) -> Page:
        end = offset + len(text)
        following = end if end < len(everything) else None
        placed = replace(whole.page, text=text, offset=offset, next_offset=following)
        own = tuple((start, number) for start, number in pages if start < len(text))
        return replace(placed, verbatim=verbatim_from < end, line=line, pages=own)

    if asked.budget is None or not rest:
        return page(rest)
    text = rest[: longest_prefix(rest, lambda start: fits(page(start)))]
    if not text:
        raise BudgetError(f"A budget of {asked.budget} is too small to read {name}; raise it.")
    ends = _at_breaks(text, page(text).verbatim) if len(text) < len(rest) else ()
    return next(filter(fits, map(page, ends)), page(text))


def _everything(sql: Sql, scope: Scope, name: str, found: list[Capture], *, raw: bool) -> _Whole:
    namespace = scope.namespace
    whole, run = _joined(sql, found, raw=raw), run_of(sql, namespace, name, found)
    page = _with_run(whole.page, run)
    if handle := handle_of(sql, namespace, name):
        text = (own_raw(sql, namespace, handle) if raw else None) or page.text
        page = replace(page, label=handle, text=text)
    elif run and run.is_earlier:
        page = replace(page, label=run.handle)
    return whole._replace(page=page)


def _joined(sql: Sql, found: list[Capture], *, raw: bool) -> _Whole:
    sources = {capture.source for capture in found}
    text, parts = "", []
    for position, capture in enumerate(found):
        if position:
            text += "\n\n"
        if len(sources) > 1 and not raw:
            text += f"{heading_of(capture)}\n"
        parts.append(Part(capture.id, len(text)))
        text += captures.text(sql, capture.id, raw=raw)
    last = found[-1]
    page = Page(text, 0, None, last.source, last.label, last.title, last.origin)
    if len(sources) > 1:
        page = replace(page, source=f"{len(sources)} sources", title=None, origin="source")
    return _Whole(page, [] if raw else parts)


def _at_breaks(text: str, is_verbatim: bool) -> Iterator[str]:
    for mark in ("\n", ". ", "。", " "):
        cut = text.rfind(mark, 0 if is_verbatim and mark == "\n" else len(text) * 3 // 4)
        if cut > 0:
            yield text[: cut + len(mark)]
