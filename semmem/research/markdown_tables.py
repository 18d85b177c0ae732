"""The tables in a model's Markdown. A parser drops whatever stands after a row's last column."""

import re

_LINE = re.compile(r"^.+$", re.MULTILINE)
_BORDER = re.compile(r"(?<!\\)\|")
_UNDER_A_HEADER = re.compile(r"\n[ \t>]*(?=.*\|)(\|? *:?-+:? *(?:\| *:?-+:? *)*\|?)[ \t\r]*$", re.M)


def widths(markdown: str) -> dict[int, int]:
    """For each row of a table, by its offset, the number of that table's columns."""
    found, width, end = {}, 0, 0
    for line in _LINE.finditer(markdown):
        if line.start() != end + 1 or not _BORDER.search(line[0]):
            width = 0
        if not width and (rule := _UNDER_A_HEADER.match(markdown, line.end())):
            width = len(re.findall("-+", rule[1]))
        if width:
            found[line.start()] = width
        end = line.end()
    return found


def within_columns(markdown: str) -> str:
    """With what follows a row's last cell, such as a citation or a flag, moved into that cell."""
    rows = widths(markdown)

    def folded(line: re.Match[str]) -> str:
        if line.start() not in rows:
            return line[0]
        cells, width = _BORDER.split(line[0]), rows[line.start()]
        if not cells[0].strip(" \t>"):  # it opens with a border
            width += 1
        beyond = " ".join(filter(None, map(str.strip, cells[width:])))
        return f"{'|'.join(cells[:width]).rstrip()} {beyond} |" if beyond else line[0]

    return _LINE.sub(folded, markdown)
