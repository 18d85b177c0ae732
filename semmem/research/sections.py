"""One section of a report."""

from dataclasses import dataclass, replace
from typing import Any

from semmem.present import labels_in
from semmem.research.citations import Claim, Flag, checked_claims
from semmem.research.excerpts import Excerpt
from semmem.research.names import without_folders


@dataclass(frozen=True)
class Section:
    """`answer` is Markdown, or `None` if no model wrote it. Its writer saw only `evidence`."""

    heading: str
    answer: str | None
    evidence: str
    excerpts: list[Excerpt]
    claims: list[Claim]
    # The numbers of each two excerpts whose sources contradict each other.
    disagreements: list[list[int]]

    @property
    def flags(self) -> list[Flag]:
        own = [flag for claim in self.claims for flag in claim.flags]
        if self.answer and not labels_in(self.answer):
            return [Flag("no citations", "", ""), *own]
        return own


def stored_section(data: dict[str, Any], question: str) -> Section:
    claims = [
        Claim(**claim | {"flags": [Flag(**flag) for flag in claim["flags"]]})
        for claim in data["claims"]
    ]
    excerpts = [Excerpt(**without_path(each)) for each in data["excerpts"]]
    if data["answer"] and not claims:
        claims = checked_claims(data["answer"], excerpts, question)
    return replace(Section(**data), claims=claims, excerpts=excerpts)


def without_path(saved: dict[str, Any]) -> dict[str, Any]:
    """A saved excerpt or citation. Those from before format 3 hold a file's whole path."""
    return saved | {"source": without_folders(saved["source"])}


def numbered_from(section: Section, first: int) -> Section:
    shift = first - section.excerpts[0].number
    return replace(
        section,
        excerpts=[replace(each, number=each.number + shift) for each in section.excerpts],
        claims=[replace(c, excerpts=[n + shift for n in c.excerpts]) for c in section.claims],
        disagreements=[[n + shift for n in pair] for pair in section.disagreements],
    )
