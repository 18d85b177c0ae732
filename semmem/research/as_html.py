"""A report as a tree of elements, and that tree as one HTML file. The local page shows it too.

A node is text, or a list of a tag, its attributes and its children. Text never becomes markup.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any, TypeAlias

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from semmem.research.citations import Claim
from semmem.research.excerpts import Excerpt
from semmem.research.layout import NOT_FOUND, Layout, Passage, caption, short_citation, with_gaps
from semmem.research.sections import Section
from semmem.text import printing

Node: TypeAlias = str | list[Any]

STYLE = Path(__file__).with_name("report.css")
# A model's links and images stay text: a prompt injection could use them to send data away.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_MARKDOWN.disable(["link", "image", "autolink", "reference"])
# While the Markdown is parsed, a number between two of these stands for an element.
_MARK = "\ufffc"


def document(layout: Layout) -> str:
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    return (
        '<!doctype html>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{_html(_node('title', layout.question))}\n"
        f"<style>\n{STYLE.read_text(encoding='utf-8')}</style>\n"
        f'<body class="exported">\n{_html(article(layout, with_account=True))}\n'
    )


def article(layout: Layout, *, with_account: bool) -> Node:
    parts = [_node("h1", layout.question, dir="auto"), *_body(layout)]
    if with_account:
        tables = (_table(*each) for each in reversed(layout.tables))
        steps = _node("details", _node("summary", "The bill and the steps"), *tables)
        parts += _node("h2", "Account"), _node("p", layout.account), steps
    return _node("article.paper", *parts)


def _body(layout: Layout) -> Iterator[Node]:
    for section in layout.sections:
        if layout.has_headings:
            yield _node("h2", section.heading, dir="auto")
        if section.answer:
            yield _node("div.prose", *_prose(layout, section), dir="auto")
        elif not section.excerpts:
            yield _node("p.absent", NOT_FOUND)
        yield from map(_passage, layout.shown_in(section))
    if layout.disagreements:
        pairs = (_node("li", *_side(a), ", but ", *_side(b)) for a, b in layout.disagreements)
        yield from (_node("h2", "Sources disagree"), _node("ul.caution", *pairs))
    for heading, items in layout.lists.items():
        yield from (_node("h2", heading), _node("ul.caution", *(_node("li", i) for i in items)))
    if layout.appendix:
        yield from (_node("h2", "Evidence"), *map(_passage, layout.appendix))


def _prose(layout: Layout, section: Section) -> list[Node]:
    held: list[Node] = []

    def hold(node: Node) -> str:
        held.append(node)
        return f"{_MARK}{len(held) - 1}{_MARK}"

    def sentence(text: str, claim: Claim) -> str:
        problems = "; ".join(f"{flag.problem} {flag.detail}".strip() for flag in claim.flags)
        return f"{text} {hold(_node('span.flag', problems))}" if problems else text

    def restored(text: str) -> list[Node]:
        pieces = re.split(rf"{_MARK}(\d+){_MARK}", text)
        return [held[int(piece)] if at % 2 else piece for at, piece in enumerate(pieces)]

    def converted(parsed: SyntaxTreeNode) -> list[Node]:
        inner = [node for child in parsed.children for node in converted(child)]
        match parsed.type:
            case "root" | "inline":
                return inner
            case "text" | "text_special":
                return restored(parsed.content)
            case "softbreak" | "hardbreak" | "hr":
                return ["\n"]
            case "table":
                return [_scrolling(*inner)]
            case "ordered_list":
                return [_node("ol", *inner, start=str(parsed.attrs.get("start", 1)))]
            case "code_inline" | "fence" | "code_block":
                return [_node("pre" if parsed.block else "code", *restored(parsed.content))]
        return inner if parsed.hidden else [_node(re.sub(r"h\d", "h3", parsed.tag), *inner)]

    # An entity could spell the mark too.
    plain = re.sub(f"(?i){_MARK}|&(?=#x0*fffc|#0*65532)", "\ufffd", section.answer or "")
    marked = layout.prose(replace(section, answer=plain), lambda *c: hold(_cite(*c)), sentence)
    return converted(SyntaxTreeNode(_MARKDOWN.parse(marked)))


def _cite(label: str, excerpt: Excerpt | None) -> Node:
    if excerpt is None:
        return _node("span.flag", f"{label}?")
    target, about = f"#quote-{excerpt.number}", f"{caption(excerpt)}\n{excerpt.text[:400]}"
    return _node("a.cite", short_citation(excerpt), href=target, title=about)


def _side(excerpt: Excerpt) -> list[Node]:
    return [_node("q", excerpt.text), " ", _cite(excerpt.label, excerpt)]


def _passage(passage: Passage) -> Node:
    first = passage[0]
    quotes = map(_quote, with_gaps(passage))
    name = first.source
    is_web = re.match(r"https?://", first.source)
    source = _node("a", name, href=first.source, rel="noreferrer") if is_web else name
    origin = [" · ", source] if is_web or name != first.name else []
    label = _node("span.cite", first.label)
    return _node("figure", _node("figcaption", label, " ", caption(first), *origin), *quotes)


def _quote(each: Excerpt | str) -> Node:
    if isinstance(each, str):
        return _node("p.gap", each, title="The source has more here")
    tag = {"code": "pre.quote code", "line": "pre.quote"}.get(each.type, "blockquote.quote")
    text = f"{each.voice} {each.spoken}" if each.is_note else each.spoken
    return _node(tag, text, id=f"quote-{each.number}", dir="auto")


def _table(header: list[str], rows: list[list[str]]) -> Node:
    lines = [("th", header), *(("td", row) for row in rows)]
    return _scrolling(*(_node("tr", *(_node(t, cell) for cell in row)) for t, row in lines))


def _scrolling(*rows: Node) -> Node:
    return _node("div.sideways", _node("table", *rows))


def _node(selector: str, *children: Node, **attributes: str) -> Node:
    tag, _, kind = selector.partition(".")
    return [tag, attributes | ({"class": kind} if kind else {}), *children]


def _html(node: Node) -> str:
    if isinstance(node, str):
        return escape(printing.printable(node))
    tag, attributes, *children = node
    named = "".join(f' {name}="{_html(value)}"' for name, value in attributes.items())
    return f"<{tag}{named}>{''.join(map(_html, children))}</{tag}>"
