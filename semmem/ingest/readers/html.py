"""HTML. trafilatura finds the main text; this turns its tree into blocks."""

import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from lxml import etree, html

from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document, link_blocks, squeeze
from semmem.ingest.readers.code import code_blocks
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.lists import label
from semmem.ingest.readers.scripts import lowered, raised, struck
from semmem.ingest.readers.tables import spread, table_blocks
from semmem.text.times import stated_date

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "SOCKS support")  # from trafilatura's unused downloader
    import trafilatura
    from trafilatura.settings import Document as Extracted

# Tag names from both HTML and trafilatura's output.
_HEADINGS = {"head", "h1", "h2", "h3", "h4", "h5", "h6"}
_BREAKS = {
    *_HEADINGS,
    *("p", "div", "br", "lb", "li", "item", "list", "ul", "ol", "dd", "dt", "quote", "blockquote"),
    *("section", "article", "main", "header", "footer", "aside", "figure", "figcaption", "hr"),
    *("table", "tr", "row", "td", "th", "cell", "caption", "details", "summary", "pre", "nav"),
}
_UNSEEN = ("script", "style", "template", "noscript", "svg", "head", "title")
# Pages up to this many characters skip main-text extraction, which needs more text to work.
_SHORT_PAGE = 600
# With less than this share of its text in links, a page is a document, and all of it is kept.
_FEW_LINKS = 0.01
_MOST_SKIPPED = 8
_STYLES = {"sup": raised, "sub": lowered, "del": struck, "s": struck, "strike": struck}
# Prefix of the placeholder paragraph that replaces a table or a code block.
_HELD = "⟪⟫"
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MOST_LINKS = 2_000
_DEEPEST = 250


def read(text: str, name: str) -> Document:
    tree = _parse(text, name)
    if tree is None:
        return Document([], text)
    # Use the page's last-modified date: the text is its latest version.
    latest = {"original_date": False, "extensive_search": False}
    about = trafilatura.extract_metadata(deepcopy(tree), date_config=latest, extensive=False)
    title = squeeze(normalize(about.title or tree.findtext(".//title") or "")) or None
    links = [(_text(link), link.get("href")) for link in tree.iterfind(".//a[@href]")]
    held = _prepare(tree)
    blocks = _blocks(_visible(deepcopy(tree)), held)
    size = sum(len(block.text) for block in blocks)
    has_menus = sum(len(words) for words, _ in links) > _FEW_LINKS * size
    if size > _SHORT_PAGE and has_menus:
        main = trafilatura.bare_extraction(tree, include_comments=False)
        if isinstance(main, Extracted) and (main_blocks := _blocks(main.body, held)):
            blocks = [*_with_skipped(main_blocks, blocks, {words for words, _ in links})]
    kept = " ".join(block.text for block in blocks)
    inside = [
        (words, url)
        for words, url in links[:_MOST_LINKS]
        if words in kept and not url.startswith(("#", "javascript:", "data:"))
    ]
    return Document(blocks + link_blocks(inside), text, title=title, date=stated_date(about.date))


def _with_skipped(main: list[Block], every: list[Block], links: set[str]) -> Iterator[Block]:
    """Put back the few blocks between two of the main text, such as a heading or a table's unit.

    On a page that marks up no article, trafilatura keeps little but paragraphs and tables.
    """
    places: dict[str, list[int]] = {}
    for at, block in enumerate(every):
        places.setdefault(block.text, []).append(at)
    last = None
    for block in main:
        later = places.get(block.text, [])
        found = bisect_right(later, -1 if last is None else last)
        if found < len(later):
            skipped = every[later[found] if last is None else last + 1 : later[found]]
            if len(skipped) <= _MOST_SKIPPED and links.isdisjoint(each.text for each in skipped):
                yield from skipped
            last = later[found]
        yield block


def read_fragment(text: str) -> list[Block]:
    """All the visible text of a piece of HTML."""
    tree = _parse(text, "The HTML")
    if tree is None:
        return []
    held = _prepare(tree)
    return _blocks(_visible(tree), held)


def _parse(text: str, name: str) -> Any:
    parser = html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    tree = etree.fromstring(text.replace(_HELD, "").encode(), parser)
    # At its depth limit the parser silently drops the rest of the page.
    too_deep = any("depth" in entry.message for entry in parser.error_log)
    if too_deep or (tree is not None and tree.xpath("/*" * (_DEEPEST + 1))):
        raise InputError(
            f"{name} nests its tags more than {_DEEPEST} deep; save it as text instead."
        )
    return tree


def _visible(tree: Any) -> Any:
    etree.strip_elements(tree, *_UNSEEN, with_tail=False)
    if tree.find(".//p") is not None:
        etree.strip_elements(tree, "nav", "footer", with_tail=False)
    return tree


def _prepare(tree: Any) -> list[list[Block]]:
    """Convert formulas, superscripts, list numbers etc. to text, or trafilatura would drop them.

    Tables and code are read here. Each is replaced by a paragraph that starts with its position
    in the returned list, so that trafilatura still decides whether it is part of the main text.
    """
    for formula in [*tree.iter("math")]:
        tex = formula.findtext(".//annotation[@encoding='application/x-tex']") or formula.get(
            "alttext"
        )
        # KaTeX and MediaWiki add a rendered copy of the formula, so replace the wrapper of both.
        twins = formula.xpath("ancestor::*[@class='katex' or contains(@class, 'mwe-math-element')]")
        _replace(
            twins[0] if twins else formula, "span", f"${tex.strip()}$" if tex else _mathml(formula)
        )
    for element in reversed([*tree.iter(*_STYLES)]):
        _replace(element, "span", _STYLES[element.tag]("".join(element.itertext())))
    for numbered in tree.iter("ol"):
        number = _integer(numbered.get("start"), 1)
        style = numbered.get("type") or f"{numbered.get('style')} {numbered.get('class')}"
        for item in numbered.iterchildren("li"):
            number = _integer(item.get("value"), number) + 1
            opens_with_paragraph = (
                len(item) and item[0].tag == "p" and not (item.text or "").strip()
            )
            first = item[0] if opens_with_paragraph else item
            first.text = f"{label(number - 1, style)}. {(first.text or '').lstrip()}"
    held: list[list[Block]] = []
    for element in [*tree.iter("table", "pre")]:
        if element.tag == "pre":
            held.append(_code(element))
        elif not _is_layout(element):
            held.append(_table(element))
        else:
            continue
        _replace(element, "p", f"{_HELD}{len(held) - 1} {_text(element)[:1000]}")
    return held


def _replace(element: Any, tag: str, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = tag, _UNWRITABLE.sub(" ", text)


def _mathml(element: Any) -> str:
    parts = [_mathml(child) for child in element if not child.tag.startswith("annotation")]
    if element.tag in ("msup", "msub", "mfrac") and len(parts) == 2:
        forms = {"msup": parts[0] + raised(parts[1]), "msub": parts[0] + lowered(parts[1])}
        return forms.get(element.tag, f"({parts[0]})/({parts[1]})")
    inner = (element.text or "").strip() + (" " if element.tag == "msubsup" else "").join(parts)
    return f"sqrt({inner})" if element.tag == "msqrt" else inner


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and text.isascii() and text.isdecimal() and len(text) < 7 else default


def _code(pre: Any) -> list[Block]:
    for line_break in pre.iter("br"):
        line_break.tail = "\n" + (line_break.tail or "")
    classes = " ".join(pre.xpath("@class | code/@class | ../../@class"))
    language = re.search(r"(?:language|lang|highlight)-(\w+)", classes)
    return code_blocks("".join(pre.itertext()), language[1] if language else "", None)


def _table(table: Any) -> list[Block]:
    rows = [[cell for cell in row if cell.tag in ("td", "th")] for row in table.iter("tr")]
    cells = spread(
        [
            [(_text(c), _integer(c.get("rowspan"), 1), _integer(c.get("colspan"), 1)) for c in row]
            for row in rows
        ]
    )
    is_header = [
        all(
            c.tag == "th" or not _text(c) or next(c.iterancestors("thead"), None) is not None
            for c in row
        )
        for row in rows[:10]
    ]
    declared = [*is_header, False].index(False)
    has_row_names = any(cell.tag == "th" for row in rows for cell in row[:1])
    caption = " ".join(map(_text, table.iter("caption")))
    return table_blocks(
        cells, declared or (0 if has_row_names and len(cells[0]) == 2 else None), caption
    )


def _blocks(root: Any, held: list[list[Block]]) -> list[Block]:
    blocks: list[Block] = []
    running: list[str] = []
    for piece in (*_pieces(root), None):
        if isinstance(piece, str):
            running.append(piece)
            continue
        text, *marked = squeeze(normalize("".join(running))).split(_HELD)
        blocks += [Block(text.strip())] if text.strip() else []
        for position in (_integer(each.partition(" ")[0], len(held)) for each in marked):
            blocks += held[position] if position < len(held) else []
        running = []
        if piece is not None:
            blocks.append(piece)
    return blocks


def _pieces(element: Any) -> Iterator[str | Block | None]:
    """Running text, finished blocks, and `None` wherever a block ends."""
    tag = element.tag
    if tag in _HEADINGS:
        if text := _text(element):
            level = element.get("rend", "") if tag == "head" else tag
            yield Block(text, "heading", level=int(level[1]) if level[1:2].isdigit() else 2)
    else:
        if tag in _BREAKS:
            yield None
        yield element.text or ""
        for child in element:
            yield from _pieces(child)
            yield child.tail or ""
        if tag in _BREAKS:
            yield None


def _is_layout(table: Any) -> bool:
    if table.find(".//table") is not None:
        return True
    return any(len("".join(cell.itertext())) > 600 for cell in table.iter("td"))


def _text(element: Any) -> str:
    inner = (piece for child in element for piece in (*_pieces(child), child.tail or ""))
    parts = (f" {p.text} " if isinstance(p, Block) else " " if p is None else p for p in inner)
    return squeeze(normalize((element.text or "") + "".join(parts)))
