"""Digests: what a model is shown in place of a large tool result.

Each type of content has a module whose `plan` ranks what to show, and `present.fit` takes as much
as the budget allows. Nothing here uses the embedder or the rest of the store, so the same result,
query and budget always give the same digest.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from semmem.context.digests import code, documents, lines, records
from semmem.context.digests.changes import Changes
from semmem.context.digests.output import Output
from semmem.context.digests.plan import Choice, Picks, Plan, Result, ending, in_turns
from semmem.models.tokens import Tokenizer, within
from semmem.present import Notice, Part, Say, Source, fit, joined, render
from semmem.retrieve.passages import parts_of

# After this many choices in a row that did not fit, the rest are not tried.
_PATIENCE = 24
# The most characters that a token stands for, even in records that become a table with one header.
_DENSEST = 30
# So many choices give the main failure and the totals.
_ESSENTIAL = 5


def stub(handle: str) -> Notice:
    return Say.STORED_AS(handle) + Say.SEARCH_OR_READ()


def digest(result: Result, budget: int, count: Tokenizer) -> str:
    plans = _plans(result)
    failure = ending(result.status)
    if not plans:
        return str(joined(failure, stub(result.handle)))
    if not failure and any(plan.failed for plan in plans):
        failure = Say.REPORTS_ERRORS()
    stored, changes = Say.STORED_AS(result.handle), Changes.of(result)
    if sum(len(row.text) for row in result.rows) <= _DENSEST * budget:
        parts, told = parts_of(result.passages), joined(failure, Say.ALL_SHOWN())
        if within(whole := render([*parts, told + stored]), budget, count):
            return _and_changes(parts, told, stored, changes, budget, count) if changes else whole

    def mark(chosen: Sequence[Choice]) -> list[Notice]:
        since = changes.tell(chosen) if changes else None
        return [joined(failure, plans[0].tell(_picks(chosen)), since, stored, plans[0].advice)]

    # Each choice that is shown takes a token or more, so later ones could not be reached.
    choices = [*islice(_in_order(plans, changes), 4 * budget)]
    fitted = fit(choices, _parts, budget, count, mark=mark, patience=_PATIENCE)
    brief = str(joined(failure, stored))
    return fitted.text or (
        brief if failure and count(brief) <= budget else str(stub(result.handle))
    )


def with_changes(text: str, result: Result, budget: int, count: Tokenizer) -> str:
    """`text`, which shows all of a short result as it came, and what changed if that has room."""
    if not (changes := Changes.of(result)) or not changes.found:
        return text
    opening = f"{text.rstrip()}\n"
    added = _and_changes(
        [], joined(), Say.STORED_AS(result.handle), changes, budget, lambda s: count(opening + s)
    )
    return opening + added if added else text


def _and_changes(
    whole: Sequence[Part],
    told: Notice,
    stored: Notice,
    changes: Changes,
    budget: int,
    count: Callable[[str], int],
) -> str:
    return fit(
        [*changes.urgent(), *changes.rest()],
        lambda chosen: [*whole, *_parts(chosen)],
        budget,
        count,
        mark=lambda chosen: [joined(told, changes.tell(chosen), stored)],
        patience=_PATIENCE,
    ).text


def _plans(result: Result) -> list[Plan]:
    """A plan for each type of content. The main one, which has the most text, comes first."""
    if not result.rows:
        return []
    if len(result.sources) > 1 and records.are_more_than_hits(result.tables):
        whole = result.sources[0]._replace(source=result.source, rows=result.rows)
        return [records.plan(replace(result, sources=[whole]), whole)]
    if documents.is_document(result):
        return [documents.plan(result, result.passages)]
    (stored,) = result.sources
    sizes: Counter[str] = Counter()
    for row in result.rows:
        sizes["record" if row.type == "row" else row.type] += len(row.text)
    if "record" in sizes and records.is_all_in_lists(result.tables):
        return [records.plan(result, stored)]

    def plan_for(kind: str) -> Plan:
        if kind == "record":
            return records.plan(result, stored)
        if kind == "line":
            return lines.plan(Output.of(stored, result.asked), failed=bool(result.status))
        own = [passage for passage in result.passages if passage.row.type == kind]
        return code.plan(result, own) if kind == "code" else documents.plan(result, own)

    if "record" in sizes and any(table.size > 1 for table in result.tables[:1]):
        sizes["record"] = sizes.total() + 1  # a list comes before the texts in its records
    kinds = [kind for kind, _ in sizes.most_common()]
    if not result.tables or result.tables[0].form != "aligned":
        return [*map(plan_for, kinds)]
    # The profile takes the place of the head and the tail, but never of a failure.
    others = [plan_for(kind) for kind in kinds if kind != "record"]
    profile = records.plan(result, stored)
    urgent = chain(*(each.urgent for each in others), profile.urgent)
    return [profile._replace(urgent=urgent, failed=any(p.failed for p in (profile, *others)))]


def _in_order(plans: Sequence[Plan], changes: Changes | None) -> Iterator[Choice]:
    main, *others = plans
    urgent = in_turns(*(plan.urgent for plan in (*others, main)))
    rest = chain(main.rest, in_turns(*(plan.rest for plan in others)))
    if not changes:
        return chain(urgent, rest)
    # What is wrong now comes before what was, and a digest must stand alone as well.
    return chain(
        islice(urgent, _ESSENTIAL), changes.urgent(), urgent, in_turns(rest, changes.rest())
    )


def _picks(chosen: Sequence[Choice]) -> Picks:
    picks: Picks = {}
    for view, pick in chosen:
        picks.setdefault(view, []).append(pick)
    return picks


def _parts(chosen: Sequence[Choice]) -> list[Part]:
    """The chosen parts by source, and within a source by their view's rank. Changes come last."""
    changes: list[Part] = []
    by_label: dict[str, list[Part]] = {}
    for view, picks in sorted(_picks(chosen).items(), key=lambda each: each[0].rank):
        if isinstance(view, Changes):
            changes += view.show(picks)
            continue
        for part in view.show(picks):
            source = part if isinstance(part, Source) else getattr(part, "source", None)
            by_label.setdefault(source.label if source else "", []).append(part)
    # A source's label is shown on its own only if nothing of the source is.
    parts = [
        part
        for label in sorted(by_label, key=lambda label: (not label, len(label), label))
        for part in [p for p in by_label[label] if not isinstance(p, Source)] or by_label[label][:1]
    ]
    return [*parts, *changes]
