"""What an office file holds beside its body: comments, page headers, text boxes and the like."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from semmem.ingest.blocks import Block, squeeze
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.office_xml import Parts, attribute, parse, related
from semmem.ingest.readers.workbook import Workbook

_PAGE_MARGINS = "Page headers and footers"
_SHAPES = "Text boxes and diagrams"
_PAGE_MARGIN = re.compile(r"word/(?:header|footer)\d*\.xml")
_DRAWING = re.compile(r"(?:xl/drawings/drawing|\w+/diagrams/data)\d*\.xml")
_EMBEDDED = re.compile(r"\w+/embeddings/[^/]+")
_CHART = re.compile(r"\w+/charts/[^/]+\.xml")
_WORDS = re.compile(r"(?!page\W*\d*\W*(?:of\W*\d*)?$).*[^\W\d_]{2}", re.IGNORECASE)
# In a sheet's header: a section, a font, a colour, a size, or a field such as the page's number.
_SHEET_CODE = re.compile(r'&(?:([LCR])|"[^"]*"|K\w{6}|\d+|[A-Z])')
_FIELDS = ("page-number", "page-count", "sheet-name", "date", "time", "title", "file-name")
_LONGEST_ANCHOR = 120


class Margin(NamedTuple):
    heading: str
    paragraphs: list[str]
    # What a comment is about.
    anchor: str = ""


def margins(parts: Parts, book: Workbook) -> list[Margin]:
    found = [*_word_comments(parts), *_slide_comments(parts), *_open_document(parts)]
    for member, name in book.sheets.items():
        found += _cell_comments(parts, member, book)
        if b"headerFooter" in parts[member]:
            codes = (each.text or "" for each in parse(parts[member]).iterfind("{*}headerFooter/*"))
            texts = (_SHEET_CODE.sub(lambda code: "\n" if code[1] else "", each) for each in codes)
            lines = "\n".join(texts).replace("&&", "&").split("\n")
            found.append(Margin(_PAGE_MARGINS, [*filter(_WORDS.match, lines)], f"sheet {name}"))
    for member in sorted(parts):
        if _PAGE_MARGIN.fullmatch(member):
            paragraphs = _paragraphs(parse(parts[member]))
            found.append(Margin(_PAGE_MARGINS, [*filter(_WORDS.match, paragraphs)]))
        elif _DRAWING.fullmatch(member):
            found.append(Margin(_SHAPES, _paragraphs(parse(parts[member]))))
    return found


def margin_blocks(found: Sequence[Margin], body: list[Block]) -> list[Block]:
    """Blocks for the document's end. What the body or an earlier page already says is left out."""
    blocks, said = list[Block](), {block.text for block in body}
    heading = None
    for margin in found:
        texts = [*dict.fromkeys(filter(None, (squeeze(normalize(p)) for p in margin.paragraphs)))]
        if not margin.heading.startswith("Comment"):
            texts = [text for text in texts if text not in said]
            said.update(texts)
        if texts and margin.heading != heading:
            heading = margin.heading
            blocks.append(Block(squeeze(normalize(heading)), "heading", level=1))
        anchor = textwrap.shorten(normalize(margin.anchor), _LONGEST_ANCHOR, placeholder=" …")
        blocks += (Block(text, section=f"on {anchor}" if anchor else None) for text in texts)
    return blocks


def unread(parts: Parts) -> Iterator[str]:
    """A warning for each kind of content that is in the archive and is not read."""
    body = parts.get("word/document.xml") or parts.get("content.xml") or b""
    if re.search(rb"<\w+:(?:delText|deletion)\b", body):
        yield "tracked changes were read as if accepted, so the text that they delete was not read"
    of_charts = {
        each for chart in filter(_CHART.fullmatch, parts) for each in related(parts, chart).values()
    }
    for member in filter(_EMBEDDED.fullmatch, parts):
        if member not in of_charts:
            yield f"the embedded file {squeeze(member.rpartition('/')[2])} was not read"
    if objects := sum(bool(re.fullmatch(r"Object \d+(?:/content\.xml)?", each)) for each in parts):
        yield f"embedded objects, such as charts, may not have been read ({objects})"


def _comment(author: str | None, paragraphs: list[str], anchor: str) -> Margin:
    return Margin(f"Comment by {author}" if author else "Comment", paragraphs, anchor)


def _word_comments(parts: Parts) -> Iterator[Margin]:
    comments = [*parse(parts.get("word/comments.xml")).iter("{*}comment")]
    marks = parse(parts.get("word/document.xml") if comments else None).iter(
        "{*}commentRangeStart", "{*}commentReference"
    )
    anchors: dict[str, str] = {}
    for mark in marks:
        if (paragraph := next(mark.iterancestors("{*}p"), None)) is not None:
            anchors.setdefault(attribute(mark, "id"), _text(paragraph))
    for comment in comments:
        anchor = anchors.get(attribute(comment, "id"), "")
        yield _comment(attribute(comment, "author"), _paragraphs(comment), anchor)


def _cell_comments(parts: Parts, sheet: str, book: Workbook) -> Iterator[Margin]:
    def place(cell: str) -> str:
        label = book.labels.get((sheet, re.sub(r"\D", "", cell)))
        return f"{book.sheets[sheet]}!{cell}" + (f", in the row of {label}" if label else "")

    roots = [parse(parts.get(m)) for m in related(parts, sheet).values() if "omment" in m]
    threaded = [each for root in roots for each in root.iter("{*}threadedComment")]
    people = _names(parse(parts.get("xl/persons/person.xml")), "displayName")
    for each in threaded:
        lines = each.findtext("{*}text", "").split("\n")
        yield _comment(people.get(each.get("personId")), lines, place(each.get("ref", "")))
    # Excel also saves each thread as a plain comment, for its older versions.
    threads = {each.get("ref") for each in threaded}
    for root in roots:
        authors = {str(at): each.text for at, each in enumerate(root.iter("{*}author"))}
        for each in root.iter("{*}comment"):
            if each.get("ref") not in threads:
                author, lines = authors.get(each.get("authorId")), _text(each).split("\n")
                lines = [line for line in lines if line.strip() != f"{author}:"]
                yield _comment(author, lines, place(each.get("ref", "")))


def _slide_comments(parts: Parts) -> Iterator[Margin]:
    people = _names(parse(parts.get("ppt/commentAuthors.xml") or parts.get("ppt/authors.xml")))
    slides = related(parts, "ppt/presentation.xml")
    listed = parse(parts.get("ppt/presentation.xml")).iterfind("{*}sldIdLst/{*}sldId")
    for number, entry in enumerate(listed, 1):
        slide = next((slides[key] for key in entry.attrib.values() if key in slides), "")
        for member in (each for each in related(parts, slide).values() if "/comments/" in each):
            for each in parse(parts.get(member)).iter("{*}cm", "{*}reply"):
                lines = each.findtext("{*}text", "").split("\n")
                lines += map(_text, each.iterfind("{*}txBody/{*}p"))
                yield _comment(people.get(each.get("authorId")), lines, f"slide {number}")


def _open_document(parts: Parts) -> Iterator[Margin]:
    def lines(element: Any, path: str) -> list[str]:
        return [_open_text(each) for each in element.iterfind(path)]

    root = parse(parts.get("content.xml"))
    for note in root.iter("{*}annotation"):
        if note.getparent().tag.endswith("}semantics"):
            continue  # the source of a formula
        row = next(note.iterancestors("{*}table-row"), None)
        if row is not None:
            anchor = "the row of " + next(iter(lines(row, "*/{*}p")), "")
        elif note.getparent().tag.endswith("}page"):
            anchor = attribute(note.getparent(), "name")
        else:
            anchor = _open_text(note.getparent())
        yield _comment(note.findtext("{*}creator"), lines(note, ".//{*}p"), anchor)
    for sheets in root.iter("{*}spreadsheet"):
        for shape in sheets.iter("{*}custom-shape", "{*}text-box"):
            yield Margin(_SHAPES, lines(shape, ".//{*}p"))
    for each in parse(parts.get("styles.xml")).iterfind(".//{*}master-page/*"):
        is_margin = re.search(r"\}(?:header|footer)", str(each.tag))
        if is_margin and attribute(each, "display") != "false":
            yield Margin(_PAGE_MARGINS, [*filter(_WORDS.match, lines(each, ".//{*}p"))])


def _open_text(element: Any) -> str:
    """OpenDocument's text, without its comments and the fields that a page fills in."""
    pieces = [element.text or ""]
    for child in element:
        name = str(child.tag).rpartition("}")[2]
        if name in ("s", "tab", "line-break"):
            pieces.append(" ")
        elif name not in ("annotation", *_FIELDS):
            pieces.append(_open_text(child))
        pieces.append(child.tail or "")
    return "".join(pieces)


def _names(root: Any, key: str = "name") -> dict[str, str]:
    return {each.get("id"): each.get(key) for each in root.iterfind("*")}


def _paragraphs(root: Any) -> list[str]:
    return [_text(each) for each in root.iter("{*}p") if _has_text_of_its_own(each)]


def _has_text_of_its_own(paragraph: Any) -> bool:
    """One that only holds a text box would give that box's text again."""
    return paragraph.find(".//{*}p") is None or paragraph.find("{*}r/{*}t") is not None


def _text(element: Any) -> str:
    pieces = element.iter("{*}t", "{*}tab", "{*}br")
    return "".join(each.text or " " for each in pieces)
