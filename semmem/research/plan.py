"""A `Researcher`'s settings, and what each depth allows."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from semmem.models.chat import ChatModel
from semmem.research.fetcher import Fetcher

Depth: TypeAlias = Literal["answer", "report", "deep"]


class Allowance(NamedTuple):
    # The most sections that a model may plan.
    sections: int
    # A section's evidence, in budgets, and its length.
    budgets: int
    words: int


DEPTHS: dict[Depth, Allowance] = {
    "answer": Allowance(1, 1, 375),
    "report": Allowance(4, 1, 150),
    "deep": Allowance(8, 3, 250),
}


@dataclass(frozen=True, kw_only=True)
class Plan:
    model: ChatModel | None
    cheap_model: ChatModel | None
    max_cost: float | None
    budget: int
    rounds: int
    fetcher: Fetcher
    depth: Depth

    @property
    def allowance(self) -> Allowance:
        return DEPTHS[self.depth]

    @property
    def section_budget(self) -> int:
        return self.budget * self.allowance.budgets
