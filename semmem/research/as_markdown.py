"""A report as Markdown. Stored text is escaped, so that it is shown as it was written."""

import re
from collections.abc import Iterator
from dataclasses import replace

from semmem import present
from semmem.present import as_markdown
from semmem.research.citations import Claim
from semmem.research.excerpts import Excerpt
from semmem.research.layout import NOT_FOUND, Layout, Passage, caption, short_citation, with_gaps
from semmem.research.sections import Section
from semmem.text import printing

# Images and HTML, with which a prompt injection could make a viewer send data to a server.
# A sign that is escaped already is passed over, since a second backslash would undo the first.
_ACTIVE = re.compile(r"(\\.)|<(?=[A-Za-z/!?])|(?<=!)\[")


def document(layout: Layout) -> str:
    return "\n\n".join(_blocks(layout)) + "\n"


def _blocks(layout: Layout) -> Iterator[str]:
    yield f"# {as_markdown(layout.question)}"
    for section in layout.sections:
        if layout.has_headings:
            yield f"## {as_markdown(section.heading)}"
        if section.answer:
            yield _prose(layout, section)
        elif section.excerpts and not layout.has_headings:
            yield "## Evidence"
        elif layout.has_headings and not section.excerpts:
            yield f"*{NOT_FOUND}*"
        yield from map(_passage, layout.shown_in(section))
    if layout.disagreements:
        yield "## Sources disagree"
        yield "\n".join(f"- {_side(a)}, but {_side(b)}" for a, b in layout.disagreements)
    for heading, items in layout.lists.items():
        yield f"## {heading}"
        yield "\n".join(f"- {as_markdown(item)}" for item in items)
    if layout.appendix:
        yield "## Evidence"
        yield from map(_passage, layout.appendix)
    yield from ("## Account", layout.account)
    for header, rows in layout.tables:
        lines = (header, ["---"] * len(header), *([*map(as_markdown, row)] for row in rows))
        yield "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _prose(layout: Layout, section: Section) -> str:
    def sentence(text: str, claim: Claim) -> str:
        return f"{text} ⚠" if claim.flags else text

    printable = replace(section, answer=printing.printable(section.answer or ""))
    prose = layout.prose(printable, _cite, sentence)
    return _ACTIVE.sub(lambda sign: sign[1] or f"\\{sign[0]}", prose)


def _cite(label: str, excerpt: Excerpt | None) -> str:
    if excerpt is None:
        return present.citation(label)
    return f"[{present.citation(short_citation(excerpt))}](#quote-{excerpt.number})"


def _side(excerpt: Excerpt) -> str:
    return f"“{as_markdown(excerpt.text)}” {_cite(excerpt.label, excerpt)}"


def _passage(passage: Passage) -> str:
    first = passage[0]
    anchors = "".join(f'<a id="quote-{each.number}"></a>' for each in passage)
    source = f" ({as_markdown(first.source)})" if first.name != first.source else ""
    lines = [f"{anchors}**{present.citation(first.label)}** {as_markdown(caption(first))}{source}"]
    if first.type in ("code", "line"):
        texts = (each if isinstance(each, str) else each.text for each in with_gaps(passage))
        lines.append(present.fenced("\n".join(texts)))
    else:
        lines += map(_quote, with_gaps(passage))
    return "\n\n".join(lines)


def _quote(each: Excerpt | str) -> str:
    if isinstance(each, str):
        return each
    return f"{each.voice if each.is_note else '>'} {as_markdown(each.spoken)}"
