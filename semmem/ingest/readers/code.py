"""Source code, cut at definitions by tree-sitter. Other languages are cut by their indentation."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from itertools import accumulate, groupby, pairwise
from pathlib import PurePath

from tree_sitter import Language, Node, Parser

from semmem.ingest.blocks import Block, Document
from semmem.ingest.readers.indentation import (
    CLOSING,
    DEEPEST,
    LONGEST_WHOLE,
    OUTLINED,
    Cut,
    by_definition,
    by_indentation,
)
from semmem.ingest.readers.lines import with_margins

# Each grammar's package and function, with the suffixes and fence labels that name it.
_GRAMMARS = {
    "python.language": "py pyi python python3",
    "javascript.language": "js mjs cjs jsx javascript",
    "typescript.language_typescript": "ts mts cts typescript",
    "typescript.language_tsx": "tsx",
    "go.language": "go golang",
    "rust.language": "rs rust",
    "java.language": "java",
    "c.language": "c",
    "cpp.language": "cc cpp cxx c++ h hh hpp hxx",
}
_CONTAINER = re.compile(
    r"class_(?!body)|class$|interface_d|impl_item|trait_item|mod_item|namespace_d|internal_module|linkage_spec|enum_declaration|record_declaration"
)
_FUNCTION = re.compile(
    r"(?:function|method|constructor)_(?:def|decla(?!rator)|item)|arrow_function|function_expression"
)
_WRAPPER = re.compile(
    r"decorated_|export_statement|template_declaration|lexical_declaration|variable_decla|expression_statement|assignment_expression"
)
_PREAMBLE = ("comment", "attribute_item", "decorator")
_LONGEST_PART = 600  # characters in each part of a definition that is too long to keep whole
_LONGEST_COMMENT = 1_000  # in lines: Python's grammar takes quadratic time over a run of them


def read(text: str, name: str) -> Document:
    return Document(with_margins(code_blocks(text, PurePath(name).suffix[1:]), text), text)


def code_blocks(text: str, language: str = "", first_line: int | None = 1) -> list[Block]:
    lines = text.split("\n")
    ends = [0, *accumulate(len(line) + 1 for line in lines)]
    grammar = next((g for g, names in _GRAMMARS.items() if language.lower() in names.split()), None)
    if grammar and _longest_comment(lines) <= _LONGEST_COMMENT:
        tree = Parser(_language(grammar)).parse(text.encode())
        cuts = [*_between(tree.root_node.named_children, (), ends, 0)]
    elif language.lower() in OUTLINED:
        cuts = [*by_definition(lines, ends, range(len(lines)), ())]
    else:
        cuts = [*by_indentation(lines, ends, range(len(lines)), ())]
    blocks, previous = [], -2
    for start, end, names in _ranges(cuts, lines, ends):
        filled = [row for row in range(start, end) if lines[row]]
        if filled:
            code, gap = "\n".join(lines[filled[0] : filled[-1] + 1]), "\n" * (filled[0] - previous)
            line = None if first_line is None else first_line + filled[0]
            blocks.append(Block(code, "code", gap, section=".".join(names) or None, line=line))
            previous = filled[-1]
    return blocks


def _longest_comment(lines: Sequence[str]) -> int:
    runs = groupby(filter(None, map(str.strip, lines)), lambda line: line.startswith("#"))
    return max((len([*run]) for is_comment, run in runs if is_comment), default=0)


@cache
def _language(grammar: str) -> Language:
    package, _, function = grammar.partition(".")
    return Language(getattr(import_module(f"tree_sitter_{package}"), function)())


def _ranges(
    cuts: Sequence[Cut], lines: Sequence[str], ends: Sequence[int]
) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """Merge the line ranges between cuts into blocks. Never cut before a closing bracket."""
    by_row: dict[int, Cut] = {}
    for cut in sorted(cuts, key=lambda cut: (cut.row, not cut.is_required)):
        if cut.row < len(lines) and not CLOSING.fullmatch(lines[cut.row]):
            by_row.setdefault(cut.row, cut)
    start = by_row.get(0, Cut(0, ()))
    for cut, following in pairwise([*by_row.values(), Cut(len(lines), ())]):
        is_full = ends[following.row] - ends[start.row] > _LONGEST_PART
        if cut.row > start.row and (cut.is_required or is_full):
            yield start.row, cut.row, start.names
            start = cut
    yield start.row, len(lines), start.names


def _between(
    nodes: Sequence[Node], names: tuple[str, ...], ends: Sequence[int], depth: int
) -> Iterator[Cut]:
    """Cuts between sibling nodes, and inside those that are classes or are too long."""
    preamble: int | None = None
    last_row, after_definition = -2, False
    for node in nodes:
        first, last = node.start_point[0], node.end_point[0] - (node.end_point[1] == 0)
        # Keep a comment or an attribute with the definition right below it.
        start = preamble if preamble is not None and first <= last_row + 1 else first
        is_preamble = node.type.endswith(_PREAMBLE) and first > last_row
        inner = _unwrapped(node)
        is_container = _CONTAINER.match(inner.type) and inner.child_by_field_name("body")
        is_definition = bool(is_container or _FUNCTION.match(inner.type))
        if first > last_row or start < first:
            yield Cut(start, names, is_definition or after_definition)
            after_definition = False
        is_long = ends[last + 1] - ends[start] > LONGEST_WHOLE
        if depth < DEEPEST and (is_long or (is_container and _has_methods(inner))):
            name = _name(inner) if is_definition else ""
            body = inner.child_by_field_name("body") if is_definition else None
            inside = (*names, name) if name else names
            parts = _between((body or inner).named_children, inside, ends, depth + 1)
            # Inside a long function, a nested function does not force a cut.
            whole = is_container or not is_definition
            yield from (
                c if whole else c._replace(is_required=False) for c in parts if c.row > first
            )
        preamble = start if is_preamble else None
        last_row, after_definition = last, after_definition or is_definition


def _unwrapped(node: Node) -> Node:
    """The definition inside a decorator, an export, a template or `const f = () => …`."""
    inner = node
    while _WRAPPER.match(inner.type) and inner.named_children:
        inner = inner.named_children[-1]
    return inner if _FUNCTION.match(inner.type) or _CONTAINER.match(inner.type) else node


def _has_methods(container: Node) -> bool:
    body = container.child_by_field_name("body")
    members = map(_unwrapped, body.named_children if body else [])
    return any(_FUNCTION.match(each.type) or _CONTAINER.match(each.type) for each in members)


def _name(node: Node) -> str:
    named = node.child_by_field_name("name")
    if named is None and (declarator := node.child_by_field_name("declarator")):
        while inner := declarator.child_by_field_name("declarator"):
            declarator = inner
        named = declarator
    named = (
        named
        or node.child_by_field_name("type")
        or (node.parent and node.parent.child_by_field_name("name"))
    )
    return " ".join(((named and named.text) or b"").decode().split())[:80]
