"""Recalling the evidence for one part of a question."""

from dataclasses import replace

from semmem.errors import NotFoundError
from semmem.records import Context
from semmem.research.journal import Journal
from semmem.research.outline import Part
from semmem.retrieve.search import facts_within, make_request, recall_with_ids
from semmem.store.tables import occurrences, runs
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
    while True:
        context, shown = recall_with_ids(scope, requests, budget)
        said = (keywords(f"{h.text} {h.title} {h.heading} {h.source}") for h in context.hits)
        if context.hits and not any(found.issuperset(part.about) for found in said):
            return replace(NOTHING, partial=context.partial)
        with scope.write() as sql:
            if occurrences.all_exist(sql, shown):  # otherwise some were just erased; recall again
                runs.link(sql, scope.namespace.id, journal.number, shown)
                journal.shown |= shown
                return context
