"""Where to cut code that has no grammar here: by its indentation, and the words that define."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

CLOSING = re.compile(r"[\s})\];,]*|\s*(?:[eE]nd|fi|done|#endif)\b.{0,40}")
LONGEST_WHOLE = 1_100  # characters of a definition that is kept whole
DEEPEST = 40
# The suffixes and fence labels of the languages whose definitions are found.
_LANGUAGES = """cs csharp c# kt kts kotlin swift scala rb ruby php dart groovy gradle lua pl pm perl
ex exs elixir jl julia zig nim cr sol vb fs r sh bash zsh ps1 psm1 proto"""
OUTLINED = frozenset(_LANGUAGES.split())
_MODIFIERS = r"(?:(?:[\w@]+(?:\([^()]*\))?|\[[^\]]*\]) +){0,6}?"
_CONTAINER = re.compile(
    rf"{_MODIFIERS}(?:(?:enum|record) +)?(?:class|struct|interface|enum|record|namespace|module"
    r"|defmodule|object|trait|extension|protocol|actor|mixin|contract|package|service|message)"
    r" +([\w.:\\]*\w)",
    re.IGNORECASE,
)
_FUNCTIONS = [
    re.compile(
        rf"{_MODIFIERS}(?:def|defp|defmacro|fun|func|function|fn|sub|proc) +(?:<[^>]*> *)?"
        r"([\w.:-]*[\w?!])",
        re.IGNORECASE,
    ),
    re.compile(r"([\w.]+) *(?:\(\) *\{?$|(?:<-|=) *function\b)|(init)\b"),
    # As in C: a type or a modifier, a name, and parameters.
    re.compile(
        r"(?!(?:return|new|await|else|throw|yield|case|if|unless|while|for|echo|print)\b)"
        r"(?:[\w<>\[\],.?]+ +){1,8}(\w+)(?:<[^()]*>)?\("
    ),
]
_PREAMBLE = re.compile(r"//|/\*|\*|#|--|'|\[.*\]$|@[\w.:]+(?:\(.*\)?| .*(?<![{}]))?$")
_CONTINUATION = re.compile(r"\{$|[)}\]:]|(?:where|else|elsif|rescue|ensure|catch|finally)\b")
_DIRECTIVE = re.compile(r"\s*#(?:if|el\w+|(?:end)?region|pragma|nullable)\b")
_LOOKED_AT = 200


class Cut(NamedTuple):
    """A line on which a block may start, and the definitions that enclose it."""

    row: int
    names: tuple[str, ...]
    is_required: bool = False


def by_definition(
    lines: Sequence[str],
    ends: Sequence[int],
    rows: range,
    names: tuple[str, ...],
    outside: int = -1,
) -> Iterator[Cut]:
    """Cut around each definition, and inside those that hold others or are too long.

    Args:
        outside: The indentation of the enclosing line. A long string may have less.
    """
    depths = {row: depth for row, depth in _depths(lines, rows).items() if depth > outside}
    depths = {row: depth for row, depth in depths.items() if not _DIRECTIVE.match(lines[row])}
    least = min(depths.values(), default=0)
    heads = {row: lines[row].strip()[:_LOOKED_AT] for row in depths if depths[row] == least}
    outer = [row for row, head in heads.items() if not _CONTINUATION.match(head)]
    start, after_definition = None, False
    for row, following in pairwise([*outer, rows.stop]):
        start = row if start is None else start
        if _PREAMBLE.match(heads[row]) and following < rows.stop and lines[following - 1].strip():
            continue  # a comment or an attribute stays with what is right below it
        body = range(row + 1, following)
        has_body = any(depths.get(inner, 0) > least for inner in body)
        container = _CONTAINER.match(heads[row]) if has_body else None
        name = container[1] if container else _function(heads[row]) if has_body else None
        yield Cut(start, names, bool(name) or after_definition)
        is_long = ends[following] - ends[start] > LONGEST_WHOLE
        if (container or is_long) and least < 8 * DEEPEST:
            cuts = [*by_definition(lines, ends, body, (*names, name) if name else names, least)]
            if name and not container:
                yield from (cut._replace(is_required=False) for cut in cuts)
            elif is_long or any(cut.is_required for cut in cuts):
                yield from cuts
        start, after_definition = None, bool(name)


def _function(head: str) -> str | None:
    found = next(filter(None, (pattern.match(head) for pattern in _FUNCTIONS)), None)
    return found[found.lastindex or 0] if found else None


def by_indentation(
    lines: Sequence[str], ends: Sequence[int], rows: range, names: tuple[str, ...]
) -> Iterator[Cut]:
    """Cut before each least-indented line, then recurse into any range that is too long."""
    depths = _depths(lines, rows)
    least = min(depths.values(), default=0)
    outer = [row for row, depth in depths.items() if depth == least and lines[row].strip() != "{"]
    for row, following in pairwise([*outer, rows.stop]):
        is_after_blank = row > rows.start and not lines[row - 1].strip()
        yield Cut(row, names, is_after_blank and following > row + 2)
        if ends[following] - ends[row] > LONGEST_WHOLE and len(names) < DEEPEST:
            opening = lines[row].strip().rstrip(":{ ")[:60]
            first = row + 1 + (row + 1 < following and lines[row + 1].strip() == "{")
            yield from by_indentation(lines, ends, range(first, following), (*names, opening))


def _depths(lines: Sequence[str], rows: range) -> dict[int, int]:
    opening = (row for row in rows if not CLOSING.fullmatch(lines[row]))
    return {row: len(lines[row]) - len(lines[row].lstrip()) for row in opening}
