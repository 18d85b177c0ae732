"""reStructuredText, through docutils. Sphinx's own directives and roles are read as text."""

import re
import sys
import textwrap
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from docutils.core import publish_doctree
from docutils.parsers.rst import Parser
from docutils.parsers.rst.states import Inliner

from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document, link_blocks, opening_title, squeeze
from semmem.ingest.readers.code import code_blocks
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.lists import label, labelled
from semmem.ingest.readers.plain import joined
from semmem.ingest.readers.scripts import lowered, raised
from semmem.ingest.readers.tables import spread, table_blocks

# Finding inline markup takes quadratic time, so a longer paragraph keeps its markup as typed.
_LONGEST_MARKED_UP = 3_000
_SETTINGS = {
    # docutils reads nothing of a file that has a longer line.
    "line_length_limit": sys.maxsize,
    # A document must not be able to read files, or to take its settings from one.
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "_disable_config": True,
    "warning_stream": False,
    "halt_level": 5,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "syntax_highlight": "none",
}
_DIRECTIVE = re.compile(r"\.\. +([\w:-]+):: *(.*)\n?((?: +:[\w-]+:.*\n?)*)")
_ROLE = re.compile(r":[\w:.-]{1,40}:`[~!]?([^`]{1,500}?)(?: ?<[^<>`]+>)?`")
_CODE_DIRECTIVES = ("code", "code-block", "sourcecode", "doctest", "testcode", "math")


def read(text: str, name: str) -> Document:
    try:
        tree = _parse(text)
        blocks = [block for block in _blocks(tree, 0) if block.text.strip()]
    except RecursionError:
        raise InputError(f"{name} is nested too deeply; save it as plain text.") from None
    links = [
        (link.astext(), link["refuri"])
        for link in tree.findall(nodes.reference)
        if "refuri" in link
    ]
    return Document(blocks + link_blocks(links), text, title=opening_title(blocks))


def _parse(source: str) -> Any:
    inliner: Any = Inliner()  # it builds its patterns in a way that rules out a subclass
    parse_markup = inliner.parse

    def parse(text: str, *place: Any) -> Any:
        if len(text) > _LONGEST_MARKED_UP:
            return [nodes.Text(text)], []
        return parse_markup(text, *place)

    inliner.parse = parse
    return publish_doctree(source, parser=Parser(inliner=inliner), settings_overrides=_SETTINGS)


def _blocks(node: Any, level: int) -> Iterator[Block]:
    if isinstance(node, nodes.system_message):
        for unparsed in node.findall(nodes.literal_block):
            yield from _directive(unparsed.astext(), level)
    elif isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
        yield Block(squeeze(_text(node)), "heading", level=level)
    elif isinstance(node, nodes.literal_block | nodes.doctest_block | nodes.math_block):
        yield from code_blocks(node.astext(), (node["classes"] or [""])[-1], None)
    elif isinstance(node, nodes.table):
        yield from _table(node)
    elif isinstance(node, nodes.enumerated_list):
        for number, item in enumerate(node.children, node.get("start", 1)):
            marker = node["prefix"] + label(number, node["enumtype"]) + node["suffix"]
            yield from labelled(marker, _blocks(item, level))
    elif isinstance(node, nodes.field):
        yield Block(": ".join(squeeze(_text(part)) for part in node.children))
    elif isinstance(node, nodes.TextElement):
        if not isinstance(node, nodes.Invisible):
            yield joined(_text(node).split("\n"), None)
    elif "system-messages" not in node.get("classes", ()):
        for child in node.children:
            yield from _blocks(child, level + isinstance(node, nodes.section))


def _directive(source: str, level: int) -> Iterator[Block]:
    """Read a directive unknown to docutils, or other markup that it could not parse."""
    match = _DIRECTIVE.match(source)
    if not match:
        yield from code_blocks(source, first_line=None)
        return
    body = textwrap.dedent(source[match.end() :])
    if match[1] in _CODE_DIRECTIVES:
        yield from code_blocks(body, match[2], None)
    else:
        yield Block(squeeze(normalize(f"{match[1]}: {match[2]}" if match[2] else "")))
        yield from _blocks(_parse(body), level)


def _table(table: Any) -> list[Block]:
    rows = [*table.findall(nodes.row)]
    cells = [
        [(_text(c), c.get("morerows", 0) + 1, c.get("morecols", 0) + 1) for c in row]
        for row in rows
    ]
    header_rows = sum(isinstance(row.parent, nodes.thead) for row in rows)
    caption = " ".join(_text(child) for child in table.children if isinstance(child, nodes.title))
    return table_blocks(spread(cells), header_rows or None, caption)


def _text(node: Any) -> str:
    if isinstance(node, nodes.Text | nodes.problematic):
        return normalize(_ROLE.sub(r"\1", node.astext()))
    if isinstance(node, nodes.system_message):
        return ""
    inner = ("" if isinstance(node, nodes.TextElement) else " ").join(map(_text, node.children))
    styles = {nodes.superscript: raised, nodes.subscript: lowered, nodes.math: "${}$".format}
    return styles.get(type(node), str)(inner)
