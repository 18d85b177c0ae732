"""Erasure step 1: plan the deletion of the fact, source or namespace that the caller named."""

from collections.abc import Iterator, Sequence

from semmem.errors import InputError, NotFoundError
from semmem.present import citation, numbered
from semmem.retrieve.named import captures_named, captures_numbered
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, ledger, occurrences, results, runs, threads
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.upkeep.erasure.blanking import said_by
from semmem.upkeep.erasure.matching import words_of
from semmem.upkeep.erasure.plan import Plan


def fact(sql: Sql, namespace: Namespace, rows: Sequence[Occurrence]) -> Plan:
    """Plan to erase a fact with its earlier versions and, if a model made it, what it quotes."""
    rows = [*rows, *_earlier_versions(sql, rows)]
    gists = [row for row in rows if row.origin == "model"]
    quoted = {row.fact for row in occurrences.overlapping(sql, gists)}
    rows += occurrences.of_facts(sql, quoted)
    plan = Plan(named=rows)
    for row in (*rows, *_in_other_versions(sql, namespace, rows)):
        plan.rows[row.id] = row
        plan.spans.setdefault(row.capture, []).append((row.span_start, row.span_end))
    plan.captures = captures.by_id(sql, plan.spans)
    return plan


def source(sql: Sql, namespace: Namespace, name: str) -> Plan:
    """Plan to erase what a name, label or handle stands for, and any thread named in full."""
    run = _run_named(sql, namespace, name)
    _refuse_ambiguity(sql, namespace, name, run)
    if run is not None:
        return Plan(runs=[run])
    kind, number = numbered(name)
    if kind == "R" and (ids := results.captures_of(sql, namespace, number)):
        # A search's hit that another result also holds is that result's too.
        plan = _dropping(sql, [id_ for id_ in ids if results.holding(sql, [id_]) == {number}])
        plan.named = [row for id_ in ids for row in occurrences.of_capture(sql, id_)]
        plan.results = {number}
        return plan
    found = captures_named(sql, namespace, name)
    whole = {capture.source for capture in found if name.strip("[]") == capture.label} | {name}
    named = [thread for each in whole if (thread := threads.of_source(sql, namespace.id, each))]
    if not found and not named:
        raise NotFoundError(f"There is no source {name!r} here; take its name from a search.")
    plan = _dropping(sql, [capture.id for capture in found])
    plan.threads = named
    return plan


def name_of(capture: Capture) -> str:
    """What to call a capture's source so that `source` takes it for nothing else."""
    return citation(capture.label) if numbered(capture.source)[0] else capture.source


def everything(sql: Sql, namespace: Namespace) -> Plan:
    plan = _dropping(sql, captures.ids_in(sql, namespace))
    plan.facts = {row.fact: row.text for row in plan.rows.values()}
    plan.sources = {capture.source for capture in plan.captures.values()}
    plan.threads = threads.of_namespace(sql, namespace.id)
    plan.runs = [run.number for run in runs.of_namespace(sql, namespace.id)]
    plan.replies = ledger.cached_replies(sql, namespace.id)
    return plan


def _dropping(sql: Sql, ids: list[int]) -> Plan:
    rows = {row.id: row for id_ in ids for row in occurrences.of_capture(sql, id_)}
    return Plan([*rows.values()], rows, captures=captures.by_id(sql, ids), dropped=set(ids))


def _run_named(sql: Sql, namespace: Namespace, name: str) -> int | None:
    kind, number = numbered(name)
    return number if kind == "run:" and runs.exists(sql, namespace.id, number) else None


def _refuse_ambiguity(sql: Sql, namespace: Namespace, name: str, run: int | None) -> None:
    called = captures.of_source(sql, namespace, name)
    numbered_so = captures_numbered(sql, namespace, name)
    if called and (run is not None or (numbered_so and numbered_so != called)):
        other = name.strip("[]") if name.startswith("[") else citation(name)
        raise InputError(
            f"{name!r} could mean two things, so nothing was erased. For the source of that name "
            f"give {citation(called[0].label)!r}, and for the label, handle or run give {other!r}."
        )


def _earlier_versions(sql: Sql, rows: Sequence[Occurrence]) -> list[Occurrence]:
    """The closed values of the same key, and what a source said before it revised the fact."""
    keys = {row.key for row in rows} - {None}
    found: dict[int, Occurrence] = {}
    seen = latest = {row.fact for row in rows}
    while latest:
        replaced = occurrences.replaced_by(sql, latest)
        versions = [row for row in replaced if row.closed_because == "revised" or row.key in keys]
        found |= {row.id: row for row in versions}
        latest = {row.fact for row in versions} - seen
        seen = seen | latest
    return [*found.values()]


def _in_other_versions(
    sql: Sql, namespace: Namespace, named: Sequence[Occurrence]
) -> Iterator[Occurrence]:
    """The same statements in other captures of the same sources, where they have other ids.

    "It opened in 1998." gets another id if its heading or the sentence before it changes. A match
    whose fact or heading belongs to a statement that stays has another subject.
    """
    own = captures.by_id(sql, {row.capture for row in named})
    ids = {row.id for row in named}
    beside = [row for id_ in own for row in occurrences.of_capture(sql, id_) if row.id not in ids]
    staying_facts = {row.fact for row in beside}
    staying = {row.reading for row in beside} - {row.reading for row in named}
    for name in {capture.source for capture in own.values()}:
        wanted = [row for row in named if own[row.capture].source == name and _is_written(row)]
        for capture in captures.of_source(sql, namespace, name) if wanted else ():
            for row in filter(_is_written, occurrences.of_capture(sql, capture.id)):
                stays = row.fact in staying_facts or row.reading in staying
                if not stays and any(_restates(row, each) for each in wanted):
                    yield row


def _is_written(row: Occurrence) -> bool:
    """Whether a document states it. A note or message that repeats it says it anew."""
    return row.origin == "source" and not row.speaker


def _restates(other: Occurrence, row: Occurrence) -> bool:
    """Whether it says the same or, in another reading of the same text, that text cut otherwise."""
    if other.was_reread == row.was_reread:
        return other.text == row.text or (
            other.type != row.type and words_of(said_by(other)) == words_of(said_by(row))
        )
    part, whole = sorted((words_of(row.text), words_of(other.text)), key=len)
    return bool(part) and f" {' '.join(part)} " in f" {' '.join(whole)} "
