"""The sentences that speak for a whole document: its abstract, opening and conclusion."""

import re
from collections.abc import Sequence
from itertools import groupby

from semmem.text.cells import StoredRow
from semmem.text.patterns import lazy


def _section(names: str) -> re.Pattern[str]:
    """Matches a heading of one of these names, or a paragraph that opens with one."""
    return lazy(rf"(?:[\dIVX]+[.)]?\s+|\W*)(?:{names})\s*(?:$|[:.—–：])", re.IGNORECASE)


_SUMMARY = "summary|zusammenfassung|résumé|resumen|resumo|riassunto|samenvatting|总结"
_ABSTRACT = _section(
    rf"(?:executive |company |business )?(?:{_SUMMARY}|overview)|abstract|kurzfassung|аннотация"
    "|摘\\s*要|概要|要旨"
)
_CONCLUSION = _section(
    rf"(?:\w+ (?:and|&) |\w+ )?conclu[sdz]\w+(?: [\w &,]{{1,40}})?|(?:{_SUMMARY})(?: [au]nd .+)?"
    r"|fazit(?: und .+)?|schluss\w*|заключение|выводы|结论|結論|まとめ|おわりに"
)
_APPARATUS = _section(
    r"acknowledge?ments?|references|bibliography|(?:table of )?contents|danksagung(?:en)?"
    r"|(?:.* )?forward-looking statements"
)
_BOILERPLATE = lazy(
    r"©|copyright (?:\(c\)|\d{4}|held|by)|all rights reserved|permission (?:to make|is hereby)"
    r"|licen[cs]ed under|creative commons|\S@\w|(?:\. ?){5}|^(?:fig(?:ure|\.)|table) \w+[:.]"
    r"|^(?:index terms|key ?words)\b|^indicate by check mark",
    re.IGNORECASE,
)
_SENTENCE_END = lazy(r"[.!?。！？।][\"'”’)\]\d^]*$")
_SHORTEST_BYTES = 30
# An abstract starts within this share of a document, and a conclusion after it.
_FRONT = 0.3
# Up to this many sentences, the last paragraph is an ending. A long document's is an appendix.
_SHORT_DOCUMENT = 200
# The sentences to take of a part before the other parts get their turn, and in all.
_FIRST_TURN, _LATER_TURN, _LONGEST_PART = 8, 3, 12


def synopsis(rows: Sequence[StoredRow]) -> list[int]:
    """Positions of the abstract, the conclusion and the opening, the most telling first."""
    prose = _running_prose(rows)
    if not prose:
        return []
    front = prose[int(len(prose) * _FRONT)]
    abstract = _part(rows, prose, _ABSTRACT, range(front + 1))
    conclusion = _part(rows, prose, _CONCLUSION, range(len(rows) - 1, front, -1))
    # What stands before an abstract is a title page, unless it is long, as a letter is.
    if abstract and prose.index(abstract[0]) < _LONGEST_PART:
        prose = prose[prose.index(abstract[-1]) + 1 :]
    first_sections = {rows[at].heading for at in prose[:_LATER_TURN]}
    opening = [at for at in prose[:_LONGEST_PART] if rows[at].heading in first_sections]
    if not conclusion and 0 < len(prose) <= _SHORT_DOCUMENT:
        conclusion = [
            at for at in prose[-_LONGEST_PART:] if rows[at].block == rows[prose[-1]].block
        ]
    first, *others = filter(None, (abstract, opening))
    turns = [first[:_FIRST_TURN], *(part[:_LATER_TURN] for part in (conclusion, *others))]
    return [*dict.fromkeys(at for part in (*turns, first, conclusion, opening) for at in part)]


def is_mostly_prose(rows: Sequence[StoredRow]) -> bool:
    """Whether there is so much prose that any tables and code are parts of a document."""
    prose = sum(len(row.text) for row in rows if row.type == "prose")
    is_json = any(row.type == "record" for row in rows)
    return not is_json and 3 * prose >= sum(len(row.text) for row in rows)


def section_openings(rows: Sequence[StoredRow]) -> list[int]:
    """The position of each section's first sentence."""
    sections = groupby(_running_prose(rows), lambda at: rows[at].heading)
    return [next(positions) for _, positions in sections]


def _running_prose(rows: Sequence[StoredRow]) -> list[int]:
    """Positions of whole sentences that are no legal notice, address, caption or list of pages."""
    found = []
    for _, positions in groupby(range(len(rows)), lambda at: rows[at].block):
        paragraph = [at for at in positions if rows[at].type == "prose"]
        plain = [at for at in paragraph if not _BOILERPLATE.search(rows[at].text)]
        if plain and plain[0] == paragraph[0] and not _APPARATUS.match(_heading(rows[plain[0]])):
            found += [at for at in plain if _is_a_sentence(rows[at].text)]
    return found


def _is_a_sentence(text: str) -> bool:
    words = text.split()
    is_a_list_of_names = 3 * sum(word[0].isupper() for word in words) > 2 * len(words) > 2
    # Bytes measure a sentence in a script without spaces.
    is_long = sum(word[0].isalpha() for word in words) > 2 or len(text.encode()) >= _SHORTEST_BYTES
    return is_long and bool(_SENTENCE_END.search(text)) and not is_a_list_of_names


def _heading(row: StoredRow) -> str:
    return (row.heading or "").rpartition(" > ")[2]


def _is_under(row: StoredRow, heading: str | None) -> bool:
    return row.heading == heading or (row.heading or "").startswith(f"{heading} > ")


def _part(
    rows: Sequence[StoredRow], prose: list[int], name: re.Pattern[str], within: range
) -> list[int]:
    """The first sentences of the first section or paragraph `within` that has this name."""

    def following(start: int) -> list[int]:
        return [at for at in prose if at >= start][:_LONGEST_PART]

    for start in within:
        row, before, part = rows[start], rows[start - 1] if start else None, []
        if (before is None or before.heading != row.heading) and name.match(_heading(row)):
            part = [at for at in following(start) if _is_under(rows[at], row.heading)]
        elif row.type == "prose" and (before is None or before.block != row.block):
            # In plain text a heading is a paragraph, whose number may be cut off as a sentence.
            both = " ".join(
                each.text for each in rows[start : start + 2] if each.block == row.block
            )
            if name.match(row.text) or name.match(both):
                after = following(start)
                part = [at for at in after if rows[at].block == rows[after[0]].block]
        if part:
            return part
    return []
