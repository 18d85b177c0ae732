"""The label lines that a source can be rendered with, for recognising semmem's output later."""

import re
from collections.abc import Iterable

from semmem.store.tables.captures import Capture
from semmem.text import markup
from semmem.text.times import iso_day


def label_lines(label: str, found: Iterable[Capture]) -> set[str]:
    """Every line that can introduce these captures under a label (S1) or a handle (R1)."""
    lines, sources = set(), set()
    for capture in found:
        sources.add(capture.source)
        for title in (capture.title, None):
            for day in (None if capture.date is None else iso_day(capture.date), None):
                lines |= {
                    markup.label_line(label, capture.source, title, day, folders)
                    for folders in range(len(re.split(r"[/\\]", capture.source)))
                }
    return lines | {markup.label_line(label, f"{len(sources)} sources", None)}


def place_parts(place: str) -> list[str]:
    """The titles and headings in a place line, or in a heading path."""
    return re.split(r", | > ", place)


def squashed(text: str) -> str:
    """`text` without what rendering may have changed: white space, and escaped brackets."""
    return "".join(markup.printable(text).replace("⟦", "[").replace("\\|", "|").split())
