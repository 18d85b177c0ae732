"""HTML. trafilatura finds the main text; this turns its tree into blocks."""

import warnings
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from lxml import etree, html

from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document, line_blocks, squeeze, table_blocks
from semmem.text.times import stated_date

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "SOCKS support")  # for its downloader, which is not used
    import trafilatura
    from trafilatura.settings import Document as Extracted

# Both vocabularies: HTML's own, and that of trafilatura's output.
_HEADINGS = {"head", "h1", "h2", "h3", "h4", "h5", "h6"}
_BREAKS = {
    *_HEADINGS,
    *("p", "div", "br", "lb", "li", "item", "list", "ul", "ol", "dd", "dt", "quote", "blockquote"),
    *("section", "article", "main", "header", "footer", "aside", "figure", "figcaption", "hr"),
    *("table", "tr", "row", "td", "th", "cell", "caption", "details", "summary", "pre", "nav"),
}
_UNSEEN = ("script", "style", "template", "noscript", "svg", "head", "title")
# Below this much text, there is too little to tell an article from its surroundings.
_SHORT_PAGE = 600


def read_html(text: str, name: str) -> Document:
    tree = _parse(text, name)
    if tree is None:
        return Document([], text)
    # The text is that of the last change, so that is its date.
    latest = {"original_date": False, "extensive_search": False}
    about = trafilatura.extract_metadata(deepcopy(tree), date_config=latest, extensive=False)
    everything = _visible(deepcopy(tree))
    blocks = _blocks(everything)
    if _length(blocks) > _SHORT_PAGE:
        main = trafilatura.bare_extraction(tree, include_comments=False)
        if isinstance(main, Extracted) and (main_blocks := _blocks(main.body)):
            blocks = main_blocks
    title = about.title or tree.findtext(".//title")
    return Document(blocks, text, title=squeeze(title or "") or None, date=stated_date(about.date))


def read_fragment(text: str) -> list[Block]:
    """All the visible text of a piece of HTML."""
    tree = _parse(text, "The HTML")
    return [] if tree is None else _blocks(_visible(tree))


def _parse(text: str, name: str) -> Any:
    parser = html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    tree = etree.fromstring(text.encode(), parser)
    # The parser gives up at its depth limit, and would leave the rest out without a word.
    too_deep = any("depth" in entry.message for entry in parser.error_log)
    if too_deep or (tree is not None and _depth(tree) > 250):
        raise InputError(f"{name} nests its tags more than 250 deep; save it as text instead.")
    return tree


def _depth(tree: Any) -> int:
    depth = deepest = 0
    for event, _ in etree.iterwalk(tree, events=("start", "end")):
        depth += 1 if event == "start" else -1
        deepest = max(deepest, depth)
    return deepest


def _visible(tree: Any) -> Any:
    etree.strip_elements(tree, *_UNSEEN, with_tail=False)
    if tree.find(".//p") is not None:
        etree.strip_elements(tree, "nav", "footer", with_tail=False)
    return tree


def _blocks(root: Any) -> list[Block]:
    blocks: list[Block] = []
    running: list[str] = []
    for piece in (*_pieces(root), None):
        if isinstance(piece, str):
            running.append(piece)
            continue
        if text := squeeze("".join(running)):
            blocks.append(Block(text))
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
    elif tag == "table" and not _is_layout(element):
        yield from _table(element)
    elif tag == "pre" or (tag == "code" and "\n" in "".join(element.itertext()).strip()):
        yield from line_blocks("".join(element.itertext()).splitlines())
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
    return any(len("".join(cell.itertext())) > 600 for cell in table.iter("td", "cell"))


def _table(table: Any) -> Iterator[Block]:
    yield from (Block(text) for caption in table.iter("caption") if (text := _text(caption)))
    header: list[str] = []
    rows: list[list[str]] = []
    for row in table.iter("tr", "row"):
        cells = [cell for cell in row if cell.tag in ("td", "th", "cell")]
        texts = [text for cell in cells for text in _spread(cell)]
        filled = [cell for cell in cells if _text(cell)]
        if filled and all(cell.tag == "th" or cell.get("role") == "head" for cell in filled):
            yield from table_blocks(header, rows)
            header, rows = texts, []
        elif not header and len(filled) == 2:
            rows.append([": ".join(_text(cell).rstrip(":") for cell in filled)])
        else:
            rows.append(texts)
    yield from table_blocks(header, rows)


def _spread(cell: Any) -> list[str]:
    span = cell.get("colspan", "1")
    return [_text(cell), *[""] * (int(span) - 1 if span.isdecimal() and len(span) < 3 else 0)]


def _text(element: Any) -> str:
    inner = (piece for child in element for piece in (*_pieces(child), child.tail or ""))
    parts = (f" {p.text} " if isinstance(p, Block) else " " if p is None else p for p in inner)
    return squeeze((element.text or "") + "".join(parts))


def _length(blocks: list[Block]) -> int:
    return sum(len(block.text) for block in blocks)
