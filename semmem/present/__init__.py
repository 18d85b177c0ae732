"""What a model is shown. Nothing outside this package writes or matches this format.

    [S1] Title (https://example.org, 2024-05-31)     a `Source`
    [R4] pytest -q (earlier; project shop)           one that is marked, under its handle
    § Heading, p. 3                                  where in it the following parts stand
    § Heading, outdated as of 2024-05-31             the same, with semmem's mark on them
    > Its own words. … More of them.                 an `Excerpt`; "…" marks a gap
    note N12: What was given to `remember`.          with its name
    gist: What a model distilled from the source.
    | city | people |                                a `Table`
    | - |
    | Cantonal capitals |                            a subheading; an empty row ends it
    | Bern | 134794 |
    … 25 more rows                                   how many of its rows are not shown
    ```                                              `Lines` of code or output, as they came
    … line 57:                                       a gap, and the number of the line after it
    ```
    - R7 fetch(https://example.org)                  a `Step` of a research log
    [semmem: 4 more left out]                        a `Notice`

Stored text starts a line only inside a fence that it cannot close, and brackets that imitate a
label, a notice or a mark are escaped. In a place, words that imitate a mark are quoted. So a
hostile page cannot forge a citation, or speak as semmem.
"""

from semmem.present.escaping import (
    as_markdown,
    fenced,
    imitates_us,
    inert,
    one_line,
    squashed,
    unforged,
    unremarked,
    with_own_brackets,
)
from semmem.present.fit import Fitted, fit
from semmem.present.labels import (
    CITATION,
    Cited,
    citation,
    cited_in,
    labels_in,
    note_number,
    numbered,
)
from semmem.present.notices import Notice, Say, joined
from semmem.present.parse import (
    Section,
    evidence_at,
    labels_at,
    may_be_ours,
    parse,
    sections,
    steps_in,
)
from semmem.present.parts import (
    ELLIPSIS,
    Evidence,
    Excerpt,
    Lines,
    Part,
    Run,
    Sentence,
    Source,
    Step,
    Table,
    changed_since,
    gaps_between,
    marked,
    marked_name,
    outdated_since,
    place_parts,
    short_title,
    shortened,
    speaking,
    unvoiced,
    voice,
)
from semmem.present.render import PLACE, render, under_days

__all__ = [
    "CITATION",
    "ELLIPSIS",
    "PLACE",
    "Cited",
    "Evidence",
    "Excerpt",
    "Fitted",
    "Lines",
    "Notice",
    "Part",
    "Run",
    "Say",
    "Section",
    "Sentence",
    "Source",
    "Step",
    "Table",
    "as_markdown",
    "changed_since",
    "citation",
    "cited_in",
    "evidence_at",
    "fenced",
    "fit",
    "gaps_between",
    "imitates_us",
    "inert",
    "joined",
    "labels_at",
    "labels_in",
    "marked",
    "marked_name",
    "may_be_ours",
    "note_number",
    "numbered",
    "one_line",
    "outdated_since",
    "parse",
    "place_parts",
    "render",
    "sections",
    "short_title",
    "shortened",
    "speaking",
    "squashed",
    "steps_in",
    "under_days",
    "unforged",
    "unremarked",
    "unvoiced",
    "voice",
    "with_own_brackets",
]
