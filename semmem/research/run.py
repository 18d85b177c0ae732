"""One research run: read, plan, write."""

from collections.abc import Callable

from semmem.memory import AgentMemory
from semmem.records import Progress
from semmem.research.journal import Journal
from semmem.research.plan import Plan
from semmem.research.planning import Planning
from semmem.research.prompts import reserve_for_writing
from semmem.research.reading import Reading
from semmem.research.report import Report, Step, report_of
from semmem.research.sources import Sources, name_of
from semmem.research.writing import Writing
from semmem.store.ids import fingerprint


def run(
    memory: AgentMemory,
    plan: Plan,
    sources: Sources,
    question: str,
    progress: Progress | None,
    status: Callable[[str], None] | None,
) -> Report:
    question = memory._scope.policy.redact(question)
    models = [model and model.name for model in (plan.model, plan.cheap_model)]
    depth = [plan.depth] * (plan.depth != "answer")
    key = fingerprint(
        question, models, [*sources.documents], [*map(name_of, sources.searches)], *depth
    )
    journal = Journal(memory._scope, key, plan.max_cost, status, sources.documents)
    # Everything before the writing works under a lower cap, so that the writing can be paid for.
    cap = None if plan.max_cost is None else plan.max_cost - reserve_for_writing(plan, question)
    frugal = memory._within(journal.capped_at(cap))

    reading = Reading(frugal, journal, sources, plan.fetcher, question, progress)
    reading.read_documents()
    parts = Planning(frugal, plan, journal, reading, question).parts()
    reading.settle()
    sections = Writing(plan, journal, question).sections(parts)

    report = report_of(
        sections,
        run=journal.number,
        question=question,
        warnings=journal.warnings,
        skipped=journal.skipped,
        steps=[Step(*step) for step in journal.state.steps],
        tokens_read=journal.state.tokens_read,
        tokens_carried=sum(
            journal.scope.count(each.evidence) for each in sections if each.excerpts
        ),
        bill=journal.scope.meter.bill(),
    )
    journal.end(report.to_dict())
    return report
