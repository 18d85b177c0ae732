"""Gives a table's rows what the text around it says of it: its caption and its unit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from semmem.ingest.blocks import Block, squeeze
from semmem.text.figures import TABLE_CAPTION, has_scale, is_figure, is_unit, unit_in
from semmem.text.printing import shorten
from semmem.text.sentences import sentence_spans

_ANNOUNCES = re.compile(r"\bfollowing (?:\w+ )?tables?\b|\btables? below\b", re.IGNORECASE)
_OF_ALL_TABLES = re.compile(r"\b(?:tabular|tables|all (?:\w+ )?(?:amounts|figures))\b", re.I)
_NUMBERED = re.compile(r"(?i:note )?\(?(?:\d{1,2}|[A-Z])\b[.):\d]* ")
_LONGEST = 180
_LONGEST_TITLE = 80


def with_captions(blocks: Sequence[Block]) -> Sequence[Block]:
    """`blocks`, with each table's caption and unit at the start of its rows' `section`."""
    runs = [*_runs(blocks)]
    if not runs:
        return blocks
    result, standing = [*blocks], _standing_units(blocks)
    for run, caption in zip(runs, _captions(blocks, runs), strict=True):
        lead, unit = _lead_in(blocks, run.start)
        unit = unit_in(caption) or unit or standing[run.start]
        starts = [at for at in run if blocks[at].opens_table]
        for start, end in zip(starts, [*starts[1:], run.stop], strict=True):
            title = shorten(caption or (lead if start == starts[0] else ""), _LONGEST)
            for at in range(start, end):
                result[at] = _titled(blocks[at], title, unit)
            if start > starts[0] and has_scale(_said_above(blocks[start])):
                unit = ""  # this table has a unit of its own, so the one above has ended
    return result


def _titled(block: Block, title: str, unit: str) -> Block:
    if block.type != "row" or not (title or unit):
        return block
    own = block.section or ""
    if title[:_LONGEST_TITLE] in own:
        title = ""
    has_figures = any(is_figure(cell.value) for cell in block.cells)
    if not has_figures or has_scale(f"{title} {_said_above(block)}"):
        unit = ""
    return replace(
        block, section=" > ".join(filter(None, (f"{title} {unit}".strip(), own))) or None
    )


def _said_above(row: Block) -> str:
    return " ".join([row.section or "", *(cell.name for cell in row.cells)])


def _runs(blocks: Sequence[Block]) -> Iterator[range]:
    """The positions of each table, or of several on one page with nothing between them."""
    end = 0
    for at, block in enumerate(blocks):
        if block.opens_table and at >= end:
            done, start, end = end, at, at
            while start > done and blocks[start - 1].type == "aside":
                start -= 1
            while end < len(blocks) and blocks[end].type in ("row", "aside"):
                if end > at and _opens_another(blocks[at], blocks[end]):
                    break
                end += 1
            yield range(start, end)


def _opens_another(first: Block, row: Block) -> bool:
    """Tables that floated to different pages have only been put together in reading."""
    return row.opens_table and row.page != first.page and len(row.cells) != len(first.cells)


def _captions(blocks: Sequence[Block], runs: Sequence[range]) -> Iterator[str]:
    """A numbered caption for each run. One between two tables is on the document's usual side."""

    def is_caption(at: int) -> bool:
        is_text = 0 <= at < len(blocks) and blocks[at].type == "prose"
        return is_text and bool(TABLE_CAPTION.match(blocks[at].text))

    above, below = [run.start - 1 for run in runs], [run.stop for run in runs]
    are_below = sum(map(is_caption, below)) > sum(map(is_caption, above))
    usual, other = (below, above) if are_below else (above, below)
    taken = set(usual)
    for first, second in zip(usual, other, strict=True):
        at = first if is_caption(first) or second in taken else second
        yield squeeze(blocks[at].text) if is_caption(at) else ""


def _lead_in(blocks: Sequence[Block], start: int) -> tuple[str, str]:
    """The words that introduce the table at `start`, and the unit that is stated above it."""
    unit = ""
    for block in reversed(blocks[max(start - 3, 0) : start]):
        if block.type not in ("prose", "heading") or block.turn != blocks[start].turn:
            break
        if block.type == "heading" or is_unit(block.text):
            unit = unit or (block.text if is_unit(block.text) else unit_in(block.text))
            if block.type == "heading":
                break
            continue
        sentences = [squeeze(block.text[a:b]) for a, b in sentence_spans(block.text)] or [""]
        last, announced = sentences[-1], [*filter(_ANNOUNCES.search, sentences)]
        is_title = not sentences[1:] and len(last) <= _LONGEST_TITLE and last[-1:] not in ".!?"
        is_title = is_title and last[:1].isalnum() and 2 * sum(map(str.isalpha, last)) > len(last)
        lead = last if last.endswith(":") or is_title else "".join(announced[-1:])
        if TABLE_CAPTION.match(block.text):
            break
        return lead.rstrip(":."), unit or unit_in(lead) or unit_in(last)
    return "", unit


def _standing_units(blocks: Sequence[Block]) -> list[str]:
    """For each block, the unit that its section states for all of its tables."""
    units, unit = list[str](), ""
    headings: list[Block] = []
    owner: Block | None = None
    for at, block in enumerate(blocks):
        if block.type == "heading":
            headings = [*headings, block] if at and blocks[at - 1].type == "heading" else [block]
            if owner and _ends(owner, block):
                unit, owner = "", None
        if block.type in ("prose", "heading") and (stated := _for_all_tables(blocks, at)):
            unit, owner = stated, min(reversed(headings), key=lambda h: h.level, default=None)
        units.append(unit)
    return units


def _for_all_tables(blocks: Sequence[Block], at: int) -> str:
    """The unit that this block states, unless it is that of one table alone."""
    text = blocks[at].text
    if len(text) > 2 * _LONGEST or not (unit := unit_in(text)):
        return ""
    if _OF_ALL_TABLES.search(text) and not _ANNOUNCES.search(text):
        return unit
    is_under_heading = at and blocks[at - 1].type == "heading" and is_unit(text)
    is_over_table = any(block.type in ("row", "aside", "code") for block in blocks[at + 1 : at + 2])
    return unit if is_under_heading and not is_over_table else ""


def _ends(owner: Block, heading: Block) -> bool:
    """Whether `heading` ends the section of `owner`."""
    if "continued" in heading.text.casefold():
        return False
    # A PDF gives no levels, and there a number makes a heading seem higher than it is.
    is_note = heading.page and _NUMBERED.match(heading.text) and not _NUMBERED.match(owner.text)
    return heading.level <= owner.level and not is_note
