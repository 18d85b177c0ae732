"""From a PDF's lines to its headings, paragraphs and tables."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

from semmem.ingest.blocks import Block
from semmem.ingest.readers.pdf_columns import in_reading_order
from semmem.ingest.readers.pdf_lines import Line, Span
from semmem.ingest.readers.tables import is_figure, table_blocks

_NUMBERING = re.compile(
    r"(\d{1,2}(?:\.\d{1,2})*|[A-Z](?:\.\d{1,2})+|(?:[IVX]{1,4}|[A-H])(?=\.))\.? +(?=[^\W\da-z])"
)
_ROMAN_HEADING = re.compile(r"[IVX]{1,4}\. [A-Z][A-Z -]+")
_CAPTION = re.compile(
    r"(?i:table|tab\.|figure|fig\.|tabelle|abbildung|algorithm) ?"
    r"[\dIVX]+(?:\.\d+)?(?:[:.](?!\d)| [A-Z]|$)"
)
_BULLET = re.compile(r"[•▪◦●○■‣∙\uf0b7\uf0a7–-] |\(?\d{1,2}[.)] (?=[A-Z])|\[\d{1,3}\] ")
_MARKER = re.compile(r"\W|\(?\w{1,2}[.)]|\[\d+\]|\d(?:\.\d+)*")
_NOTE_MARK = re.compile(r"(?:(?<=[^\W\d]{4})|(?<=[.,;:”’]))\^(\d+)\b")
_ENDS_SENTENCE = re.compile(r"""[.!?:。！？](?:\^\S+)?["'”’)\]]*$""")
_REFERENCES = re.compile(r"[\d. ]*(?:references|bibliography|works cited|literatur\w*)", re.I)
_USUAL_HEADING = re.compile(
    r"abstract|introduction|conclusions?|acknowledge?ments?|appendix.{0,3}", re.I
)
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_LONGEST_HEADING = 120


def blocks_of(pages: Sequence[Sequence[Line]], outline: Collection[str]) -> list[Block]:
    """Convert pages to blocks. `outline` holds the PDF's bookmark titles, reduced by `letters`."""
    by_page = groupby(_without_running_heads(pages), lambda line: line.page)
    lines = [line for _, page in by_page for line in in_reading_order([*page])]
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    return _Flow(lines, sizes.most_common(1)[0][0], outline).blocks()


def letters(title: str) -> str:
    return re.sub(r"[\W\d_]+", "", title.casefold())


def _without_running_heads(pages: Sequence[Sequence[Line]]) -> list[Line]:
    """Drop page numbers, and lines that recur at the same height at the top or the bottom."""

    def key(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "#", line.text), round(line.baseline / 4)

    margins = []
    for page in pages:
        heights = sorted({round(line.baseline) for line in page})
        outer = (*heights[:2], *heights[-2:]) if len(heights) > 6 else (*heights[:1], *heights[-1:])
        margins += [line for line in page if round(line.baseline) in outer and len(heights) > 1]
    counts = Counter(map(key, margins))

    def is_running(line: Line) -> bool:
        numbers = re.findall(r"\d+", line.text)
        # In a running header at most one number (the page) varies; in a table row, more do.
        alike = [re.findall(r"\d+", each.text) for each in by_key[key(line)][:50]]
        varying = sum(len(set(column)) > 1 for column in zip(*alike, strict=True))
        is_number = (
            len(numbers) == 1 and line.text.strip("-– ") == numbers[0] and len(numbers[0]) < 4
        )
        return (is_number and len(pages) > 1) or (
            counts[key(line)] >= min(3, max(len(pages), 2)) and varying <= 1
        )

    by_key: dict[tuple[str, int], list[Line]] = {}
    for line in margins:
        by_key.setdefault(key(line), []).append(line)
    # Keep a running header's copy on page 1, since it may be the title.
    dropped = {id(line) for line in margins if is_running(line)}
    dropped -= {
        id(each[0])
        for each in by_key.values()
        if each[0].page == 1 and len(letters(each[0].text)) > 8
    }
    every = [line for page in pages for line in page]
    return [line for line in every if id(line) not in dropped] or every


class _Flow:
    """Joins paragraphs across columns and pages, deferring footnotes, captions and tables."""

    def __init__(self, lines: Sequence[Line], body_size: float, outline: Collection[str]) -> None:
        self._lines = lines
        self._size = body_size
        self._outline = outline
        self._words = {word.casefold() for line in lines for word in _WORD.findall(line.text)}
        widths = sorted(line.right - line.left for line in lines if self._is_body(line))
        self._width = widths[len(widths) * 2 // 3]
        opened = ((line.page, re.match(r"\^(\d+)", line.text)) for line in lines)
        self._notes = {(page, number[1]) for page, number in opened if number}
        self._done: list[Block] = []
        self._open: list[Line] = []
        self._waiting: list[Block] = []
        self._in_references = False

    def blocks(self) -> list[Block]:
        for group in self._groups():
            if len(group) > 1 and _is_table(group):
                self._waiting += self._table(group)
            elif self._is_heading(group):
                self._heading(self._paragraph(group).text, group[0])
            elif self._is_flowing(group):
                self._flow(group)
            else:
                self._waiting += map(self._paragraph, self._paragraphs(group))
        self._close()
        return self._done

    def _groups(self) -> Iterator[list[Line]]:
        """Group consecutive lines that have the same style and are vertically adjacent."""
        group: list[Line] = []
        for line, following in pairwise([*self._lines, self._lines[-1]]):
            if group and not _belongs(group, line, following):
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
        return self._is_body(first) and bool(is_text) and not _CAPTION.match(first.text)

    def _is_beside(self, line: Line) -> bool:
        """Whether `line` is level with the open paragraph's last line, as in an inline formula."""
        last = self._open[-1] if self._open else None
        return bool(
            last
            and last.page == line.page
            and abs(last.baseline - line.baseline) < 0.9 * self._size
        )

    def _is_heading(self, group: Sequence[Line]) -> bool:
        first, text = group[0], " ".join(line.text for line in group)
        is_large = first.size > 1.12 * self._size
        if len(group) > 2 + is_large or len(text) > _LONGEST_HEADING * (1 + is_large):
            return False
        if len(letters(text)) < 3 or _CAPTION.match(text) or len(first.spans) > 2 or "@" in text:
            return False
        if (
            letters(text) in self._outline
            or _REFERENCES.fullmatch(text)
            or _USUAL_HEADING.fullmatch(text)
        ):
            return not text.endswith((".", ","))
        numbered = _NUMBERING.match(text)
        if numbered and numbered[1].isalpha() and self._is_lettered_heading(text, group):
            return True
        if (
            first.size < 0.95 * self._size
            or (text[0].islower() and (first.size < 1.5 * self._size or text.startswith("arXiv:")))
            or (len(first.spans) > 1 and not numbered)
        ):
            return False
        is_set_apart = (
            is_large or first.is_bold or (numbered and (text.isupper() or "." in numbered[1]))
        )
        return bool(is_set_apart) and not text.endswith((".", ",", ";"))

    def _is_lettered_heading(self, text: str, group: Sequence[Line]) -> bool:
        """Detect IEEE headings, which are not bold: "II. METHOD" (small caps), "A. Data"."""
        is_short = len(group) == 1 and group[0].right - group[0].left < 0.9 * self._width
        is_title = text.isupper() or (is_short and self._is_body(group[0]))
        return is_title and not self._in_references and not re.search(r"[.,;]", text[4:])

    def _heading(self, text: str, line: Line) -> None:
        self._close()
        numbered = _NUMBERING.match(text)
        if numbered:
            level = 2 + numbered[1].count(".") + ("A" <= numbered[1] <= "H" and not text.isupper())
        else:
            level = 1 + sum(line.size <= growth * self._size for growth in (1.3, 1.12, 1.04))
        is_usual = _REFERENCES.fullmatch(text) or _USUAL_HEADING.fullmatch(text)
        self._done.append(
            Block(text, "heading", level=min(level, 2) if is_usual else level, page=line.page)
        )
        self._in_references = bool(_REFERENCES.fullmatch(text))

    def _flow(self, group: Sequence[Line]) -> None:
        for at, lines in enumerate(self._paragraphs(group)):
            last = self._open[-1] if self._open else None
            is_cut = (
                last and not _ENDS_SENTENCE.search(last.text) and not _BULLET.match(lines[0].text)
            )
            is_full = last and last.right - last.left > 0.8 * self._width
            runs_on = is_cut and (is_full or lines[0].text[0].islower())
            if at or not (runs_on or self._is_beside(lines[0])):
                self._close()
            self._open += lines

    def _close(self) -> None:
        if self._open:
            self._done += self._with_run_in_heading(self._paragraph(self._open), self._open[0])
        self._done += self._waiting
        self._open, self._waiting = [], []

    def _with_run_in_heading(self, paragraph: Block, first: Line) -> list[Block]:
        """Split a paragraph's bold opening words off as a lowest-level heading."""
        words = first.text.split()
        count = sum(end <= first.bold for end in accumulate(map(len, words)))
        title, rest = " ".join(words[:count]), " ".join(words[count:])
        if (
            not count
            or count > 8
            or not rest[:1].isupper()
            or title.endswith((":", ","))
            or not title[0].isupper()
        ):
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
        pieces = [*(self._joined(*pair) for pair in pairwise(texts)), texts[-1]]
        ends = zip(accumulate(map(len, pieces)), pairwise(lines), strict=False)
        breaks = tuple(end for end, (a, b) in ends for _ in range(b.page - a.page))
        block = Block("".join(pieces), page=lines[0].page, breaks=breaks)
        # Give references importance 0: their titles match many queries but answer few.
        return replace(block, type="line", importance=0) if self._in_references else block

    def _without_note_marks(self, line: Line) -> str:
        """Remove footnote reference numbers, which would be mistaken for exponents."""
        return _NOTE_MARK.sub(lambda m: "" if (line.page, m[1]) in self._notes else m[0], line.text)

    def _joined(self, line: str, following: str) -> str:
        """`line`, ready to concatenate: add a space, or drop a hyphen that only splits a word."""
        cut, rest = re.search(r"([^\W\d_]+)-$", line), re.match(r"[^\W\d_]+", following)
        if not line.endswith(("-", "/", "—")) or line[-2:-1].isspace():
            return f"{line} " if line[-1] < "\u3000" or following[0] < "\u3000" else line
        if not cut or not rest or not rest[0][0].islower():
            return line
        start, end = cut[1].casefold(), rest[0].casefold()
        is_compound = f"{start}-{end}" in self._words
        return line if is_compound and start + end not in self._words else line[:-1]

    def _table(self, group: Sequence[Line]) -> list[Block]:
        usual = Counter(len(line.spans) for line in group if len(line.spans) > 1).most_common()
        count = max(number for number, lines in usual if lines >= min(2, usual[0][1]))
        full = [line.spans for line in group if len(line.spans) == count]
        columns = [
            Span("", min(s.left for s in c), max(s.right for s in c))
            for c in zip(*full, strict=True)
        ]
        grid = [_placed(line.spans, columns) for line in group]
        # Allow a header only if one of the first two rows is complete and has no numbers.
        header_rows = (
            None if any(all(row[1:]) and not any(map(is_figure, row)) for row in grid[:2]) else 0
        )
        return [replace(block, page=group[0].page) for block in table_blocks(grid, header_rows)]


def _belongs(group: Sequence[Line], line: Line, following: Line) -> bool:
    last = group[-1]
    drop, size = last.baseline - line.baseline, max(last.size, line.size)
    if last.page != line.page or abs(last.size - line.size) > 0.06 * size or drop < 0.3 * size:
        return False
    if _ROMAN_HEADING.fullmatch(line.text) or (
        _ROMAN_HEADING.fullmatch(last.text) and not line.text.isupper()
    ):
        return False
    if len(group) > 1 and _is_table(group):
        is_subheading = len(line.text) < 40 and _is_row(following) and not _CAPTION.match(line.text)
        return drop < 2.6 * size and (_is_row(line) or is_subheading)
    if _is_row(line) and _is_row(last):
        return drop < 2.6 * size
    if _is_row(line) and _is_row(following) and following is not line:
        return False
    runs_on = line.text[0].islower()
    # Double-spaced text has wide gaps inside its paragraphs too.
    spacing = (
        group[0].baseline - group[1].baseline if group[1:] else size * (2.1 if runs_on else 1.4)
    )
    return drop < 1.15 * spacing and (last.is_bold == line.is_bold or runs_on)


def _is_row(line: Line) -> bool:
    """Whether `line` is a table row. Bullets and section or equation numbers are not cells."""
    texts = [span.text for span in line.spans]
    if len(texts) == 2 and (
        (_MARKER.fullmatch(texts[0]) and len(texts[1]) > 6)
        or (_NUMBERING.match(line.text) and (line.is_bold or "." in texts[0]))
        or (0 < line.bold == len(texts[0].replace(" ", "")) and len(texts[1].split()) > 2)
    ):
        return False
    is_equation = re.fullmatch(r"\(\d{1,3}\)", texts[-1])
    return len(texts) > 1 and not is_equation and not _CAPTION.match(line.text)


def _is_table(group: Sequence[Line]) -> bool:
    return sum(map(_is_row, group)) > 0.6 * len(group)


def _placed(spans: Sequence[Span], columns: Sequence[Span]) -> list[str]:
    """Assign each span to the columns that it overlaps, or else to the nearest one."""
    if len(spans) == len(columns):
        return [span.text for span in spans]
    cells: list[list[str]] = [[] for _ in columns]
    for span in spans:
        overlaps = [min(span.right, c.right) - max(span.left, c.left) for c in columns]
        covered = [at for at, overlap in enumerate(overlaps) if overlap > 0] or [
            overlaps.index(max(overlaps))
        ]
        words = span.text.split()
        # Closely spaced cells merge into one span, so give each column one of its words.
        is_merged = len(words) == len(covered) and any(map(str.isdigit, span.text))
        for at, text in zip(
            covered, words if is_merged else [span.text] * len(covered), strict=True
        ):
            cells[at].append(text)
    return [" ".join(cell) for cell in cells]
