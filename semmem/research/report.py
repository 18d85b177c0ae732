"""The outcome of a research run."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from semmem.records import Bill
from semmem.research.citations import Flag
from semmem.text import markup
from semmem.text.markup import escape

_ACTIVE_MARKDOWN = re.compile(r"<(?=[A-Za-z/!?])|(?<=!)\[")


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
    """A run's outcome. `answer` is `None` if no model wrote one; `evidence` is what was found."""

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

    def to_dict(self) -> dict[str, Any]:
        """Return the report as plain data."""
        return asdict(self) | {"bill": self.bill.to_dict()}

    def to_json(self) -> str:
        """Return the report as JSON text."""
        return json.dumps(self.to_dict(), ensure_ascii=False, indent=2)

    def to_markdown(self) -> str:
        """Return the answer, its evidence and its bill as a document."""
        return "\n\n".join(self._sections()) + "\n"

    def __str__(self) -> str:
        return self.to_markdown()

    def account(self) -> str:
        """Return one line on the tokens read and carried, and the cost."""
        ratio = self.tokens_read / max(self.tokens_carried, 1)
        saving = f" ({ratio:,.0f} times fewer)" if self.tokens_carried and ratio >= 2 else ""
        return (
            f"Read {self.tokens_read:,} tokens; carried {self.tokens_carried:,}{saving}. "
            f"Cost: {self.bill.total()}."
        )

    def _sections(self) -> Iterator[str]:
        yield f"# {escape(self.question)}"
        if self.answer:
            # Escape images and HTML: a prompt injection could use them to leak data to a server.
            yield _ACTIVE_MARKDOWN.sub(r"\\\g<0>", markup.printable(self.answer))
        for heading, items in (
            ("Check these", self.flags),
            ("Notes", self.warnings),
            ("Not read", self.skipped),
        ):
            if items:
                yield f"## {heading}"
                yield "\n".join(f"- {escape(str(item))}" for item in items)
        if self.citations:
            yield "## Evidence"
        for citation in self.citations:
            title = f"{escape(citation.title)}, " if citation.title else ""
            yield f"**[{citation.label}]** {title}{escape(citation.source)}"
            yield from (f"> {escape(quote)}" for quote in citation.quotes)
            yield from (f"Note: {escape(note)}" for note in citation.notes)
        yield "## Account"
        yield self.account()
        yield _table(
            ["Step", "Read so far", "In the prompt"],
            [
                [f"{s.action} {escape(s.subject)}", f"{s.read:,}", f"{s.carried:,}"]
                for s in self.steps
            ],
        )
        if self.bill.lines:
            yield _table(*self.bill.table())


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
