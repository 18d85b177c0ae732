"""Storing a result as a run, behind which the runs that it repeats become earlier ones."""

import re
from dataclasses import replace
from typing import NamedTuple

from semmem.context.calls import Call
from semmem.ingest.write import Batch, Written, write
from semmem.retrieve.named import raw_text
from semmem.retrieve.runs import names_in
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.ids import fingerprint
from semmem.store.peek import call_id
from semmem.store.tables import occurrences, repeats, results
from semmem.store.tables.captures import NewCapture
from semmem.store.tables.repeats import Run
from semmem.tables import Table, tables_of
from semmem.text.cells import Cell, identifying

# How many of a source's latest results are compared with a new one.
_MOST_COMPARED = 200
_WORD = re.compile(r"\w")
_PLAIN_ID = re.compile(r"[\w-]+", re.ASCII)


class Origin(NamedTuple):
    """Where a result came from, as far as that is known."""

    source: str | None
    call: Call | None
    status: int | None


def has_run(scope: Scope, call: Call) -> bool:
    with scope.read() as sql:
        return repeats.has_run(sql, call_id(scope.namespace, call.key))


def name_for(scope: Scope, source: str, call: Call, *, is_command: bool) -> str:
    """A call's runs share one name, and so one label, which no other project's have."""
    namespace = scope.namespace
    with scope.read() as sql:
        last = repeats.last_of_call(sql, call_id(namespace, call.key)) if is_command else []
        if last and (name := repeats.source_name(sql, last[0])):
            return name  # another tool may have run it, which names it otherwise
        if call.project is None:
            return source
        names = names_in(source, call.project)
        users = {name: repeats.projects_using(sql, namespace.source_id(name)) for name in names}
    own = (name for name in names if call.project in users[name])
    return next(own, None) or next((name for name in names if not users[name]), names[-1])


def write_run(sql: Sql, scope: Scope, batch: Batch, origin: Origin) -> tuple[Written, Run]:
    namespace, call = scope.namespace, origin.call
    project = call.project if call else None
    written = write(sql, scope, _apart(batch, project), as_result=True)
    number = int(written.handle[1:])
    source = origin.source
    if source is None and len(written.captures) == 1:
        source = written.captures[0].source  # a file's path
    run = Run(
        number=number,
        series=number,
        project=project,
        source=None if source is None else namespace.source_id(source),
        call=call_id(namespace, call.key) if call else None,
        part=call.part if call else 0,
        status=origin.status,
        seen_at=scope.now(),
        repeats=None,
        repeated_at=None,
    )
    twins = [] if written.is_new_result else repeats.with_same_text(sql, namespace, number)
    last = [] if run.call is None else repeats.last_of_call(sql, run.call)
    parts = call.parts if call else ()
    repeated = [each for each in last if each.part == run.part or each.part not in parts]
    if same := next((each for each in twins if _is_still(each, run)), None):
        run = same._replace(seen_at=run.seen_at)
        repeated = [each for each in repeated if each.number != same.number]
    else:
        if twins:
            run = run._replace(number=results.add_copy(sql, namespace, number))
        if not last:
            repeated = _alike(sql, scope, batch, run, twins)
        before = max(repeated, key=lambda each: (each.part == run.part, each.number), default=None)
        series = min((each.series for each in (*repeated, *last)), default=run.number)
        run = run._replace(series=series, repeats=before.number if before else None)
    results.save_run(sql, namespace, run)
    results.mark_earlier(sql, namespace, repeated, run)
    written.handle = run.handle
    written.is_new_result = same is None
    return written, run


def _apart(batch: Batch, project: str | None) -> Batch:
    """The same text in two projects makes two captures, so that each has one project."""
    if project is None:
        return batch

    def salted(new: NewCapture) -> NewCapture:
        return new._replace(digest=fingerprint(new.digest, project))

    drafts = [
        replace(each, capture=salted(each.capture))
        if isinstance(each.capture, NewCapture)
        else each
        for each in batch.drafts
    ]
    return replace(batch, drafts=drafts)


def _is_still(known: Run, run: Run) -> bool:
    """Whether a result with the same text is this run, given again."""
    is_same_call = (known.call, known.part) == (run.call, run.part) or run.call is None
    return is_same_call and known.status == run.status and not known.is_earlier


def _alike(sql: Sql, scope: Scope, batch: Batch, run: Run, twins: list[Run]) -> list[Run]:
    """The results of its source, from no known call, that share half of the shorter one."""
    if run.source is None:
        return []
    namespace = scope.namespace
    # Runs drift, so the text of an old one may come back and be unlike the latest.
    series = (each.series for each in twins if each.source == run.source and each.call is None)
    found = [each for each in repeats.latest_of(sql, namespace, series) if each.call is None]
    others = [
        each
        for each in repeats.last_of_source(sql, run.source, _MOST_COMPARED)
        if each.number != run.number and each.project == run.project and each not in found
    ]
    if not others:
        return found
    rows = (row for draft in batch.drafts for row in draft.rows)
    new = _Items(batch.raw, tables_of("R0", batch.raw, rows))
    for other in others:
        raw = raw_text(sql, namespace, other.number)
        if new.may_be_in(raw):
            ids = results.captures_of(sql, namespace, other.number)
            facts = (row for id_ in ids for row in occurrences.of_capture(sql, id_))
            own = (row for row in facts if row.origin != "model")
            if new.shares_half(_Items(raw, tables_of("R0", raw, own))):
                found.append(other)
    return found


class _Items:
    """A result's lines and, if it is a list of records, what tells each from the others."""

    def __init__(self, raw: str, tables: list[Table]) -> None:
        self.lines = _lines_of(raw)
        main = next(iter(tables), None)
        # A table among other text, as in a document or a log, does not stand for all of it.
        if main and main.form != "records" and 2 * main.size + 2 < len(self.lines):
            main = None
        self.header = _lines_of(raw.lstrip().partition("\n")[0] if main else "")
        self._ids = _ids_in(main) if main else set()
        self.records = self._ids or (_records_in(main) if main else set())

    def may_be_in(self, raw: str) -> bool:
        """A quick test, which spares reading the tables of most other pages."""
        if self.records and not (self._ids and all(map(_PLAIN_ID.fullmatch, self._ids))):
            return True
        has_an_id = not self._ids.isdisjoint(_PLAIN_ID.findall(raw))
        return has_an_id or _share_half(self.lines, _lines_of(raw))

    def shares_half(self, other: "_Items") -> bool:
        # Pages of records share their braces, their header and their common values.
        if self.records and other.records:
            return _share_half(self.records, other.records)
        # A page of one row is not read as a table, but has the header all the same.
        header = self.header | other.header
        return _share_half(self.lines - header, other.lines - header)


def _ids_in(table: Table) -> set[str]:
    found = identifying([Cell(at, each.label, "?") for at, each in enumerate(table.columns)])
    named = [table.columns[cell.column] for cell in found]
    ids = ({*map(str, column.written)} for column in named)
    # A column whose values come twice, such as `author_id`, tells no record from another.
    return next((each for each in ids if len(each) == table.size), set())


def _records_in(table: Table) -> set[str]:
    """Its rows or, of a single object, its fields."""
    if table.size == 1 and table.form == "records":
        return {f"{column.label} {column.written[0]}" for column in table.columns}
    return {*map(str, zip(*(column.written for column in table.columns), strict=True))}


def _lines_of(text: str) -> set[str]:
    return {line for line in map(str.strip, text.splitlines()) if _WORD.search(line)}


def _share_half(one: set[str], other: set[str]) -> bool:
    shared = len(one & other)
    return shared > 0 and 2 * shared >= min(len(one), len(other))
