"""Preprocesses an office file's zip: checks sizes, reads the title, keeps super- and subscripts."""

import io
import re
import zipfile
import zlib
from typing import Any

from lxml import etree

from semmem import limits
from semmem.errors import InputError
from semmem.ingest.blocks import squeeze
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.scripts import lowered, raised

_MARKUP = (".xml", ".rels", ".html", ".xhtml", ".htm")
_HAS_SCRIPTS = re.compile(rb'vertAlign|baseline="-?[1-9]|text-position|<su[pb][ >]|:sym ')
_TEMPLATE_TITLES = ("Word Document", "PowerPoint Presentation", "")
# Maps the Symbol font's character codes to the Greek letters and signs that it displays.
_SYMBOLS = dict(
    zip(
        b"abcdefghiklmnpqrstuwxyzDFGLPQSW\xa3\xb3\xb1\xb4\xb0\xb9\xbb\xae\xa5",
        "αβχδεφγηικλμνπθρστυωξψζΔΦΓΛΠΘΣΩ≤≥±×°≠≈→∞",
        strict=True,
    )
)


def prepared(data: bytes, name: str) -> tuple[bytes, str | None]:
    """Return the archive with superscripts and subscripts as plain text, and its title if any."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_sizes(archive, name)
            parts = {member: archive.read(member) for member in archive.namelist()}
        marked = {
            member: _with_scripts(content)
            for member, content in parts.items()
            if member.endswith(_MARKUP) and _HAS_SCRIPTS.search(content)
        }
        title = _title(parts)
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        etree.XMLSyntaxError,
        EOFError,
        RuntimeError,
        OSError,
        ValueError,
    ) as error:
        raise InputError(f"{name} is a damaged or encrypted zip archive; save it again.") from error
    if marked:
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
            for member, content in (parts | marked).items():
                archive.writestr(member, content)
        data = copy.getvalue()
    return data, title


def _title(parts: dict[str, bytes]) -> str | None:
    """The title from the file's properties, or else from the paragraph in Word's Title style."""
    body, found = parts.get("word/document.xml", b""), []
    about = parts.get("docProps/core.xml") or parts.get("meta.xml")
    if about and (root := _parse(about)) is not None:
        found.append(root.findtext(".//{*}title") or "")
    if b'val="Title"' in body and (root := _parse(body)) is not None:
        styles = (each for each in root.iter("{*}pStyle") if _attribute(each, "val") == "Title")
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


def _parse(content: bytes) -> Any:
    return etree.fromstring(content, etree.XMLParser(resolve_entities=False, recover=True))


def _with_scripts(content: bytes) -> bytes:
    root = _parse(content)
    if root is None:
        return content
    for symbol in [*root.iter("{*}sym")]:
        if (
            re.fullmatch("(?i)[0f]0[0-9a-f]{2}", code := _attribute(symbol, "char"))
            and _attribute(symbol, "font") == "Symbol"
        ):
            symbol.tag, symbol.text = (
                symbol.tag.removesuffix("sym") + "t",
                _SYMBOLS.get(int(code[2:], 16), "�"),
            )
    # OpenDocument sets super- and subscript in a named style; other formats mark the text itself.
    positions = {
        _attribute(each.getparent(), "name"): _attribute(each, "text-position")
        for each in root.iter("{*}text-properties")
    }
    for element in root.iter("{*}r", "{*}span", "{*}sup", "{*}sub"):
        position = (
            _attribute(element.find("{*}rPr/{*}vertAlign"), "val")
            or _attribute(element.find("{*}rPr"), "baseline")
            or positions.get(_attribute(element, "style-name"))
            or etree.QName(element).localname
        )
        if re.match("su[bp]|[-1-9]", position):
            style = lowered if re.match("sub|-", position) else raised
            for holder in element.findall("{*}t") or [element]:
                holder.text = style(holder.text or "")
    return bytes(etree.tostring(root, encoding="utf-8", xml_declaration=True))


def _attribute(element: Any, name: str) -> str:
    """Get an attribute by its local name, since Strict OOXML files use different namespaces."""
    attributes = {} if element is None else element.attrib
    return next((str(v) for key, v in attributes.items() if key.rpartition("}")[2] == name), "")
