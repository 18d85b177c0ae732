"""From a PDF's lines to its headings, paragraphs and tables."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, groupby, pairwise

from semmem.ingest.blocks import Block
from semmem.ingest.readers.pdf_columns import in_reading_order
from semmem.ingest.readers.pdf_lines import NUMBERING, Line
from semmem.ingest.readers.pdf_tables import Unwrap, tables_in
from semmem.text.figures import CAPTION, is_unit, unit_in

_ITEM = re.compile(r"(?i:item|note) \d{1,2}[A-C]?[.:] +[A-Z]")
_LETTERED = re.compile(r"\(?[a-z][.)] [A-Z][^.]{2,80}")
_ROMAN_HEADING = re.compile(r"[IVX]{1,4}\. [A-Z][A-Z -]+")
_BULLET = re.compile(
    r"[•▪◦●○■‣∙\uf0b7\uf0a7–-] |\(?\d{1,2}[.)] (?=[A-Z])|\[\d{1,3}\] |\^\d{1,2}(?!\d)"
)
_NOTE_MARK = re.compile(r"(?:(?<=[^\W\d]{4})|(?<=[.,;:”’]))\^(\d+)\b")
_ENDS_SENTENCE = re.compile(r"""[.!?:。！？](?:\^\S+)?["'”’)\]]*$""")
_REFERENCES = re.compile(r"[\d. ]*(?:references|bibliography|works cited|literatur\w*)", re.I)
_USUAL_HEADING = re.compile(
    rf"abstract|introduction|conclusions?|acknowledge?ments?|appendix.{{0,3}}"
    rf"|{_REFERENCES.pattern}",
    re.I,
)
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_LONGEST_HEADING = 120


def blocks_of(pages: Sequence[Sequence[Line]], outline: Collection[str]) -> list[Block]:
    """Convert pages to blocks. `outline` holds the PDF's bookmark titles, reduced by `letters`."""
    kept = _without_running_heads(pages)
    ordered = [in_reading_order([*page]) for _, page in groupby(kept, lambda line: line.page)]
    lines = [line for page in ordered for line in page]
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    shown = set(map(id, kept))
    heads = (line for page in pages for line in page if id(line) not in shown)
    units = {line.page: unit for line in heads if (unit := unit_in(line.text))}
    in_tables: dict[int, list[Block]] = {}
    unwrap = partial(_unwrapped, _whole_words(lines))
    titles = {id(title) for page in ordered if (title := _page_title(page))}
    untitled = [[line for line in page if id(line) not in titles] for page in ordered]
    for table in tables_in(untitled, unwrap):
        blocks = table.blocks(units)
        in_tables |= dict.fromkeys(map(id, table.lines), blocks)
    return _Flow(lines, sizes.most_common(1)[0][0], outline, unwrap).blocks(in_tables, titles)


def letters(title: str) -> str:
    return re.sub(r"[\W\d_]+", "", title.casefold())


def _page_title(page: Sequence[Line]) -> Line | None:
    """A bold line that is centred at a page's top, as over a financial statement or an annex."""
    top = max(page, key=lambda line: line.baseline)
    left, right = min(line.left for line in page), max(line.right for line in page)
    margins = top.left - left, right - top.right
    is_centred = min(margins) > 2 * top.size > abs(margins[0] - margins[1])
    is_alone = sum(len(line.spans) for line in page if top.baseline - line.baseline < 2) == 1
    is_new = top.is_bold and "continued" not in top.text.casefold()
    return top if is_centred and is_alone and is_new else None


def _without_running_heads(pages: Sequence[Sequence[Line]]) -> list[Line]:
    """Drop page numbers, and lines that recur at the same height at the top or the bottom."""

    def key(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "#", line.text), round(line.baseline / 4)

    margins = []
    for page in pages:
        heights = sorted({round(line.baseline) for line in page})
        outer = (*heights[:2], *heights[-2:]) if len(heights) > 6 else (*heights[:1], *heights[-1:])
        margins += [line for line in page if round(line.baseline) in outer and len(heights) > 1]

    def is_running(line: Line) -> bool:
        if re.fullmatch(r"[-– ]*\d{1,3}[-– ]*", line.text) and pages[1:]:
            return True
        # In a running header at most one number (the page) varies; in a table row, more do.
        alike = [re.findall(r"\d+", each.text) for each in by_key[key(line)][:50]]
        varying = sum(len(set(column)) > 1 for column in zip(*alike, strict=True))
        return len(alike) >= min(3, max(len(pages), 2)) and varying <= 1

    by_key: dict[tuple[str, int], list[Line]] = {}
    for line in margins:
        by_key.setdefault(key(line), []).append(line)
    dropped = {id(line) for line in margins if is_running(line)}
    # A table's header may recur at the top of its pages too, but has rows right under it.
    dropped -= {
        id(line)
        for page in pages
        for line, below in pairwise(page)
        if id(below) not in dropped
        and 1 < len(line.spans) <= len(below.spans)
        and 0 < line.baseline - below.baseline < (3.3 if line.spans[2:] else 2.6) * line.size
    }
    # Keep a running header's copy on page 1, since it may be the title.
    firsts = (each[0] for each in by_key.values() if each[0].page == 1)
    dropped -= {id(line) for line in firsts if len(letters(line.text)) > 8}
    every = [line for page in pages for line in page]
    return [line for line in every if id(line) not in dropped] or every


class _Flow:
    """Joins paragraphs across columns and pages, deferring footnotes, captions and tables."""

    def __init__(
        self, lines: Sequence[Line], body_size: float, outline: Collection[str], unwrap: Unwrap
    ) -> None:
        self._lines = lines
        self._size = body_size
        self._outline = outline
        self._unwrap = unwrap
        widths = sorted(line.right - line.left for line in lines if self._is_body(line))
        self._width = widths[len(widths) * 2 // 3]
        opened = ((line.page, re.match(r"\^(\d+)", line.text)) for line in lines)
        self._notes = {(page, number[1]) for page, number in opened if number}
        self._done: list[Block] = []
        self._open: list[Line] = []
        self._waiting: list[Block] = []
        self._in_references = False
        # Whether a table stands right under the open paragraph, which then most likely has ended.
        self._is_over_table = False

    def blocks(self, in_tables: Mapping[int, list[Block]], titles: Collection[int]) -> list[Block]:
        """Both take lines by their `id`: those of each table, and those that head a page."""
        placed: set[int] = set()
        for group in self._groups(in_tables):
            if table := in_tables.get(id(group[0])):
                self._waiting += () if id(table) in placed else table
                self._is_over_table |= 0 < self._drop_to(group[0]) < 4
                placed.add(id(table))
            elif self._is_heading(group, is_title := id(group[0]) in titles):
                self._heading(self._paragraph(group).text, group[0], is_title)
            elif self._is_flowing(group):
                self._flow(group)
            else:
                self._waiting += map(self._paragraph, self._paragraphs(group))
        self._close()
        return self._done

    def _groups(self, apart: Collection[int]) -> Iterator[list[Line]]:
        """Group consecutive lines that have the same style and are vertically adjacent."""
        group: list[Line] = []
        for line in self._lines:
            if group and (id(line) in apart or id(group[0]) in apart or not _belongs(group, line)):
                yield group
                group = []
            group.append(line)
        yield group

    def _is_body(self, line: Line) -> bool:
        return abs(line.size - self._size) < 0.045 * self._size

    def _is_flowing(self, group: Sequence[Line]) -> bool:
        """Whether `group` is body text, as opposed to a caption or a figure's labels."""
        first = group[0]
        is_wide = any(line.right - line.left > 0.6 * self._width for line in group)
        is_text = is_wide or _ENDS_SENTENCE.search(group[-1].text) or self._is_beside(first)
        return self._is_body(first) and bool(is_text) and not CAPTION.match(first.text)

    def _is_beside(self, line: Line) -> bool:
        """Whether `line` is level with the open paragraph's last line, as in an inline formula."""
        return abs(self._drop_to(line)) < 0.9

    def _drop_to(self, line: Line) -> float:
        """How far `line` is below the open paragraph, in units of the text's size."""
        if not self._open or self._open[-1].page != line.page:
            return math.inf
        return (self._open[-1].baseline - line.baseline) / self._size

    def _is_heading(self, group: Sequence[Line], is_title: bool) -> bool:
        first, text = group[0], " ".join(line.text for line in group)
        is_large = first.size > 1.12 * self._size
        if is_unit(text):
            return False
        if first.is_bold and (_ITEM.match(text) or _LETTERED.fullmatch(text)) and len(group) <= 3:
            return True
        if len(group) > 2 + is_large or len(text) > _LONGEST_HEADING * (1 + is_large):
            return False
        if len(letters(text)) < 3 or CAPTION.match(text) or len(first.spans) > 2 or "@" in text:
            return False
        if letters(text) in self._outline or _USUAL_HEADING.fullmatch(text):
            return not text.endswith((".", ","))
        numbered = NUMBERING.match(text)
        if numbered and numbered[1].isalpha() and self._is_lettered_heading(text, group):
            return True
        if (
            (first.size < 0.95 * self._size and not is_title)
            or (text[0].islower() and (first.size < 1.5 * self._size or text.startswith("arXiv:")))
            or (len(first.spans) > 1 and not numbered)
        ):
            return False
        is_set_apart = (
            is_large or first.is_bold or (numbered and (text.isupper() or "." in numbered[1]))
        )
        is_name = is_large and text.istitle() and text.endswith(".")  # as "Acme Inc." does
        return bool(is_set_apart) and (is_name or not text.endswith((".", ",", ";")))

    def _is_lettered_heading(self, text: str, group: Sequence[Line]) -> bool:
        """Detect IEEE headings, which are not bold: "II. METHOD" (small caps), "A. Data"."""
        is_short = len(group) == 1 and group[0].right - group[0].left < 0.9 * self._width
        is_title = text.isupper() or (is_short and self._is_body(group[0]))
        return is_title and not self._in_references and not re.search(r"[.,;]", text[4:])

    def _heading(self, text: str, line: Line, is_title: bool) -> None:
        self._close()
        numbered = NUMBERING.match(text)
        if numbered:
            level = 2 + numbered[1].count(".") + ("A" <= numbered[1] <= "H" and not text.isupper())
        elif _ITEM.match(text):
            level = 1 if text[0] == "I" else 2  # a report's items hold its notes
        else:
            level = 1 + sum(line.size <= growth * self._size for growth in (1.3, 1.12, 1.04))
            if level == 4 and not text.isupper():
                level = 5  # among headings of the text's own size, capitals rank higher
        if is_title or _USUAL_HEADING.fullmatch(text):
            level = min(level, 2)
        self._done.append(Block(text, "heading", level=level, page=line.page))
        self._in_references = bool(_REFERENCES.fullmatch(text))

    def _flow(self, group: Sequence[Line]) -> None:
        for at, lines in enumerate(self._paragraphs(group)):
            last = self._open[-1] if self._open else None
            is_cut = (
                last and not _ENDS_SENTENCE.search(last.text) and not _BULLET.match(lines[0].text)
            )
            is_full = last and last.right - last.left > 0.8 * self._width
            runs_on = is_cut and (
                lines[0].text[0].islower() or (is_full and not self._is_over_table)
            )
            if at or not (runs_on or self._is_beside(lines[0])):
                self._close()
            self._open += lines
            self._is_over_table = False

    def _close(self) -> None:
        if self._open:
            self._done += self._with_run_in_heading(self._paragraph(self._open), self._open[0])
        self._done += self._waiting
        self._open, self._waiting, self._is_over_table = [], [], False

    def _with_run_in_heading(self, paragraph: Block, first: Line) -> list[Block]:
        """Split a paragraph's bold opening words off as a lowest-level heading."""
        words = first.text.split()
        count = sum(end <= first.bold for end in accumulate(map(len, words)))
        title, rest = " ".join(words[:count]), " ".join(words[count:])
        is_title = 0 < count <= 8 and title[0].isupper() and not title.endswith((":", ","))
        if not is_title or not rest[:1].isupper():
            return [paragraph]
        skipped = len(title) + 1
        breaks = tuple(at - skipped for at in paragraph.breaks)
        heading = Block(title.rstrip("."), "heading", level=9, page=first.page)
        return [heading, replace(paragraph, text=paragraph.text[skipped:], breaks=breaks)]

    def _paragraphs(self, group: Sequence[Line]) -> Iterator[Sequence[Line]]:
        right, starts = max(line.right for line in group), [0]
        for at, (line, following) in enumerate(pairwise(group), 1):
            ended, runs_on = _ENDS_SENTENCE.search(line.text), following.text[0].islower()
            # If the next word would have fitted, the line was ended on purpose.
            room = (len(following.text.split()[0]) + 3) * 0.6 * line.size
            is_short = right - line.right > room or right - line.left < 0.6 * self._width
            # A new reference is outdented (hanging indent), whereas a new paragraph is indented.
            indent = (following.left - line.left) * (-1 if self._in_references else 1)
            is_item = _BULLET.match(following.text) and (ended or not following.text[0].isalnum())
            if is_item or (is_short and not runs_on) or (ended and indent > 0.7 * line.size):
                starts.append(at)
        return (group[start:end] for start, end in pairwise([*starts, len(group)]))

    def _paragraph(self, lines: Sequence[Line]) -> Block:
        texts = [*map(self._without_note_marks, lines)]
        pieces = [*(self._unwrap(*pair) for pair in pairwise(texts)), texts[-1]]
        ends = zip(accumulate(map(len, pieces)), pairwise(lines), strict=False)
        breaks = tuple(end for end, (a, b) in ends for _ in range(b.page - a.page))
        block = Block("".join(pieces), page=lines[0].page, breaks=breaks)
        # Give references importance 0: their titles match many queries but answer few.
        return replace(block, type="line", importance=0) if self._in_references else block

    def _without_note_marks(self, line: Line) -> str:
        """Remove footnote reference numbers, which would be mistaken for exponents."""
        return _NOTE_MARK.sub(lambda m: "" if (line.page, m[1]) in self._notes else m[0], line.text)


def _whole_words(lines: Sequence[Line]) -> set[str]:
    """The document's words, without the halves of those that a line's end divides."""
    text = re.sub(r"\S+-\n\S*", " ", "\n".join(span.text for line in lines for span in line.spans))
    return set(_WORD.findall(text.casefold()))


def _unwrapped(words: Collection[str], line: str, following: str) -> str:
    """`line`, ready to concatenate: add a space, or drop a hyphen that only splits a word."""
    cut, rest = re.search(r"([^\W\d_]+)-$", line), re.match(r"[^\W\d_]+", following)
    if not line.endswith(("-", "/", "—")) or not line[-2:-1].strip():
        return f"{line} " if line[-1] < "\u3000" or following[0] < "\u3000" else line
    if not cut or not rest or not rest[0][0].islower():
        return line
    start, end = cut[1].casefold(), rest[0].casefold()
    are_words = all(len(half) > 3 and half in words for half in (start, end))
    is_compound = are_words or f"{start}-{end}" in words
    return line if is_compound and start + end not in words else line[:-1]


def _belongs(group: Sequence[Line], line: Line) -> bool:
    last = group[-1]
    drop, size = last.baseline - line.baseline, max(last.size, line.size)
    if last.page != line.page or abs(last.size - line.size) > 0.06 * size or drop < 0.3 * size:
        return False
    if _ROMAN_HEADING.fullmatch(line.text) or (
        _ROMAN_HEADING.fullmatch(last.text) and not line.text.isupper()
    ):
        return False
    if line.text.startswith("(") and is_unit(line.text) and last.is_bold:
        return False
    opening = line.text.split()[0]
    if last.is_bold and last.text.isupper() and opening.istitle() and opening[1:2].islower():
        return False  # a subtitle
    runs_on = line.text[0].islower() and not (line.is_bold and re.fullmatch(r"[a-z]\.", opening))
    # Double-spaced text has wide gaps inside its paragraphs too.
    spacing = (
        group[0].baseline - group[1].baseline if group[1:] else size * (2.1 if runs_on else 1.4)
    )
    return drop < 1.15 * spacing and (last.is_bold == line.is_bold or runs_on)
