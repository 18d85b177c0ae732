"""The outcome of a research run."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from semmem import present
from semmem.records import Bill, BillLine
from semmem.research import as_html, as_markdown
from semmem.research.citations import Flag
from semmem.research.excerpts import Excerpt
from semmem.research.journal import Journal
from semmem.research.layout import Layout
from semmem.research.names import without_home
from semmem.research.sections import Section, stored_section, without_path


@dataclass(frozen=True)
class Step:
    """A run's step. `read` counts all tokens read so far; `carried`, those put in its prompt."""

    action: str
    subject: str
    read: int
    carried: int


@dataclass(frozen=True)
class Citation:
    label: str
    source: str
    title: str | None
    quotes: list[str]
    # Notes saved under this source with `remember`. They are not quotes.
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class Report:
    """A run's outcome. `answer` is `None` if no model wrote one; `evidence` is what was found.

    `answer`, `evidence`, `citations` and `flags` gather those of all the `sections`.
    """

    run: int
    question: str
    answer: str | None
    evidence: str
    citations: list[Citation]
    flags: list[Flag]
    warnings: list[str]
    # The sources that could not be read, each with the reason.
    skipped: list[str]
    steps: list[Step]
    tokens_read: int
    tokens_carried: int
    bill: Bill
    sections: list[Section] = field(default_factory=list)
    # The headings of the sections for which there was no evidence.
    not_found: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Return the report as plain data."""
        return asdict(self) | {"bill": self.bill.to_dict()}

    def to_json(self) -> str:
        """Return the report as JSON text."""
        return json.dumps(self.to_dict(), ensure_ascii=False, indent=2)

    def to_markdown(self) -> str:
        """Return the answer, its evidence and its bill as a document."""
        return as_markdown.document(layout_of(self))

    def to_html(self) -> str:
        """Return the same as one page that loads nothing, runs nothing and prints well."""
        return as_html.document(layout_of(self))

    def __str__(self) -> str:
        return self.to_markdown()

    def account(self) -> str:
        """Return one line on the tokens read and carried, and the cost."""
        cost = f"Cost: {self.bill.total()}."
        if not self.tokens_read:
            return f"Read nothing new; carried {self.tokens_carried:,} stored tokens. {cost}"
        ratio = self.tokens_read / max(self.tokens_carried, 1)
        saving = f" ({ratio:,.0f} times fewer)" if self.tokens_carried and ratio >= 2 else ""
        return f"Read {self.tokens_read:,} tokens; carried {self.tokens_carried:,}{saving}. {cost}"


def report_of(journal: Journal, sections: list[Section]) -> Report:
    def joined(texts: list[tuple[str, str]]) -> str:
        headed = (f"## {present.as_markdown(heading)}\n\n{text}" for heading, text in texts)
        return "\n\n".join(headed if len(sections) > 1 else (text for _, text in texts))

    return Report(
        run=journal.number,
        question=journal.question,
        answer=joined([(s.heading, s.answer) for s in sections if s.answer]) or None,
        evidence=joined([(s.heading, s.evidence) for s in sections if s.evidence]),
        citations=_citations([each for section in sections for each in section.excerpts]),
        flags=[flag for section in sections for flag in section.flags],
        sections=sections,
        not_found=[section.heading for section in sections if not section.excerpts],
        warnings=journal.warnings,
        skipped=journal.skipped,
        steps=[Step(*step) for step in journal.state.steps],
        tokens_read=journal.state.tokens_read,
        tokens_carried=sum(journal.scope.count(s.evidence) for s in sections if s.excerpts),
        bill=journal.scope.meter.bill(),
    )


def layout_of(report: Report) -> Layout:
    steps = [[f"{s.action} {s.subject}", f"{s.read:,}", f"{s.carried:,}"] for s in report.steps]
    tables = [(["Step", "Read so far", "Carried by this step"], steps)]
    if report.bill.lines:
        tables.append(report.bill.table())
    return Layout(
        question=report.question,
        sections=report.sections,
        remarks={"Notes": report.warnings, "Not read": report.skipped},
        account=report.account(),
        tables=tables,
    )


def stored_report(data: dict[str, Any]) -> Report:
    """The inverse of `to_dict`."""
    built: dict[str, Any] = {
        "citations": [Citation(**without_path(each)) for each in data["citations"]],
        "skipped": [*map(without_home, data["skipped"])],
        "flags": [Flag(**each) for each in data["flags"]],
        "steps": [Step(**each) for each in data["steps"]],
        "bill": stored_bill(data["bill"]),
        "sections": [stored_section(each, data["question"]) for each in data["sections"]],
    }
    return Report(**data | built)


def stored_bill(data: dict[str, Any]) -> Bill:
    def line(saved: dict[str, Any]) -> BillLine:
        # Before format 3, a line did not say how much of its cost was a worst case.
        worst = saved["cost"] if saved["unconfirmed"] else None
        saved = {"unconfirmed_cost": worst or 0.0, **saved}
        return BillLine(**saved)

    return Bill(tuple(map(line, data["lines"])))


def _citations(excerpts: list[Excerpt]) -> list[Citation]:
    by_label: dict[str, list[Excerpt]] = {}
    for excerpt in excerpts:
        by_label.setdefault(excerpt.label, []).append(excerpt)
    return [
        Citation(
            label,
            group[0].source,
            group[0].title,
            [*dict.fromkeys(each.text for each in group if not each.is_note)],
            [*dict.fromkeys(each.text for each in group if each.is_note)],
        )
        for label, group in by_label.items()
    ]
