"""Prepares an office file's zip for anydoc, and reads from it what anydoc does not."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

from lxml import etree

from semmem import limits
from semmem.errors import InputError
from semmem.ingest.blocks import squeeze
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.office_margins import Margin, margins, unread
from semmem.ingest.readers.office_xml import attribute, parse, written
from semmem.ingest.readers.scripts import lowered, raised
from semmem.ingest.readers.workbook import opened

_MARKUP = (".xml", ".rels", ".html", ".xhtml", ".htm")
_NEEDS_REWRITING = re.compile(
    rb'vertAlign|baseline="-?[1-9]|text-position|<su[pb][ >]|:sym |:annotation[ >]|:page-number'
)
_OF_A_BROKEN_ZIP = (EOFError, RuntimeError, OSError, ValueError)
_OPEN_DOCUMENT = "urn:oasis:names:tc:opendocument:xmlns"
_TEMPLATE_TITLES = ("Word Document", "PowerPoint Presentation", "")
# Maps the Symbol font's character codes to the Greek letters and signs that it displays.
_SYMBOLS = dict(
    zip(
        b"abcdefghiklmnpqrstuwxyzDFGLPQSW\xa3\xb3\xb1\xb4\xb0\xb9\xbb\xae\xa5",
        "αβχδεφγηικλμνπθρστυωξψζΔΦΓΛΠΘΣΩ≤≥±×°≠≈→∞",
        strict=True,
    )
)


class Prepared(NamedTuple):
    data: bytes
    title: str | None = None
    # The texts that a workbook sets as headers.
    emphasised: Collection[str] = ()
    margins: Sequence[Margin] = ()
    warnings: tuple[str, ...] = ()


def prepared(data: bytes, name: str) -> Prepared:
    """The archive with nothing hidden, and with superscripts and subscripts as plain text."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_sizes(archive, name)
            parts = {member: archive.read(member) for member in archive.namelist()}
        book = opened(parts)
        marked = book.changed | {
            member: _rewritten(content)
            for member, content in (parts | book.changed).items()
            if member.endswith(_MARKUP) and _NEEDS_REWRITING.search(content)
        }
        title, beside = _title(parts), margins(parts, book)
        warnings = (*book.warnings, *unread(parts))
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, etree.XMLSyntaxError, *_OF_A_BROKEN_ZIP) as error:
        raise InputError(f"{name} is a damaged or encrypted zip archive; save it again.") from error
    if marked:
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
            for member, content in (parts | marked).items():
                archive.writestr(member, content)
        data = copy.getvalue()
    return Prepared(data, title, book.emphasised, beside, warnings)


def _title(parts: dict[str, bytes]) -> str | None:
    """The title from the file's properties, or else from the paragraph in Word's Title style."""
    body, found = parts.get("word/document.xml", b""), []
    about = parts.get("docProps/core.xml") or parts.get("meta.xml")
    found.append(parse(about).findtext(".//{*}title") or "")
    if b'val="Title"' in body:
        root = parse(body)
        styles = (each for each in root.iter("{*}pStyle") if attribute(each, "val") == "Title")
        paragraphs = (style.getparent().getparent() for style in styles)
        found += ("".join(t.text or "" for t in each.iter("{*}t")) for each in paragraphs)
    titles = (squeeze(normalize(each)) for each in found)
    return next((title for title in titles if title not in _TEMPLATE_TITLES), None)


def _check_sizes(archive: zipfile.ZipFile, name: str) -> None:
    members = archive.infolist()
    markup = sum(member.file_size for member in members if member.filename.endswith(_MARKUP))
    total = sum(member.file_size for member in members)
    for size, limit in ((markup, limits.SOURCE_BYTES), (total, limits.UNPACKED_BYTES)):
        if size > limit:
            raise InputError(f"{name} unpacks to over {limit:,} bytes; split it.")


def _rewritten(content: bytes) -> bytes:
    root = parse(content)
    # anydoc would glue a comment, with its author and date, into the sentence that it is about.
    unwanted = (
        f"{{{_OPEN_DOCUMENT}:office:1.0}}annotation",
        f"{{{_OPEN_DOCUMENT}:text:1.0}}page-number",
    )
    etree.strip_elements(root, *unwanted, with_tail=False)
    for symbol in [*root.iter("{*}sym")]:
        code = attribute(symbol, "char")
        if attribute(symbol, "font") == "Symbol" and re.fullmatch("(?i)[0f]0[0-9a-f]{2}", code):
            symbol.tag = symbol.tag.removesuffix("sym") + "t"
            symbol.text = _SYMBOLS.get(int(code[2:], 16), "�")
    # OpenDocument sets super- and subscript in a named style; other formats mark the text itself.
    positions = {
        attribute(each.getparent(), "name"): attribute(each, "text-position")
        for each in root.iter("{*}text-properties")
    }
    for element in root.iter("{*}r", "{*}span", "{*}sup", "{*}sub"):
        position = (
            attribute(element.find("{*}rPr/{*}vertAlign"), "val")
            or attribute(element.find("{*}rPr"), "baseline")
            or positions.get(attribute(element, "style-name"))
            or etree.QName(element).localname
        )
        if re.match("su[bp]|[-1-9]", position):
            style = lowered if re.match("sub|-", position) else raised
            for holder in element.findall("{*}t") or [element]:
                holder.text = style(holder.text or "")
    return written(root)
