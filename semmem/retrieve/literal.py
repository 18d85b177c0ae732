"""`search` and `recall` with `exact` or `regex`. The count is of the latest runs alone."""

from collections.abc import Sequence
from dataclasses import replace

from semmem.present import Notice, Part, Say, fit, joined
from semmem.records import Context, Hit
from semmem.retrieve import grep, runs
from semmem.retrieve.candidates import Request
from semmem.retrieve.earlier import Latest, last_to_match
from semmem.retrieve.exact import (
    everything,
    facts_in,
    fit_lines,
    line_matches,
    matches,
    pack_matches,
)
from semmem.retrieve.facts import ended, facts_at
from semmem.retrieve.passages import Passage, parts_of
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.tables import jobs, occurrences, repeats
from semmem.store.tables.captures import Capture
from semmem.store.tables.repeats import Run

_Found = Passage | grep.Match
# Earlier runs may take this share of a budget, and only what the latest leave.
_EARLIER_SHARE = 2


def search(scope: Scope, request: Request) -> list[Hit]:
    """The list's length is a count, so an earlier run is in it only if nothing else matches."""
    with scope.read() as sql:
        found = _found(sql, scope, request)
        if not found and (last := _in_earlier_runs(sql, scope, request)):
            found = last[1]
        ids = dict.fromkeys(each.row.id for each in _passages(sql, found, request))
        return _hits(sql, scope, [*ids][request.offset :][: request.wanted])


def recall(scope: Scope, request: Request, budget: int, most: int | None) -> Context:
    with scope.read() as sql:
        found = _marked(sql, scope, _found(sql, scope, request))
        if lines := [each for each in found if isinstance(each, grep.Match)]:
            fitted = fit_lines(lines, request, budget, scope.count, most)
            text, shown = fitted.text, facts_in(sql, fitted.chosen, request)
            omitted = len(lines[request.offset :]) - len(fitted.chosen)
        else:
            facts = [each for each in found if isinstance(each, Passage)]
            packed = pack_matches(facts, request, budget, scope.count, most)
            text, shown, omitted = packed.text, packed.passages, len(packed.left_out)
        if text and not omitted:
            room = None if most is None else max(most - len(shown), 0)
            text, earlier = _and_the_rest(sql, scope, request, text, bool(found), budget, room)
            shown = [*shown, *earlier]
        hits = _hits(sql, scope, [passage.row.id for passage in shown])
        pending = len(jobs.pending_captures(sql, scope.namespace.id))
    return Context(text, scope.count(text), hits, omitted, pending)


def _and_the_rest(
    sql: Sql,
    scope: Scope,
    request: Request,
    text: str,
    has_matches: bool,
    budget: int,
    most: int | None,
) -> tuple[str, list[Passage]]:
    """`text`, and what its count leaves out: an earlier run's matches, and other projects."""
    notices = [Say.OTHER_PROJECTS()] if request.leaves_projects_out and not has_matches else []
    run, found = _in_earlier_runs(sql, scope, request) or (None, [])
    if run is None and not notices:
        return text, []
    latest = Latest.of(sql, scope.namespace, run).notice(run) if run else None

    def mark(chosen: Sequence[_Found]) -> list[Notice]:
        counted = Say.IN_EARLIER_RUN(len(chosen), len(found), run.handle) if run else None
        return [joined(counted, latest, *notices)]

    def show(chosen: Sequence[_Found]) -> list[Part]:
        lines = grep.show(
            [each for each in chosen if isinstance(each, grep.Match)], request.context
        )
        return [*lines, *parts_of(each for each in chosen if isinstance(each, Passage))]

    if has_matches:
        budget = min(budget, scope.count(text) + budget // _EARLIER_SHARE)
    choices = _marked(sql, scope, found)[:most]
    fitted = fit(choices, show, budget, lambda more: scope.count(f"{text}\n{more}"), mark=mark)
    return f"{text}\n{fitted.text}".rstrip("\n"), _passages(sql, fitted.chosen, request)


def _found(sql: Sql, scope: Scope, request: Request) -> list[_Found]:
    if not request.query:
        return [*everything(sql, scope.namespace, request)]
    lines = line_matches(sql, scope.namespace, request)
    return [*(matches(sql, scope.namespace, request) if lines is None else lines)]


def _in_earlier_runs(sql: Sql, scope: Scope, request: Request) -> tuple[Run, list[_Found]] | None:
    def find(ids: list[int]) -> list[_Found]:
        return _found(sql, scope, replace(request, captures=ids))

    return last_to_match(sql, request.earlier, find, lambda each: _capture_of(each).id)


def _capture_of(found: _Found) -> Capture:
    return found.capture if isinstance(found, Passage) else found.found.capture


def _marked(sql: Sql, scope: Scope, found: list[_Found]) -> list[_Found]:
    own = {_capture_of(each).id: _capture_of(each) for each in found}
    cited = runs.all_marked(sql, scope, own)
    for grepped in {each.found for each in found if isinstance(each, grep.Match)}:
        grepped.capture = cited[grepped.capture.id]
    outdated = ended(sql, [each.row for each in found if isinstance(each, Passage)], scope.now())
    return [
        each._replace(capture=cited[each.capture.id], outdated=outdated.get(each.row.fact))
        if isinstance(each, Passage)
        else each
        for each in found
    ]


def _passages(sql: Sql, found: Sequence[_Found], request: Request) -> list[Passage]:
    lines = [each for each in found if isinstance(each, grep.Match)]
    anywhere = replace(request, captures=None)
    return [*facts_in(sql, lines, anywhere), *(each for each in found if isinstance(each, Passage))]


def _hits(sql: Sql, scope: Scope, ids: list[int]) -> list[Hit]:
    rows = occurrences.by_id(sql, ids)
    held = repeats.holding(sql, {row.capture for row in rows})
    hits = [
        Hit(
            **vars(fact) | runs.hit_fields(held.get(row.capture)),
            score=1.0,
            parts={"keywords": 1.0},
            similarity=None,
            disputed_by=(),
        )
        for row, fact in zip(rows, facts_at(sql, rows, scope.now()), strict=True)
    ]
    return sorted(hits, key=lambda hit: hit.earlier)
