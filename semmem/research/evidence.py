"""Recalling the evidence for one part of a question."""

from dataclasses import replace

from semmem.errors import NotFoundError
from semmem.records import Context
from semmem.research.journal import Journal
from semmem.research.outline import Part
from semmem.retrieve.search import facts_within, make_request, recall_named
from semmem.store.tables import occurrences, runs
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.questions import keywords
from semmem.text.whole_questions import asked_of_the_whole

NOTHING = Context("", 0, [], 0, 0)


def evidence_for(journal: Journal, part: Part, budget: int) -> Context:
    """Its hits are in reading order. The run is linked to them, and is erased with any of them.

    Weak matches are no evidence, so that no answer is written, or paid for, from them alone.
    """
    scope, wanted = journal.scope, facts_within(budget)
    try:
        requests = [
            make_request(scope, query, wanted, source=part.source)
            for query in dict.fromkeys(part.queries)
        ]
    except NotFoundError:
        journal.warn(f"The source {part.source} was erased during the run.")
        return NOTHING

    def renamed(capture: Capture) -> Capture:
        name = journal.name_of(capture.source)
        if name == capture.source:
            return capture
        return capture._replace(source=f"/{name}", folders=name.count("/"))

    while True:
        skip = _is_debris if part.source else None
        context, passages = recall_named(scope, requests, budget, renamed, skip)
        labels = [passage.capture.label for passage in passages]
        hits = [replace(hit, source=journal.name_of(hit.source)) for hit in context.hits]
        hits.sort(key=lambda hit: (labels.index(hit.label), hit.valid_from, hit.quote.start))
        context, shown = replace(context, hits=hits), {passage.row.id for passage in passages}
        said = (keywords(f"{h.text} {h.title} {h.heading} {h.source}") for h in context.hits)
        is_astray = context.hits and not any(found.issuperset(part.about) for found in said)
        if context.weak or is_astray:
            return replace(NOTHING, partial=context.partial)
        with scope.write() as sql:
            if occurrences.all_exist(sql, shown):  # otherwise some were just erased; recall again
                runs.link(sql, scope.namespace.id, journal.number, shown)
                journal.shown |= shown
                return context


def doubt_about(question: str, context: Context) -> str | None:
    """A warning, if the evidence lacks all of the question's words, or all of its names."""
    if (asked := asked_of_the_whole(question)) and not asked.own:
        return None
    said = keywords(context.text)
    names = [word.strip("?,.;:") for word in question.split()[1:] if word[0].isupper()]
    if keywords(" ".join(names)) and said.isdisjoint(keywords(" ".join(names))):
        return f"The evidence does not mention {' '.join(names)}, and may be beside the point."
    if said.isdisjoint(keywords(question)):
        return "The evidence has no word of the question, and may be beside the point."
    return None


def _is_debris(row: Occurrence) -> bool:
    """A stray label from a figure. Within one source, such scraps have few rivals."""
    return row.page is not None and row.type == "prose" and len(row.text.encode()) < 20
