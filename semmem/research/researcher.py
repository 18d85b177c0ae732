"""`Researcher`: what a run may read, which models it uses, and what it may cost."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from semmem import checks, limits
from semmem.errors import InputError
from semmem.memory import AgentMemory, scope_of, with_meter
from semmem.models.chat import ChatModel
from semmem.models.embedders.protocol import PaidEmbedder
from semmem.models.prices import Usage, cost
from semmem.records import Progress
from semmem.research.fetcher import Fetcher
from semmem.research.journal import Journal
from semmem.research.plan import DEPTHS, Depth, Plan
from semmem.research.planning import Planning
from semmem.research.prompts import reserve_for_writing
from semmem.research.reading import Reading
from semmem.research.report import Report, report_of
from semmem.research.sources import Source, Sources, name_of
from semmem.research.writing import Writing
from semmem.runtime.billing import priced
from semmem.runtime.tracing import traced
from semmem.runtime.worker import in_thread
from semmem.store.ids import fingerprint


class Researcher:
    """Reads sources into a memory and answers questions from it, under a cost cap.

    Args:
        sources: Folders, files, URLs, and search functions that take a query.
        model: Writes the answer. With no model, a run gives the cited evidence alone.
        cheap_model: Plans searches, and follows up on gaps.
        max_cost: The most that one run may cost, in US dollars.
        budget: The most tokens of evidence for the answer, or for each section.
        rounds: The most rounds of planning and searching.
        fetcher: Fetches the URLs.
        depth: "answer" is one answer from one recall, and the default with a model. "report" has
            a section for each part of the question. "deep" has more, with three budgets each.

    Raises:
        ConfigurationError: There is a cap, and a model has no known price.
    """

    def __init__(
        self,
        memory: AgentMemory,
        *,
        sources: Source | Sequence[Source] = (),
        model: str | ChatModel | None = None,
        cheap_model: str | ChatModel | None = None,
        max_cost: float | None = 0.10,
        budget: int = limits.BUDGET,
        rounds: int = 3,
        fetcher: Fetcher | None = None,
        depth: Depth | None = None,
    ) -> None:
        if not isinstance(memory, AgentMemory):
            raise InputError(f"memory must be an AgentMemory, not {type(memory).__name__}.")
        if depth is not None and depth not in [*DEPTHS]:
            raise InputError(f"depth must be one of {', '.join(DEPTHS)}, not {depth!r}.")
        if max_cost is not None and not (
            isinstance(max_cost, int | float) and 0 <= max_cost < math.inf
        ):
            raise InputError(f"max_cost must be 0 or more dollars, or None, not {max_cost!r}.")
        self._memory = memory
        self._sources = sources
        self._plan = Plan(
            model=None if model is None else ChatModel.of(model),
            cheap_model=None if cheap_model is None else ChatModel.of(cheap_model),
            max_cost=max_cost,
            budget=checks.number(budget, "budget", 1),
            rounds=checks.number(rounds, "rounds", 1),
            fetcher=fetcher or Fetcher(),
            depth=depth or ("answer" if model or cheap_model else "report"),
        )
        plan, scope = self._plan, scope_of(memory)
        for paid in (plan.model, plan.cheap_model, scope.extractor, scope.embedding.embedder):
            if max_cost is not None and isinstance(paid, ChatModel | PaidEmbedder):
                priced(paid.name, cost(paid.name, Usage(1), paid.price))

    @traced
    def run(
        self,
        question: str,
        *,
        progress: Progress | None = None,
        status: Callable[[str], None] | None = None,
    ) -> Report:
        """Return a report on `question`. A stopped run resumes, and pays for nothing twice.

        An unreadable source or a failed model call is listed in the report, and is not raised.

        Args:
            progress: Called with the facts embedded so far, and their total.
            status: Called with a line on each piece of work, as it starts.
        """
        plan, scope = self._plan, scope_of(self._memory)
        question = scope.policy.redact(checks.query(question))
        sources = Sources.of(self._sources)
        models = [model and model.name for model in (plan.model, plan.cheap_model)]
        depth = [] if plan.depth == "answer" else [plan.depth]
        key = fingerprint(
            question, models, [*sources.documents], [*map(name_of, sources.searches)], *depth
        )
        journal = Journal(scope, question, key, plan.max_cost, status, sources.documents)
        # All that comes before the writing has a lower cap, so that the writing can be paid for.
        cap = None if plan.max_cost is None else plan.max_cost - reserve_for_writing(plan, question)
        frugal = with_meter(self._memory, replace(journal.scope.meter, cap=cap))

        reading = Reading(frugal, journal, sources, plan.fetcher, progress)
        reading.read_documents()
        parts = Planning(plan, journal, reading).parts()
        reading.settle()
        sections = Writing(plan, journal).sections(parts)

        report = report_of(journal, sections)
        journal.end(report.to_dict())
        return report

    async def arun(self, question: str) -> Report:
        """`run`, on a thread."""
        return await in_thread(self.run)(question)
