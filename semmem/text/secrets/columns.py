"""Values under a header that names a secret: delimited or aligned lines, and lists of tuples."""

import re
from collections.abc import Iterator

from semmem.text.patterns import lazy
from semmem.text.secrets.literals import judged, stricter
from semmem.text.secrets.names import Meaning, Mention, meaning_of
from semmem.text.secrets.values import Look, Secret

Span = tuple[int, int]

_WIDEST = 1_000
_AFTER_HEADING = lazy(r"""(?: \([\w ]+\))?["'`*]{0,2}(?:[ ]{0,80}[,;|│\t\r\n\x1f)\]]|  |$)""")
_BEFORE_HEADING = lazy(r"""(?:^|[,;|│\t\n(\[:+-]|  ) ?["'`*]{0,2}(?:\w+ ){0,2}$""")
_HEADING = lazy(r"[\w#][\w ./#%*?-]{0,50}(?:\([\w %]+\))?|\*\*[\w ]+\*\*")
# What grep, a diff or a numbered listing puts before a line, or the start of a string of lines.
_PREFIX = lazy(r"""^(?:\ufeff|[+-]|.*[:"] ?|)""")
_RULE = lazy(r"[\s|:+=─┼├┤╞╪╡═-]*[-─=═]{2}[\s|:+=─┼├┤╞╪╡═-]*")
_CELLS = {
    **{each: lazy(rf'(?:^|{each})( *"(?:[^"]|"")*+"|[^{each}]*)') for each in "\t,;"},
    **{each: lazy(rf"(?:^|[{each}])((?:\\.|[^{each}])*)") for each in "|│"},
    "  ": lazy(r"(\S+(?: \S+)*)"),
}
_STRING = r"""'(?:[^'\\]|\\.|'')*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = rf"""(?:{_STRING}|\([^()]{{0,200}}+\)|[^,()\[\]'"])++"""
_ITEMS = lazy(f"({_ITEM})")
_TUPLE = lazy(rf"[(\[]((?:{_ITEM},?)++)[)\]]")
_BEFORE_ROWS = lazy(r"""(?i:\s*(?P<sql>values)\s*)|,\s*(?:["']\w+["']:\s*\[\s*)?""")
_BETWEEN_ROWS = lazy(r"\s*,\s*")


class Tables:
    """Reads the tables of one text, each once however many of its headings name a secret."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._read_to = 0

    def under(self, name: Mention) -> Iterator[Secret | None]:
        text = self._text
        if name.start < self._read_to or not _AFTER_HEADING.match(text, name.end):
            return
        if _BEFORE_HEADING.search(text[max(name.start - 30, 0) : name.start]):
            yield from self._in_tuples(name)
            yield from self._in_lines(name)

    def _in_tuples(self, name: Mention) -> Iterator[Secret | None]:
        text = self._text
        opening = max(text.rfind(each, max(name.start - _WIDEST, 0), name.start) for each in "([")
        header = _TUPLE.match(text, opening, name.end + _WIDEST) if opening >= 0 else None
        if not header or header.end() < name.end:
            return
        self._read_to = header.end()
        if not (gap := _BEFORE_ROWS.match(text, header.end())):
            return
        names = _cells(text, _ITEMS, *header.span(1))
        if not gap["sql"] and text[opening] != "[":
            return
        columns = _secret_columns(text, names, Look.ANY if gap["sql"] else Look.MIXED)
        while columns and gap and (row := _TUPLE.match(text, gap.end())):
            cells = _cells(text, _ITEMS, *row.span(1))
            if len(cells) != len(names):
                return
            self._read_to = row.end()
            for column, meaning in columns.items():
                start, end = cells[column]
                if text[start - 1] in "'\"":
                    yield judged(text, start, end, meaning)
            gap = _BETWEEN_ROWS.match(text, row.end())

    def _in_lines(self, name: Mention) -> Iterator[Secret | None]:
        text = self._text
        start = text.rfind("\n", max(name.start - _WIDEST, 0), name.start) + 1
        end = text.find("\n", name.end, name.end + _WIDEST)
        if end < 0 or name.start - start > _WIDEST:
            return
        self._read_to = max(self._read_to, end)
        line = text[start:end].strip(" ")
        delimiter = max(_CELLS, key=lambda each: (each != "  " and line.count(each), each in line))
        names = _cells(text, _CELLS[delimiter], start, end)
        look = _look_under(text, delimiter, names, start, end)
        columns = {} if look is None else _secret_columns(text, names, look)
        while columns and end < len(text):
            shift, row_start = end + 1 - start, end + 1
            end = text.find("\n", row_start)
            end = len(text) if end < 0 else end
            if _RULE.fullmatch(text, row_start, min(end, row_start + _WIDEST)):
                continue
            cells = _cells(text, _CELLS[delimiter], row_start, end)
            if len(cells) == len(names):
                yield from (judged(text, *cells[at], meaning) for at, meaning in columns.items())
            elif delimiter == "  " and len(cells) > 1:
                starts = {names[at][0] + shift: meaning for at, meaning in columns.items()}
                yield from (
                    judged(text, *each, starts[each[0]]) for each in cells if each[0] in starts
                )
            else:
                return
            self._read_to = end


def _look_under(text: str, delimiter: str, names: list[Span], start: int, end: int) -> Look | None:
    """What is asked of the values under this line, or `None` if it is not a header."""
    headings = [text[first:last] for first, last in names] or [""]
    headings[0] = _PREFIX.sub("", headings[0])
    if sum(map(bool, headings)) < 2 or not all(map(_HEADING.fullmatch, filter(None, headings))):
        return None
    if _RULE.fullmatch(text[end + 1 : end + _WIDEST].partition("\n")[0]):
        return Look.ANY
    above = text[max(start - _WIDEST, 0) : max(start - 1, 0)].rpartition("\n")[2]
    is_row = len(_CELLS[delimiter].findall(above)) == len(names) and not _RULE.fullmatch(above)
    # A list of names in code ends in a comma, and a row of a drawn table starts with a bar.
    if is_row or not headings[-1] or not headings[0]:
        return None
    is_loose = f"{delimiter} " in text[start:end] and delimiter in ",;"
    is_pair = delimiter == "  " and meaning_of(headings[0])
    return None if is_pair and not headings[1].isupper() else Look.MIXED if is_loose else Look.ANY


def _secret_columns(text: str, names: list[Span], look: Look) -> dict[int, Meaning]:
    meanings = (meaning_of(text[start:end].partition(" (")[0]) for start, end in names)
    return {at: stricter(meaning, look) for at, meaning in enumerate(meanings) if meaning}


def _cells(text: str, pattern: re.Pattern[str], start: int, end: int) -> list[Span]:
    """The span of each cell between `start` and `end`, without its padding and its quotes."""
    spans = []
    for match in pattern.finditer(text[start:end]):
        first = start + match.end(1) - len(match[1].lstrip())
        value = match[1].strip()
        is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'`"
        spans.append(
            (first + 1, first + len(value) - 1) if is_quoted else (first, first + len(value))
        )
    return spans
