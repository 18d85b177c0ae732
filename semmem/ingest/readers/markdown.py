"""Markdown, through markdown-it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin

from semmem.ingest.blocks import Block, Document, link_blocks, opening_title, squeeze
from semmem.ingest.readers.code import code_blocks
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.lists import item_starts
from semmem.ingest.readers.plain import joined, plain_blocks
from semmem.ingest.readers.scripts import lowered, raised, struck
from semmem.ingest.readers.tables import table_blocks
from semmem.text.times import stated_date

_FRONT_MATTER = re.compile(r"---[ \t]*\n((?:.*\n){1,200}?)---[ \t]*\n")
_LAYOUT_TAG = re.compile(r"</?(?:a|b|br|code|em|i|img|ins|kbd|p|span|strong|u)\b", re.I)
_SCRIPT_TAG = re.compile(r"<(sup|sub|del|s|strike)>([^<]*)</\1>", re.IGNORECASE)
# Past its nesting limit the parser drops text, so such a file is read as plain text.
_DEEPEST = 60
_LONGEST_PARENT = 80
# Formulas are parsed only to keep them verbatim. "$5 and $10" is not a formula.
_PARSER = (
    MarkdownIt("commonmark", {"maxNesting": _DEEPEST})
    .enable("table")
    .use(
        dollarmath_plugin,
        allow_space=False,
        allow_digits=False,
        allow_labels=False,
        allow_blank_lines=False,
        double_inline=True,
    )
)


def read(text: str, name: str) -> Document:
    front = _FRONT_MATTER.match(text)
    fields = _fields(front[1]) if front else None
    body = "\n" * front[0].count("\n") + text[front.end() :] if front and fields else text
    tokens = _PARSER.parse(body)
    if any(token.level >= _DEEPEST - 1 for token in tokens):
        return Document(plain_blocks(text), text)
    fields = fields or {}
    dates = {
        key: stated_date(fields.get(key)) for key in ("updated", "lastmod", "modified", "date")
    }
    # The source's label already shows the title and the date, so do not store them as facts.
    head = [
        Block(f"{key}: {value}", "aside" if key == "title" or dates.get(key) else "prose", "\n")
        for key, value in fields.items()
        if value
    ]
    blocks = [block for block in _blocks(iter(tokens)) if block.text.strip()]
    title = fields.get("title") or opening_title(blocks)
    date = next((each for each in dates.values() if each is not None), None)
    return Document([*head, *blocks, *link_blocks([*_links(tokens)])], text, title=title, date=date)


def _fields(front_matter: str) -> dict[str, str] | None:
    """Parse front matter. `None` if it is not a YAML mapping (the `---` lines are then rules)."""
    try:
        found = yaml.load(front_matter, yaml.BaseLoader)  # builds only text, lists and dicts
    except (yaml.YAMLError, RecursionError):
        return None
    if not isinstance(found, dict):
        return None
    return {key: squeeze(normalize(_as_text(value))) for key, value in found.items()}


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    # Dump nested values instead of walking them: expanding YAML aliases could exhaust memory.
    return yaml.safe_dump(value, default_flow_style=True, allow_unicode=True)


def _blocks(tokens: Iterator[Token]) -> Iterator[Block]:
    # The first paragraph of each open list item, and the pending number of an ordered item.
    items: list[str] = []
    number = ""
    for token in tokens:
        line = token.map[0] + 1 if token.map else None
        if token.type == "heading_open":
            title = squeeze(_inline(next(tokens)))
            yield Block(title, "heading", level=int(token.tag[1]), line=line)
        elif token.type == "list_item_open":
            items.append("")
            number = f"{token.info}{token.markup} " if token.info else ""
        elif token.type == "list_item_close":
            items.pop()
        elif token.type == "inline":
            text = number + _inline(token)
            parents = (parent for parent in items[:-1] if len(parent) <= _LONGEST_PARENT)
            section = " > ".join(parent.rstrip(":") for parent in parents) or None
            for lines in _paragraphs(text):
                yield replace(joined(lines, line), section=section)
                line = line and line + len(lines)
            if items and not items[-1]:
                items[-1] = squeeze(text)
            number = ""
        elif token.type == "code_block" and item_starts(token.content.split("\n"))[:1] == [0]:
            for lines in _paragraphs(normalize(token.content).strip()):  # an indented list
                yield joined(lines, line)
                line = line and line + len(lines)
        elif token.type in ("fence", "code_block"):
            first = line and line + (token.type == "fence")
            yield from code_blocks(token.content, "".join(token.info.split()[:1]), first)
        elif token.type == "math_block":
            yield from code_blocks(f"$${token.content}$$", first_line=line)
        elif token.type == "table_open":
            rows = _rows(tokens)
            header_rows = 1 if any(rows[min(rows)]) else None
            yield from table_blocks([*rows.values()], header_rows, lines=[*rows])
        elif token.type == "html_block":
            from semmem.ingest.readers.html import read_fragment

            yield from read_fragment(token.content)


def _paragraphs(text: str) -> Iterator[list[str]]:
    """The lines between hard breaks, and of each lettered item, which Markdown has no form for."""
    for part in text.split("\r"):
        lines = [each.strip() for each in part.split("\n")]
        starts = sorted({0, *item_starts(lines), len(lines)})
        yield from (lines[start:end] for start, end in pairwise(starts))


def _rows(tokens: Iterator[Token]) -> dict[int, list[str]]:
    """Each row's cells, by its line."""
    rows: dict[int, list[str]] = {}
    for token in tokens:
        if token.type == "table_close":
            break
        if token.type == "tr_open" and token.map:
            row = rows[token.map[0] + 1] = []
        elif token.type == "inline":
            row.append(_inline(token))
    return rows


def _inline(token: Token) -> str:
    """The text, with \\n where a line is wrapped and \\r where it is broken on purpose."""
    pieces: list[str] = []
    stars: list[str] = []
    for child in token.children or []:
        if child.type in ("softbreak", "hardbreak"):
            pieces.append("\r" if child.type == "hardbreak" else "\n")
        elif child.type in ("em_open", "strong_open"):
            # `__init__` and `2*3*4` parse as emphasis, so keep their `_` and `*` characters.
            inside_word = bool(pieces) and pieces[-1][-1:].isascii() and pieces[-1][-1:].isalnum()
            stars.append(child.markup if inside_word or child.markup == "__" else "")
            pieces.append(stars[-1])
        elif child.type in ("em_close", "strong_close"):
            pieces.append(stars.pop())
        elif child.type.startswith("math_inline"):
            pieces.append(child.markup + child.content + child.markup)
        elif child.type == "html_inline" and _LAYOUT_TAG.match(child.content):
            pieces.append(" " if child.content.lower().startswith("<br") else "")
        elif child.content:
            pieces.append(normalize(child.content))
    styles = {"sup": raised, "sub": lowered}
    return _SCRIPT_TAG.sub(lambda tag: styles.get(tag[1].lower(), struck)(tag[2]), "".join(pieces))


def _links(tokens: list[Token]) -> Iterator[tuple[str, str]]:
    for children in (token.children or [] for token in tokens):
        target, words = "", ""
        for child in children:
            if child.type == "link_open":
                target, words = str(child.attrs["href"]), ""
            elif child.type == "link_close" and not target.startswith("#"):
                yield words, target
            elif target:
                words += child.content
