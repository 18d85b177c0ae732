"""`read`: stored text, a page at a time."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from semmem import checks
from semmem.errors import BudgetError, InputError, NotFoundError
from semmem.models.tokens import longest_prefix
from semmem.records import Page
from semmem.retrieve.topic_pages import topic_page
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.ids import FIRST_DISTILLED, Namespace, id_range, occurrence_id
from semmem.store.tables import captures, occurrences, results, topics
from semmem.store.tables.captures import Capture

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
    name = source_name(scope, source)
    checks.number(offset, "offset")
    if budget is not None:
        checks.number(budget, "budget", 1)
    with scope.read() as sql:
        if topic := topics.named(sql, scope.namespace.id, name):
            return topic_page(
                sql, topic, offset, budget, lambda page: scope.count(render(page)), scope.now()
            )
        whole = _everything(sql, scope.namespace, name, scope.now(), raw=raw)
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


def source_name(scope: Scope, source: str | Path) -> str:
    """What the caller calls a source, as the store has it."""
    name = str(checks.real_path(source)) if isinstance(source, Path) else source
    return scope.policy.redact(checks.text(name, "source"))


def captures_named(sql: Sql, namespace: Namespace, name: str) -> list[Capture]:
    """All the captures that a source, a label or a handle stands for."""
    kind, number = _numbered(name)
    if kind == "R" and (ids := results.captures_of(sql, namespace, number)):
        return [*captures.by_id(sql, ids).values()]
    if kind == "capture:" and (capture := captures.in_namespace(sql, namespace, number)):
        return [capture]
    found = captures.of_source(sql, namespace, name)
    if not found and kind == "S" and (source := captures.labelled(sql, namespace, number)):
        return captures.of_source(sql, namespace, source)
    return found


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


def _numbered(name: str) -> tuple[str, int]:
    match = _NUMBERED.fullmatch(name)
    return (match[1], int(match[2])) if match else ("", 0)


def _everything(sql: Sql, namespace: Namespace, name: str, now: int, *, raw: bool) -> Page:
    kind, number = _numbered(name)
    if kind == "R" and (page := _result(sql, namespace, number, raw=raw)):
        return page
    found = captures_named(sql, namespace, name) or _file_as_cited(sql, namespace, name)
    if not found:
        raise NotFoundError(
            f"{name!r} is not in this memory: it was never stored or has been erased, so do not "
            "try it again; search instead."
        )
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
