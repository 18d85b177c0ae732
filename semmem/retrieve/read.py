"""`read`: stored text, a page at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from semmem import checks
from semmem.errors import BudgetError, InputError, NotFoundError
from semmem.models.tokens import longest_prefix
from semmem.present import numbered
from semmem.records import Page
from semmem.retrieve.pages import page_of_facts, render_page
from semmem.retrieve.passages import Passage
from semmem.retrieve.places import Part, line_at, offset_of
from semmem.retrieve.rows import Columns, RowTests, pick_rows
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.ids import FIRST_DISTILLED, Namespace, id_range, occurrence_id
from semmem.store.tables import captures, occurrences, results, topics
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Which part of a source to read. These are the arguments of `AgentMemory.read`."""

    offset: int = 0
    budget: int | None = None
    raw: bool = False
    at: str | None = None
    rows: RowTests | None = None
    columns: Columns | None = None


class _Whole(NamedTuple):
    page: Page
    captures: list[Capture]
    # Empty for raw text, whose offsets are not those of the facts.
    parts: list[Part]


def read(scope: Scope, source: str | Path, asked: Reading, *, is_shown: bool = False) -> Page:
    """Return one page of `source`. If it `is_shown` to a model, the budget is for `render_page`."""
    name = source_name(scope, source)
    checks.number(asked.offset, "offset")
    if asked.budget is not None:
        checks.number(asked.budget, "budget", 1)
    picks_rows = asked.rows is not None or asked.columns is not None
    if picks_rows and (asked.raw or asked.at is not None):
        raise InputError("rows and columns cannot be used with at or raw; leave one pair out.")

    def fits(page: Page) -> bool:
        text = render_page(page) if is_shown else page.text
        return asked.budget is None or scope.count(text) <= asked.budget

    with scope.read() as sql:
        if topic := topics.named(sql, scope.namespace.id, name):
            if picks_rows or asked.at is not None:
                raise InputError(f"{name} is a topic, which is read by offset alone.")
            blank = Page(
                "", asked.offset, None, topics.PREFIX + topic.slug, "", topic.name, "source"
            )
            members = _passages(sql, topics.members(sql, topic, scope.now()).rows)
            return page_of_facts(blank, members, asked.budget, scope.count, is_shown=is_shown)
        whole = _everything(sql, scope.namespace, name, scope.now(), raw=asked.raw)
        if not picks_rows:
            return _page_of_text(sql, whole, name, asked, fits)
        rows = [row for each in whole.captures for row in occurrences.of_capture(sql, each.id)]
        picked = pick_rows(_passages(sql, rows), asked.rows, asked.columns, name)
    blank = replace(whole.page, label="", offset=asked.offset, matches=len(picked))
    return page_of_facts(blank, picked, asked.budget, scope.count, is_shown=is_shown)


def _passages(sql: Sql, rows: list[Occurrence]) -> list[Passage]:
    found = captures.by_id(sql, {row.capture for row in rows})
    return [Passage(row, found[row.capture]) for row in rows]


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
        if (inside := occurrences.first_verbatim_after(sql, capture, offset - start)) is not None
    )
    verbatim_from = next(starts, len(everything)) if whole.parts else 0
    line = line_at(sql, everything, whole.parts, offset)

    def page(text: str) -> Page:
        end = offset + len(text)
        following = end if end < len(everything) else None
        placed = replace(whole.page, text=text, offset=offset, next_offset=following)
        return replace(placed, verbatim=verbatim_from < end, line=line)

    if asked.budget is None or not rest:
        return page(rest)
    text = rest[: longest_prefix(rest, lambda start: fits(page(start)))]
    if not text:
        raise BudgetError(f"A budget of {asked.budget} is too small to read {name}; raise it.")
    ends = _at_breaks(text, page(text).verbatim) if len(text) < len(rest) else ()
    return next(filter(fits, map(page, ends)), page(text))


def source_name(scope: Scope, source: str | Path) -> str:
    """The stored form of a source's name: paths are resolved and secrets redacted."""
    name = str(checks.real_path(source)) if isinstance(source, Path) else source
    return scope.policy.redact(checks.text(name, "source"))


def captures_named(sql: Sql, namespace: Namespace, name: str) -> list[Capture]:
    """All the captures that a source, a label or a handle stands for."""
    by_number = captures_numbered(sql, namespace, name)
    if numbered(name)[0] == "S":
        return captures.of_source(sql, namespace, name) or by_number
    return by_number or captures.of_source(sql, namespace, name)


def captures_numbered(sql: Sql, namespace: Namespace, name: str) -> list[Capture]:
    """The captures behind a label (S3), a handle (R7) or a quote's `capture`."""
    kind, number = numbered(name)
    if kind == "R":
        return [*captures.by_id(sql, results.captures_of(sql, namespace, number)).values()]
    if kind == "capture:" and (capture := captures.in_namespace(sql, namespace, number)):
        return [capture]
    if kind == "S" and (source := captures.labelled(sql, namespace, number)):
        return captures.of_source(sql, namespace, source)
    return []


def captures_cited(sql: Sql, namespace: Namespace, name: str) -> list[Capture]:
    """Like `captures_named`, but also matches a path's suffix, and raises if nothing is found."""
    if found := captures_named(sql, namespace, name) or _file_as_cited(sql, namespace, name):
        return found
    raise NotFoundError(
        f"{name!r} is not in this memory: it was never stored or has been erased, so do not "
        "try it again; search instead."
    )


def texts_under(sql: Sql, namespace: Namespace, label: str) -> Iterator[str]:
    """Everything that semmem could have shown under a label or a handle."""
    number = int(label[1:])
    if label.startswith("R"):
        if whole := _result(sql, namespace, number, raw=False):
            yield whole.page.text
            yield results.own_raw(sql, namespace, number) or ""
            yield from (captures.text(sql, each.id, raw=True) for each in whole.captures)
    elif source := captures.labelled(sql, namespace, number):
        for capture in captures.of_source(sql, namespace, source):
            yield from {captures.text(sql, capture.id, raw=raw) for raw in (False, True)}
            first, last = occurrence_id(capture.id, FIRST_DISTILLED), id_range(capture.id)[1]
            yield from (row.text for row in occurrences.between(sql, first, last))


def _everything(sql: Sql, namespace: Namespace, name: str, now: int, *, raw: bool) -> _Whole:
    kind, number = numbered(name)
    if kind == "R" and (whole := _result(sql, namespace, number, raw=raw)):
        return whole
    found = captures_cited(sql, namespace, name)
    waiting = set(captures.not_yet_in_force(sql, namespace, now))
    found = [capture for capture in found if capture.id not in waiting] or found
    wholes = [capture for capture in found if capture.whole]
    own_words = [capture for capture in found if capture.origin == "source"]
    notes = [
        capture
        for capture in found
        if capture.valid_to is None or (waiting and capture.valid_to > now)
    ] or found
    return _joined(sql, wholes[-1:] or own_words or notes, raw=raw)


def _file_as_cited(sql: Sql, namespace: Namespace, name: str) -> list[Capture]:
    """Find a file by the end of its path, since a label leaves out its folders."""
    files = captures.files_named(sql, namespace, name)
    if len(files) > 1:
        raise InputError(f"Several files are named {name!r}; give a label, such as S1.")
    return captures.of_source(sql, namespace, files[0]) if files else []


def _result(sql: Sql, namespace: Namespace, number: int, *, raw: bool) -> _Whole | None:
    ids = results.captures_of(sql, namespace, number)
    if not ids:
        return None
    by_id = captures.by_id(sql, ids)
    whole = _joined(sql, [by_id[id_] for id_ in ids], raw=raw)
    text = (results.own_raw(sql, namespace, number) if raw else None) or whole.page.text
    return whole._replace(page=replace(whole.page, label=f"R{number}", text=text))


def _joined(sql: Sql, found: list[Capture], *, raw: bool) -> _Whole:
    sources = {capture.source for capture in found}
    text, parts = "", []
    for position, capture in enumerate(found):
        if position:
            text += "\n\n"
        if len(sources) > 1 and not raw:
            text += " - ".join(filter(None, (capture.label, capture.title, capture.source))) + "\n"
        parts.append(Part(capture.id, len(text)))
        text += captures.text(sql, capture.id, raw=raw)
    last = found[-1]
    page = Page(text, 0, None, last.source, last.label, last.title, last.origin)
    if len(sources) > 1:
        page = replace(page, source=f"{len(sources)} sources", title=None, origin="source")
    return _Whole(page, found, [] if raw else parts)


def _at_breaks(text: str, is_verbatim: bool) -> Iterator[str]:
    for mark in ("\n", ". ", "。", " "):
        cut = text.rfind(mark, 0 if is_verbatim and mark == "\n" else len(text) * 3 // 4)
        if cut > 0:
            yield text[: cut + len(mark)]
