"""Deciding what a run's sections ask, and searching for what their evidence lacks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from semmem.errors import CostError, ModelError
from semmem.memory import scope_of
from semmem.models.chat import ChatModel, Prompt, Reply
from semmem.research import prompts
from semmem.research.evidence import evidence_for
from semmem.research.journal import Journal
from semmem.research.outline import MOST_PARTS, Part, outline
from semmem.research.plan import Plan
from semmem.research.reading import Reading
from semmem.text.questions import keywords

_T = TypeVar("_T")
_MOST_MENTIONS = 500


@dataclass
class Planning:
    plan: Plan
    journal: Journal
    reading: Reading

    def parts(self) -> list[Part]:
        """The parts of the question, once all that was searched for them has been read."""
        state = self.journal.state
        if self.plan.depth == "answer":
            return [self._searched_in_rounds()]
        self.reading.search([self.journal.question])
        if not state.parts:
            self.reading.settle()
            state.parts = self._outlined_by_a_model() or self._outlined_by_rule()
            self.journal.save()
        for part in state.parts:
            self._search_for(part)
            if self.plan.cheap_model and self.plan.rounds > 1 and not part.is_followed_up:
                part.queries += self._further_queries(part)
                part.is_followed_up = True
                self.journal.save()
                self._search_for(part)
        return state.parts

    def _searched_in_rounds(self) -> Part:
        question, rounds = self.journal.question, self.journal.state.rounds

        def so_far() -> Part:
            return Part(question, [question, *(q for each in rounds for q in each)])

        for number in range(self.plan.rounds if self.plan.cheap_model else 1):
            if number == len(rounds):
                further = self._further_queries(so_far())
                rounds.append(further if rounds else [question, *further])
                self.journal.save()
            if not rounds[number]:
                break
            self.reading.search(rounds[number])
        return so_far()

    def _search_for(self, part: Part) -> None:
        if not part.source:
            self.reading.search(part.queries)

    def _further_queries(self, part: Part) -> list[str]:
        if not self.plan.cheap_model:
            return []
        self.reading.settle()
        earlier = [*dict.fromkeys(part.queries)]

        def prompt() -> Prompt:
            evidence = evidence_for(self.journal, part, self.plan.section_budget).text
            return prompts.planning_prompt(earlier[0], earlier, evidence)

        self.journal.announce(f"Looking for gaps: {part.heading}")
        planned = self._ask(self.plan.cheap_model, prompt, prompts.parse_queries)
        seen = {query.casefold() for query in earlier}
        return [query for query in planned if query.casefold() not in seen]

    def _outlined_by_a_model(self) -> list[Part]:
        if not (model := self.plan.cheap_model or self.plan.model):
            return []
        sources, most = self.reading.stored_sources(), self.plan.allowance.sections

        def prompt() -> Prompt:
            whole = Part(self.journal.question, [self.journal.question])
            evidence = evidence_for(self.journal, whole, self.plan.budget).text
            self.journal.show_titles(sources[: prompts.MOST_TITLES])
            return prompts.outline_prompt(self.journal.question, sources, evidence, most)

        self.journal.announce("Planning the sections")
        labels = {source.label for source in sources}
        return self._ask(model, prompt, lambda reply: prompts.parse_parts(reply, labels))[:most]

    def _outlined_by_rule(self) -> list[Part]:
        @cache
        def mentions(phrase: str) -> list[str]:
            hits = self.reading.memory.search(phrase, _MOST_MENTIONS, exact=True)
            return [hit.label for hit in hits if keywords(phrase) <= keywords(hit.text)]

        sources = self.reading.stored_sources()
        parts = outline(self.journal.question, sources, mentions)
        self.journal.show_titles([s for s in sources if s.label in {p.source for p in parts}])
        if left_out := [part.heading for part in parts[MOST_PARTS:]]:
            self.journal.warn(f"There was no room for sections on: {'; '.join(left_out)}")
        return parts[:MOST_PARTS]

    def _ask(
        self, model: ChatModel, prompt: Callable[[], Prompt], parse: Callable[[Reply], list[_T]]
    ) -> list[_T]:
        scope = scope_of(self.reading.memory)
        try:
            asked = prompt()
            planned = scope.meter.ask(model, "planning", asked, parse, self.journal.shown)
        except (CostError, ModelError) as error:
            self.journal.warn(f"Planning stopped early: {error}")
            return []
        self.journal.step("plan", "", scope.count(asked.system + asked.user))
        return planned
