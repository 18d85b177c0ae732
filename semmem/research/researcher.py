"""`Researcher`: what a run may read, which models it uses, and what it may cost."""

from __future__ import annotations

import math
from collections.abc import Sequence

from semmem import checks
from semmem.billing import priced
from semmem.errors import InputError
from semmem.memory import AgentMemory
from semmem.models.chat import ChatModel
from semmem.models.openai_embedder import OpenAIEmbedder
from semmem.models.prices import Usage, cost
from semmem.records import Progress
from semmem.research.fetching import Fetcher
from semmem.research.report import Report
from semmem.research.run import Plan, Run
from semmem.research.sources import Source, Sources
from semmem.tracing import traced


class Researcher:
    """Answers questions from `sources`, within `max_cost` US dollars for each run.

    `cheap_model` plans searches and follows up on gaps, for at most `rounds` rounds. `model`
    writes once, from `budget` tokens of evidence. With neither, a run gives cited evidence.
    """

    def __init__(
        self,
        memory: AgentMemory,
        *,
        sources: Source | Sequence[Source] = (),
        model: str | ChatModel | None = None,
        cheap_model: str | ChatModel | None = None,
        max_cost: float | None = 0.10,
        budget: int = 500,
        rounds: int = 3,
        fetcher: Fetcher | None = None,
    ) -> None:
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
        )
        scope = memory._session.scope
        models = (
            self._plan.model,
            self._plan.cheap_model,
            scope.extractor,
            scope.embedding.embedder,
        )
        for paid in models:
            if max_cost is not None and isinstance(paid, ChatModel | OpenAIEmbedder):
                priced(paid.name, cost(paid.name, Usage(1), paid.price))

    @traced
    def run(self, question: str, *, progress: Progress | None = None) -> Report:
        """A run of the same question that was stopped carries on, without paying again."""
        question = checks.query(question)
        return Run(self._memory, self._plan, Sources.of(self._sources), question, progress).finish()

    async def arun(self, question: str) -> Report:
        import asyncio

        return await asyncio.to_thread(self.run, question)
