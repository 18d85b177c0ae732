"""The lines of a PDF's page, from the size, weight and position of each character."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from math import hypot
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.scripts import lowered, raised

NUMBERING = re.compile(
    r"(\d{1,2}(?:\.\d{1,2})*|[A-Z](?:\.\d{1,2})+|(?:[IVX]{1,4}|[A-H])(?=\.))\.? +(?=[^\W\da-z])"
)
_BOLD = re.compile(rb"bold|black|demi|medi|-?bd\b|bx|heavy|CMB", re.IGNORECASE)
_LINE_END_HYPHENS = "\x02\ufffe"  # how PDFium encodes a hyphen at a line's end
# TeX's older fonts draw an accent as a character of its own, before its letter.
_ACCENTS = dict(zip("´`¨ˆ˜ˇ", "\u0301\u0300\u0308\u0302\u0303\u030c", strict=True))
_LOOSE_ACCENT = re.compile("([´¨ˆ˜ˇ])([aeiouyıncszAEIOUCSZ])")
# Dots that lead the eye from a label to its figure. A few may be an ellipsis, unless a gap follows.
_LEADER = re.compile(r"[.·…]{2,}")
_FEWEST_DOTS = 5
_MOST_SHAPES = 5_000
# These gaps are in units of the font's size.
_WORD_GAP = 0.17
_CELL_GAP = 0.95


class _Character(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool
    after_space: bool


class Span(NamedTuple):
    """Words with no wide gap between them: a whole line of prose, or a table's cell."""

    text: str
    left: float
    right: float
    # The left and right edge of each word.
    edges: Sequence[tuple[float, float]] = ()

    def words(self) -> "list[Span]":
        """Its words or, if their places are not known, itself."""
        texts = self.text.split()
        if len(texts) != len(self.edges):
            return [self]
        return [Span(text, *edge, (edge,)) for text, edge in zip(texts, self.edges, strict=True)]


def joined(spans: Sequence[Span], between: str = " ") -> Span:
    edges = [edge for span in spans for edge in span.edges]
    if not between and edges:
        at = len(spans[0].edges)
        edges[at - 1 : at + 1] = [(edges[at - 1][0], spans[-1].right)]
    return Span(between.join(span.text for span in spans), spans[0].left, spans[-1].right, edges)


@dataclass(frozen=True)
class Line:
    spans: Sequence[Span]
    page: int
    baseline: float
    size: float
    # The number of leading bold characters, not counting spaces.
    bold: int
    # The horizontal lines that are drawn just under it.
    rules: Sequence[Span] = ()

    @property
    def text(self) -> str:
        return " ".join(span.text for span in self.spans)

    @property
    def is_bold(self) -> bool:
        return self.bold >= len(self.text.replace(" ", "")) - 1 and self.bold > 0

    @property
    def left(self) -> float:
        return self.spans[0].left

    @property
    def right(self) -> float:
        return self.spans[-1].right


def page_lines(layer: Any, page: int) -> Iterator[Line]:
    """Yield a page's lines in drawing order, which is usually the reading order."""
    line: list[_Character] = []
    main = None
    for each in _characters(layer):
        if main and (
            abs(each.baseline - main.baseline) > 0.6 * max(each.size, main.size)
            or each.right < line[-1].left - 2 * main.size
        ):
            yield _line(line, page)
            line, main = [], None
        line.append(each)
        main = each if main is None or each.size >= main.size else main
    if line:
        yield _line(line, page)


def with_rules(lines: list[Line], page: Any) -> list[Line]:
    """Give lines the rules under them, which tell the columns that a header spans."""
    if not any(line.spans[1:] for line in lines):
        return lines
    drawn: dict[int, list[Span]] = {}
    for height, left, right in sorted(_strokes(page)):
        rules = drawn.setdefault(height, [])
        if rules and left < rules[-1].right + 1:
            rules[-1] = Span("", rules[-1].left, max(right, rules[-1].right))
        else:
            rules.append(Span("", left, right))

    def under(line: Line) -> list[Span]:
        heights = range(round(line.baseline), round(line.baseline - 0.9 * line.size) - 1, -1)
        rules = (rule for height in heights for rule in drawn.get(height, ()))
        return [rule for rule in rules if rule.left < line.right and rule.right > line.left]

    return [replace(line, rules=under(line)) for line in lines] if drawn else lines


def _strokes(page: Any) -> Iterator[tuple[int, float, float]]:
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    for at in range(min(pdfium.FPDFPage_CountObjects(page), _MOST_SHAPES)):
        shape = pdfium.FPDFPage_GetObject(page, at)
        if pdfium.FPDFPageObj_GetType(shape) == pdfium.FPDF_PAGEOBJ_PATH:
            pdfium.FPDFPageObj_GetBounds(shape, left, bottom, right, top)
            if 0 <= top.value - bottom.value < 3 and abs(top.value) < 1e6:
                yield round(top.value), left.value, right.value


def _characters(layer: Any) -> Iterator[_Character]:
    box, matrix, font = pdfium.FS_RECTF(), pdfium.FS_MATRIX(), ctypes.create_string_buffer(200)
    x, y, flags = ctypes.c_double(), ctypes.c_double(), ctypes.c_int()
    size, is_bold, after_space, is_new_word = 1.0, False, False, True
    first_half, after_ligature = 0, False
    for at in range(pdfium.FPDFText_CountChars(layer)):
        code = pdfium.FPDFText_GetUnicode(layer, at)
        if 0xD800 <= code < 0xDC00:
            first_half = code
            continue
        if 0xDC00 <= code < 0xE000:
            code = 0x10000 + (first_half & 0x3FF) * 0x400 + (code & 0x3FF)
        text = "-" if chr(min(code, 0x10FFFF)) in _LINE_END_HYPHENS else chr(min(code, 0x10FFFF))
        if text.isspace() or text < " ":
            # PDFium inserts line breaks around superscripts, so they do not count as spaces.
            after_space, is_new_word = after_space or text not in "\r\n", True
            continue
        start, end = box.left, box.right
        pdfium.FPDFText_GetLooseCharBox(layer, at, box)
        if after_ligature and text.islower() and box.left - end < 0.05 * size:
            after_space = False  # some programs hide a space inside a ligature
        pdfium.FPDFText_GetCharOrigin(layer, at, x, y)
        pdfium.FPDFText_GetMatrix(layer, at, matrix)
        size = abs(pdfium.FPDFText_GetFontSize(layer, at)) * hypot(matrix.c, matrix.d) or size
        if is_new_word:
            pdfium.FPDFText_GetFontInfo(layer, at, font, len(font), flags)
            is_bold = bool(_BOLD.search(font.value))
        if abs(matrix.b) > abs(matrix.a):  # text rotated by 90 degrees
            after_ligature = False
            turn = 1 if matrix.b > 0 else -1
            left, right = sorted((turn * box.bottom, turn * box.top))
            yield _Character(text, left, right, -turn * x.value, size, is_bold, after_space)
        else:
            after_ligature = box.left == start and box.right == end  # its letters share one box
            yield _Character(text, box.left, box.right, y.value, size, is_bold, after_space)
        after_space = is_new_word = False


def _line(characters: Sequence[_Character], page: int) -> Line:
    sizes = Counter(round(each.size, 1) for each in characters)
    size = max(
        each
        for each, count in sizes.items()
        if count >= min(0.3 * len(characters), max(sizes.values()))
    )
    level = Counter(round(c.baseline, 1) for c in characters if round(c.size, 1) == size)
    baseline = level.most_common(1)[0][0]
    spans = [
        Span(_words(part, size, baseline), part[0].left, part[-1].right, _edges(part, size))
        for part in _parts(characters, size)
    ]
    bold = next((at for at, each in enumerate(characters) if not each.is_bold), len(characters))
    return Line(spans, page, baseline, size, bold)


def _parts(characters: Sequence[_Character], size: float) -> list[Sequence[_Character]]:
    """Cut at wide gaps and at dot leaders, which are dropped."""
    cuts = [
        (at, at)
        for at, (a, b) in enumerate(pairwise(characters), 1)
        if b.left - a.right > _CELL_GAP * size
    ]
    text = "".join(each.text for each in characters)
    for dots in _LEADER.finditer(text):
        start, end = dots.span()
        is_long = end - start + 2 * dots[0].count("…") >= _FEWEST_DOTS
        if start and (is_long or ((end, end) in cuts and characters[end - 1].after_space)):
            rest = characters[end - 1 : end + 1]
            is_point = rest[-1].text.isdigit() and rest[0].after_space and not rest[-1].after_space
            is_point = is_point and rest[-1].left - rest[0].right < 0.05 * size
            cuts.append((start, end - 1 if is_point else end))
    parts, start = [], 0
    for end, following in [*sorted(cuts), (len(characters), 0)]:
        if end > start:
            parts.append(characters[start:end])
        start = max(start, following)
    return parts


def _are_apart(before: _Character, each: _Character, size: float) -> bool:
    return each.after_space or each.left - before.right > _WORD_GAP * size


def _edges(characters: Sequence[_Character], size: float) -> list[tuple[float, float]]:
    pairs = enumerate(pairwise(characters), 1)
    cuts = (at for at, pair in pairs if _are_apart(*pair, size))
    bounds = pairwise([0, *cuts, len(characters)])
    return [(characters[start].left, characters[end - 1].right) for start, end in bounds]


def _words(characters: Sequence[_Character], size: float, baseline: float) -> str:
    def shift(pair: tuple[_Character, _Character]) -> int:
        each = pair[1]
        height = (each.baseline - baseline) / size if each.size < 0.88 * size else 0
        return 1 if height > 0.2 else -1 if height < -0.08 else 0

    pieces = []
    for direction, run in groupby(pairwise([characters[0], *characters]), shift):
        text = "".join(f" {b.text}" if _are_apart(a, b, size) else b.text for a, b in run)
        style = (str, raised, lowered)[direction]
        pieces.append(style(text.lstrip()) if direction else text)
    accented = _LOOSE_ACCENT.sub(lambda m: m[2].replace("ı", "i") + _ACCENTS[m[1]], "".join(pieces))
    return normalize(accented.replace("\u00ad", "-")).strip()
