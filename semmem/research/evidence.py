"""Recalling the evidence for one part of a question."""

from dataclasses import replace

from semmem.errors import NotFoundError
from semmem.records import Context
from semmem.research.journal import Journal
from semmem.research.outline import Part
from semmem.retrieve.search import facts_within, make_request, recall_with_ids
from semmem.store.tables import occurrences, runs
from semmem.store.tables.occurrences import Occurrence
from semmem.text.questions import keywords

NOTHING = Context("", 0, [], 0, 0)


def evidence_for(journal: Journal, part: Part, budget: int) -> Context:
    """The run is linked to what it is shown, so that erasing any of it erases the run."""
    scope, wanted = journal.scope, facts_within(budget)
    try:
        requests = [
            make_request(scope, query, wanted, source=part.source)
            for query in dict.fromkeys(part.queries)
        ]
    except NotFoundError:
        journal.warn(f"The source {part.source} was erased during the run.")
        return NOTHING
    room = budget
    while True:
        context, shown = recall_with_ids(scope, requests, room, _is_debris if part.source else None)
        context = journal.names.in_context(context)
        context = replace(context, tokens=scope.count(context.text))
        if context.tokens > budget:  # the files' names took more than their labels had
            room = max(room - (context.tokens - budget), 0)
            continue
        said = (keywords(f"{h.text} {h.title} {h.heading} {h.source}") for h in context.hits)
        if context.hits and not any(found.issuperset(part.about) for found in said):
            return replace(NOTHING, partial=context.partial)
        with scope.write() as sql:
            if occurrences.all_exist(sql, shown):  # otherwise some were just erased; recall again
                runs.link(sql, scope.namespace.id, journal.number, shown)
                journal.shown |= shown
                return context


def doubt_about(question: str, context: Context) -> str | None:
    """A warning, if the evidence lacks all of the question's words, or all of its names."""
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
