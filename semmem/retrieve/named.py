"""What a source's name, a label or a handle stands for."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from semmem import checks
from semmem.errors import InputError, NotFoundError
from semmem.present import numbered
from semmem.retrieve import runs
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.ids import FIRST_DISTILLED, Namespace, id_range, occurrence_id
from semmem.store.tables import (
    captures,
    catalog,
    occurrences,
    positions,
    repeats,
    results,
    settings,
)
from semmem.store.tables.captures import Capture
from semmem.store.tables.repeats import Run

_JSON = re.compile(r'\ufeff?\s*(?:\[\s*[\[{"\d-]|\{\s*")')
# An escaped backslash starts no other escape.
_ESCAPED_LETTERS = re.compile(r"\\\\|((?:\\u(?!00[0-7])[0-9a-fA-F]{4})+)")
_MARKUP = re.compile(r"\ufeff?\s*<")


class Text(NamedTuple):
    text: str
    is_raw: bool
    # The JSON that this text came in, if that is one record around some output or code.
    wrapper: str | None = None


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
        ids = results.captures_of(sql, namespace, number)
        by_id = captures.by_id(sql, ids)
        return [by_id[id_] for id_ in ids]
    if kind == "capture:" and (capture := captures.in_namespace(sql, namespace, number)):
        return [capture]
    if kind == "S" and (source := catalog.labelled(sql, namespace, number)):
        return captures.of_source(sql, namespace, source)
    return []


def captures_cited(
    sql: Sql, scope: Scope, name: str, *, all_projects: bool = False
) -> list[Capture]:
    """Like `captures_named`, but in this project. It also matches a path's suffix, or raises."""
    namespace, (kind, number) = scope.namespace, numbered(name)
    if kind != "S" and (found := captures_numbered(sql, namespace, name)):
        return found
    own = runs.name_here(sql, scope, name)
    if found := captures_named(sql, namespace, own) or _file_as_cited(sql, namespace, name):
        return runs.in_this_project(sql, scope, name, found, all_projects=all_projects)
    if kind == "R" and 0 < number <= settings.counter(sql, namespace.id, "results"):
        raise NotFoundError(
            f"{name!r} is not in this memory any more: it was pruned or has been erased, so do not "
            "try it again; call the tool again, or search."
        )
    raise NotFoundError(
        f"{name!r} is not in this memory: it was never stored or has been erased, so do not "
        "try it again; search instead."
    )


def current_captures(sql: Sql, scope: Scope, name: str) -> list[Capture]:
    """The captures that `read` gives for a name: a result's own, or a source's latest."""
    namespace, now = scope.namespace, scope.now()
    if handle := handle_of(sql, namespace, name):
        return captures_numbered(sql, namespace, handle)
    found = runs.latest_of(sql, captures_cited(sql, scope, name))
    waiting = set(captures.not_yet_in_force(sql, namespace, now))
    found = [capture for capture in found if capture.id not in waiting] or found
    wholes = [capture for capture in found if capture.whole]
    own_words = [capture for capture in found if capture.origin == "source"]
    notes = [
        capture
        for capture in found
        if capture.valid_to is None or (waiting and capture.valid_to > now)
    ] or found
    return wholes[-1:] or own_words or notes


def handle_of(sql: Sql, namespace: Namespace, name: str) -> str | None:
    """The handle that `name` spells, if there is such a result."""
    kind, number = numbered(name)
    return f"R{number}" if kind == "R" and results.captures_of(sql, namespace, number) else None


def run_of(sql: Sql, namespace: Namespace, name: str, found: list[Capture]) -> Run | None:
    """The result that a handle names, or else the one that the last of `found` is part of."""
    if handle := handle_of(sql, namespace, name):
        return repeats.numbered(sql, namespace, numbered(handle)[1])
    return repeats.holding(sql, [found[-1].id]).get(found[-1].id)


def raw_text(sql: Sql, namespace: Namespace, number: int) -> str:
    """A result as it came, but for what was redacted or erased."""
    ids = results.captures_of(sql, namespace, number)
    own = results.own_raw(sql, namespace, number)
    return own or "\n".join(captures.text(sql, id_, raw=True) for id_ in ids)


def own_raw(sql: Sql, namespace: Namespace, handle: str | None) -> str | None:
    """A result's raw text, if that is more than its one capture's."""
    return results.own_raw(sql, namespace, numbered(handle)[1]) if handle else None


def as_it_came(sql: Sql, capture: Capture) -> Text:
    """The raw text of JSON or a table, the lines of output, and the clean text of a document."""
    clean, raw = captures.texts(sql, capture.id)
    if raw is not None and capture.origin == "source":
        types = positions.types_in(sql, capture.id)
        is_json = "record" in types and _JSON.match(raw)
        escapes_lines = types & {"line", "code"} and clean.count("\n") > raw.count("\n")
        if is_json and escapes_lines and positions.count_records(sql, capture.id) == 1:
            return Text(clean, is_raw=False, wrapper=raw)
        if is_json or (types == {"row"} and not _MARKUP.match(raw)):
            return Text(raw, is_raw=True)
    return Text(clean, is_raw=False)


def with_letters(text: str) -> str:
    """JSON whose escapes for letters beyond ASCII are those letters. Its lines stay the same."""

    def letters(found: re.Match[str]) -> str:
        return checks.storable(json.loads(f'"{found[1]}"')) if found[1] else found[0]

    return _ESCAPED_LETTERS.sub(letters, text)


def texts_under(sql: Sql, namespace: Namespace, label: str) -> Iterator[str]:
    """Everything stored that semmem could have shown under a label or a handle."""
    found = captures_numbered(sql, namespace, label)
    yield own_raw(sql, namespace, handle_of(sql, namespace, label)) or ""
    for capture in found:
        yield heading_of(capture)
        clean, raw = captures.texts(sql, capture.id)
        yield from filter(None, (clean, raw))
        if raw and "\\u" in raw:
            yield with_letters(raw)
        first, last = occurrence_id(capture.id, FIRST_DISTILLED), id_range(capture.id)[1]
        yield from (row.text for row in occurrences.between(sql, first, last))


def heading_of(capture: Capture) -> str:
    """What stands above a capture in the text of a result that has several sources."""
    return " - ".join(filter(None, (capture.label, capture.title, capture.source)))


def _file_as_cited(sql: Sql, namespace: Namespace, name: str) -> list[Capture]:
    """Find a file by the end of its path, since a label leaves out its folders."""
    files = catalog.files_named(sql, namespace, name)
    if len(files) > 1:
        raise InputError(f"Several files are named {name!r}; give a label, such as S1.")
    return captures.of_source(sql, namespace, files[0]) if files else []
