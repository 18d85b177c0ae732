"""`search` and `recall` with `exact` or `regex`. The count is of the latest runs alone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from semmem.models.tokens import Tokenizer
from semmem.present import Fitted, Notice, Part, Say, fit, joined
from semmem.records import Context, Hit
from semmem.retrieve import grep, runs
from semmem.retrieve.candidates import Request
from semmem.retrieve.earlier import Latest, last_to_match
from semmem.retrieve.exact import Found, facts_in, found_for
from semmem.retrieve.facts import ended, facts_at
from semmem.retrieve.passages import Passage, parts_of
from semmem.retrieve.places import literal
from semmem.retrieve.query.sandbox import LONG_LINE
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.tables import jobs, occurrences, repeats
from semmem.store.tables.captures import Capture
from semmem.store.tables.repeats import Run

_CHARACTERS_BEFORE = 40
_FEWEST_CHARACTERS = 8
# Earlier runs may take this share of a budget, and only what the latest leave.
_EARLIER_SHARE = 2


def search(scope: Scope, request: Request) -> list[Hit]:
    """The list's length is a count, so an earlier run is in it only if nothing else matches."""
    with scope.read() as sql:
        found = found_for(sql, scope.namespace, request)
        if not found and (last := _in_earlier_runs(sql, scope, request)):
            found = last[1]
        ids = dict.fromkeys(each.row.id for each in facts_in(sql, found, request))
        return _hits(sql, scope, [*ids][request.offset :][: request.wanted])


def recall(scope: Scope, request: Request, budget: int, most: int | None) -> Context:
    with scope.read() as sql:
        found = _marked(sql, scope, found_for(sql, scope.namespace, request))
        fitted = _fitted(found, request, budget, scope.count, most)
        text, shown = fitted.text, facts_in(sql, fitted.chosen, request)
        omitted = len(found[request.offset :]) - len(fitted.chosen)
        if text and not omitted:
            room = None if most is None else max(most - len(shown), 0)
            text, earlier = _and_the_rest(sql, scope, request, text, bool(found), budget, room)
            shown = [*shown, *earlier]
        hits = _hits(sql, scope, [passage.row.id for passage in shown])
        pending = len(jobs.pending_captures(sql, scope.namespace.id))
    return Context(text, scope.count(text), hits, omitted, pending)


def _fitted(
    found: list[Found], request: Request, budget: int, count: Tokenizer, most: int | None
) -> Fitted[Found]:
    has_openings = not request.query and any(map(_is_of_a_document, found))

    def mark(shown: Sequence[object]) -> list[Notice]:
        end = request.offset + len(shown)
        more = Say.SEARCH_ON(end) if end < len(found) else None
        caution = Say.OPENINGS_ONLY() if has_openings else None
        return [joined(Say.MATCHES(len(shown), len(found)), more, caution)]

    rest = found[request.offset :][:most]
    # With no room for the lines around even one match, the matches are shown alone.
    for context in dict.fromkeys((request.context, 0)):
        fitted = fit(rest, partial(_shown, context=context), budget, count, mark=mark)
        if fitted.chosen or not rest:
            return fitted
    # An oversized match is cut, or paging could never pass it.
    if isinstance(first := rest[0], grep.Match):
        line = fit(
            range(_FEWEST_CHARACTERS, LONG_LINE),
            lambda sizes: [grep.show_cut(first, size) for size in sizes[-1:]],
            budget,
            count,
            mark=lambda sizes: mark(sizes[-1:]),
        )
        return Fitted(line.text, line.tokens, rest[:1] if line.chosen else [])
    match = literal(request.query).search(first.row.text)
    start = max(match.start() - _CHARACTERS_BEFORE, 0) if match else 0

    def cut(ends: Sequence[int]) -> list[Found]:
        return [first.cut(start, end) for end in ends[-1:]]

    ends = range(start + 1, len(first.row.text) + 1)
    part = fit(ends, lambda t: _shown(cut(t), 0), budget, count, mark=lambda t: mark(t[-1:]))
    return Fitted(part.text, part.tokens, cut(part.chosen))


def _is_of_a_document(found: Found) -> bool:
    return isinstance(found, Passage) and found.capture.told_at(found.row) is None


def _shown(found: Sequence[Found], context: int) -> list[Part]:
    lines = grep.show([each for each in found if isinstance(each, grep.Match)], context)
    return [*lines, *parts_of(each for each in found if isinstance(each, Passage))]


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

    def mark(chosen: Sequence[Found]) -> list[Notice]:
        counted = Say.IN_EARLIER_RUN(len(chosen), len(found), run.handle) if run else None
        return [joined(counted, latest, *notices)]

    show = partial(_shown, context=request.context)
    if has_matches:
        budget = min(budget, scope.count(text) + budget // _EARLIER_SHARE)
    choices = _marked(sql, scope, found)[:most]
    fitted = fit(choices, show, budget, lambda more: scope.count(f"{text}\n{more}"), mark=mark)
    return f"{text}\n{fitted.text}".rstrip("\n"), facts_in(sql, fitted.chosen, request)


def _in_earlier_runs(sql: Sql, scope: Scope, request: Request) -> tuple[Run, list[Found]] | None:
    def find(ids: list[int]) -> list[Found]:
        return found_for(sql, scope.namespace, replace(request, captures=ids))

    return last_to_match(sql, request.earlier, find, lambda each: _capture_of(each).id)


def _capture_of(found: Found) -> Capture:
    return found.capture if isinstance(found, Passage) else found.found.capture


def _marked(sql: Sql, scope: Scope, found: list[Found]) -> list[Found]:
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
