"""Markdown, through markdown-it."""

import re
from collections.abc import Iterator
from dataclasses import replace

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from semmem.ingest.blocks import Block, Document, line_blocks, squeeze, table_blocks
from semmem.ingest.readers.plain import read_plain
from semmem.text.times import stated_date

_FRONT_MATTER = re.compile(r"---[ \t]*\n((?:.*\n){1,200}?)---[ \t]*\n")
_LAYOUT_TAG = re.compile(r"</?(?:a|b|br|code|em|i|img|kbd|p|span|strong|sub|sup|u)\b", re.I)
# Past its nesting limit the parser drops text, so such a file is read as plain text.
_DEEPEST = 60
_PARSER = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).enable("table")


def read_markdown(text: str) -> Document:
    front = _FRONT_MATTER.match(text)
    fields = _fields(front[1]) if front else None
    if fields is None:
        front, fields = None, {}
    shown = ("title:", *["date:"] * (stated_date(fields.get("date")) is not None))
    blocks = [
        replace(line, kind="aside") if line.text.startswith(shown) else line  # the label has it
        for line in line_blocks(front[1].splitlines() if front else [])
    ]
    tokens = _PARSER.parse(text[front.end() :] if front else text)
    if any(token.level >= _DEEPEST - 1 for token in tokens):
        return Document(read_plain(text), text)
    body = [block for block in _blocks(iter(tokens)) if block.text.strip()]
    opening = body[0].text if body and body[0].level == 1 else None
    title = fields.get("title") or opening
    dates = (stated_date(fields.get(key)) for key in ("updated", "lastmod", "modified", "date"))
    date = next((each for each in dates if each is not None), None)
    return Document(blocks + body, text, title=title, date=date)


def _fields(front_matter: str) -> dict[str, str] | None:
    """`None` unless it is a YAML mapping; the lines of dashes around it are then just rules."""
    try:
        found = yaml.load(front_matter, yaml.BaseLoader)  # builds only text, lists and dicts
    except (yaml.YAMLError, RecursionError):
        return None
    if not isinstance(found, dict):
        return None
    return {key: squeeze(value) for key, value in found.items() if isinstance(value, str)}


def _blocks(tokens: Iterator[Token]) -> Iterator[Block]:
    for token in tokens:
        if token.type == "heading_open":
            yield Block(_inline(next(tokens)), "heading", level=int(token.tag[1]))
        elif token.type == "inline":
            yield from (Block(line.strip()) for line in _inline(token).split("\n"))
        elif token.type in ("fence", "code_block"):
            yield from line_blocks(token.content.splitlines())
        elif token.type == "table_open":
            header, *rows = _rows(tokens)
            yield from table_blocks(header, rows)
        elif token.type == "html_block":
            from semmem.ingest.readers.html import read_fragment

            yield from read_fragment(token.content)


def _rows(tokens: Iterator[Token]) -> list[list[str]]:
    rows: list[list[str]] = []
    for token in tokens:
        if token.type == "table_close":
            break
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(_inline(token))
    return rows


def _inline(token: Token) -> str:
    pieces: list[str] = []
    stars: list[str] = []
    for child in token.children or []:
        if child.type in ("softbreak", "hardbreak"):
            hyphen = re.search(r"\w-$", pieces[-1][-2:]) if pieces else None
            pieces.append("\n" if child.type == "hardbreak" else "" if hyphen else " ")
        elif child.type in ("em_open", "strong_open"):
            # `__init__` and `2*3*4` parse as emphasis, and would change meaning without marks.
            inside_word = bool(pieces) and pieces[-1][-1:].isascii() and pieces[-1][-1:].isalnum()
            stars.append(child.markup if inside_word or child.markup == "__" else "")
            pieces.append(stars[-1])
        elif child.type in ("em_close", "strong_close"):
            pieces.append(stars.pop())
        elif child.type == "html_inline" and _LAYOUT_TAG.match(child.content):
            pieces.append(" " if child.content.lower().startswith("<br") else "")
        elif child.content:
            pieces.append(child.content)
    return "".join(pieces)
