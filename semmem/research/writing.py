"""Writing a report's sections, each from its own evidence alone."""

from dataclasses import asdict, dataclass, replace
from itertools import combinations

from semmem.errors import CostError, ModelError
from semmem.models.chat import ChatModel
from semmem.records import Context
from semmem.research import prompts
from semmem.research.citations import checked_claims
from semmem.research.evidence import NOTHING, doubt_about, evidence_for
from semmem.research.excerpts import excerpts_of
from semmem.research.journal import Journal
from semmem.research.outline import Part
from semmem.research.plan import Plan
from semmem.research.sections import Section, numbered_from, stored_section
from semmem.runtime.billing import Meter

# A call's worst cost, which the cap must cover, is about this many times its usual cost.
_WORST_TO_USUAL = 3


@dataclass
class Writing:
    plan: Plan
    journal: Journal

    def sections(self, parts: list[Part]) -> list[Section]:
        journal, sections = self.journal, list[Section]()
        for position, part in enumerate(parts):
            first = 1 + sum(len(section.excerpts) for section in sections)
            if saved := journal.state.written.get(str(position)):
                sections.append(numbered_from(stored_section(saved, journal.question), first))
                continue
            work = "Writing" if self.plan.model else "Recalling"
            journal.announce(f"{work} {position + 1} of {len(parts)}: {part.heading}")
            sections.append(self._section(part, len(parts), len(parts) - position, first))
            if sections[-1].answer:
                journal.state.written[str(position)] = asdict(sections[-1])
                journal.save()
        return sections

    def _section(self, part: Part, of: int, remaining: int, first: int) -> Section:
        journal, answer = self.journal, None
        try:
            context = evidence_for(journal, part, self.plan.section_budget)
        except CostError as error:
            journal.warn(f"The question could not be embedded. {error}")
            context = NOTHING
        journal.step("recall", part.heading if of > 1 else "", context.tokens)
        if context.partial:
            journal.warn(f"The search was partial: {context.partial}.")
        if not context.hits and context.omitted:
            journal.warn("The budget is too small for any evidence.")
        elif not context.hits and of == 1:
            journal.warn("No evidence was found.")
        elif context.hits and self.plan.model:
            answer, context = self._answer(self.plan.model, part, context, of, remaining)
        if context.hits and of == 1 and (doubt := doubt_about(part.heading, context)):
            journal.warn(doubt)
        excerpts = excerpts_of(context.hits, first)
        return Section(
            heading=part.heading,
            answer=answer,
            evidence=context.text,
            excerpts=excerpts,
            claims=checked_claims(answer or "", excerpts, f"{journal.question} {part.heading}"),
            disagreements=[
                [first + a, first + b]
                for (a, one), (b, other) in combinations(enumerate(context.hits), 2)
                if other.id in one.disputed_by or one.id in other.disputed_by
            ],
        )

    def _answer(
        self, model: ChatModel, part: Part, full: Context, of: int, remaining: int
    ) -> tuple[str | None, Context]:
        """Ask for the text. If the cost cap refuses it, try a shorter one from less evidence."""
        journal, plan = self.journal, self.plan
        for share in prompts.SHARES:
            try:
                budget = int(plan.section_budget * share) + 1
                context = full if share == 1 else evidence_for(journal, part, budget)
                context = context if context.hits else full
                heading = part.heading if of > 1 else None
                words = int(plan.allowance.words * share)
                prompt = prompts.answer_prompt(journal.question, heading, context.text, words)
                meter = self._meter(remaining if share > prompts.SHARES[-1] else 1)
                reply = meter.ask(model, "synthesis", prompt, prompts.parse_answer, journal.shown)
            except CostError as error:
                problem = str(error)
                continue
            except ModelError as error:
                problem = str(error)
                break
            journal.step("answer", heading or "", journal.scope.count(prompt.system + prompt.user))
            if share < 1:
                journal.warn("The cost cap allowed only a brief answer, from less evidence.")
            if reply.stop == "truncated":
                journal.warn("The answer was cut short at its token limit.")
            return reply.text.strip(), context
        place = f" for {part.heading!r}" if of > 1 else ""
        journal.warn(f"No answer was written{place}. {problem}")
        return None, full

    def _meter(self, remaining: int) -> Meter:
        """A lower cap for one section, so that a short purse is spread over those that remain."""
        meter = self.journal.scope.meter
        if meter.cap is None or remaining <= _WORST_TO_USUAL:
            return meter
        spent = meter.bill().known_cost
        return replace(meter, cap=spent + (meter.cap - spent) * _WORST_TO_USUAL / remaining)
