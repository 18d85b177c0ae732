"""`read`: stored text, a page at a time."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from semmem import checks
from semmem.errors import BudgetError, InputError, NotFoundError
from semmem.models.tokens import longest_prefix
from semmem.records import Page
from semmem.scope import Scope
from semmem.store import captures, occurrences, results
from semmem.store.captures import Capture
from semmem.store.database import Sql
from semmem.store.ids import FIRST_DISTILLED, Namespace, id_range, occurrence_id

_NUMBERED = re.compile(r"\[?(S|R|capture:)([0-9]{1,12})\]?")


def read(
    scope: Scope,
    source: str | Path,
    offset: int,
    budget: int | None,
    *,
    raw: bool,
    render: Callable[[Page], str] = str,
) -> Page:
    """The budget counts the page as `render` writes it."""
    name = checks.text(str(source.resolve()) if isinstance(source, Path) else source, "source")
    checks.number(offset, "offset")
    if budget is not None:
        checks.number(budget, "budget", 1)
    with scope.read() as sql:
        whole = _everything(sql, scope.namespace, name, raw=raw)
    if offset > len(whole.text):
        raise InputError(f"offset {offset} is past the end of {name}, which is {len(whole.text)}.")
    rest = whole.text[offset:]

    def page(text: str) -> Page:
        end = None if len(text) == len(rest) else offset + len(text)
        return replace(whole, text=text, offset=offset, next_offset=end)

    if budget is None or not rest:
        return page(rest)

    def fits(text: str) -> bool:
        return scope.count(render(page(text))) <= budget

    text = rest[: longest_prefix(rest, fits)]
    if not text:
        raise BudgetError(f"A budget of {budget} is too small to read any of {name}; raise it.")
    if len(text) < len(rest):
        text = next(filter(fits, _at_breaks(text)), text)
    return page(text)


def texts_under(sql: Sql, namespace: Namespace, label: str) -> Iterator[str]:
    """Everything that semmem could have shown under a label or a handle."""
    number = int(label[1:])
    if label.startswith("R"):
        if page := _result(sql, namespace, number, raw=False):
            yield page.text
    elif source := captures.labelled(sql, namespace, number):
        for capture in captures.of_source(sql, namespace, source):
            yield captures.text(sql, capture.id)
            first, last = occurrence_id(capture.id, FIRST_DISTILLED), id_range(capture.id)[1]
            yield from (row.text for row in occurrences.between(sql, first, last))


def _everything(sql: Sql, namespace: Namespace, name: str, *, raw: bool) -> Page:
    numbered = _NUMBERED.fullmatch(name)
    kind, number = (numbered[1], int(numbered[2])) if numbered else ("", 0)
    if kind == "R" and (page := _result(sql, namespace, number, raw=raw)):
        return page
    if kind == "capture:" and (capture := captures.in_namespace(sql, namespace, number)):
        return _joined(sql, [capture], raw=raw)
    found = captures.of_source(sql, namespace, name)
    if not found and kind == "S" and (source := captures.labelled(sql, namespace, number)):
        found = captures.of_source(sql, namespace, source)
    if not found:
        raise NotFoundError(
            f"{name!r} is not in this memory: it was never stored or has been erased, so do not "
            "try it again; search instead."
        )
    wholes = [capture for capture in found if capture.whole]
    own_words = [capture for capture in found if capture.origin == "source"]
    notes = [capture for capture in found if capture.valid_to is None] or found
    return _joined(sql, wholes[-1:] or own_words or notes, raw=raw)


def _result(sql: Sql, namespace: Namespace, number: int, *, raw: bool) -> Page | None:
    ids = results.captures_of(sql, namespace, number)
    if not ids:
        return None
    by_id = captures.by_id(sql, ids)
    page = _joined(sql, [by_id[id_] for id_ in ids], raw=raw)
    original = results.own_raw(sql, namespace, number) if raw else None
    return replace(page, label=f"R{number}", text=original or page.text)


def _joined(sql: Sql, parts: list[Capture], *, raw: bool) -> Page:
    texts = [captures.text(sql, part.id, raw=raw) for part in parts]
    sources = {part.source for part in parts}
    last = parts[-1]
    if len(sources) == 1:
        return Page("\n\n".join(texts), 0, None, last.source, last.label, last.title, last.origin)
    if not raw:
        heads = [" - ".join(filter(None, (part.label, part.title, part.source))) for part in parts]
        texts = [f"{head}\n{text}" for head, text in zip(heads, texts, strict=True)]
    return Page("\n\n".join(texts), 0, None, f"{len(sources)} sources", last.label, None, "source")


def _at_breaks(text: str) -> Iterator[str]:
    for mark in ("\n", ". ", "。", " "):
        cut = text.rfind(mark, len(text) * 3 // 4)
        if cut > 0:
            yield text[: cut + len(mark)]
