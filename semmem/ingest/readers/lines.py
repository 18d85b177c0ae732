"""Logs, stack traces, diffs and listings: each line as it was written."""

import re
from collections.abc import Iterator
from dataclasses import replace

from semmem import limits
from semmem.ingest.blocks import Block, Document

# A diff header, which names the file that the following lines belong to.
_DIFF_FILE = re.compile(r"diff --git a/.* b/(.+)|\+\+\+ (?:b/)?(?!/dev/null)([^\t]+).*")
_OPENS_ENTRY = re.compile(
    r"\W{0,2}(?:\d{4}[-/]\d\d|\d\d:\d\d|\w{3} [\w ]{2,6} \d\d:)|@@ |diff |commit "
)
_CONTINUES = re.compile(r"\s|Caused by|[\w.]+(?:Error|Exception)\b|Traceback |E  ")


def read(text: str, name: str) -> Document:
    size = 1 + 2 * text.count("\n") // limits.FACTS_PER_SOURCE
    blocks = line_blocks(text) if size == 1 else [*_runs_of_lines(text, size)]
    return Document(with_margins(blocks, text), text)


def line_blocks(text: str, first_line: int = 1) -> list[Block]:
    blocks: list[Block] = []
    file, in_hunk, previous = None, False, first_line - 2
    for number, line in enumerate(text.split("\n"), first_line):
        if not line:
            continue
        if line[0] in "d+" and (named := _DIFF_FILE.fullmatch(line)):
            file = named[1] or named[2]
        elif line.startswith("commit "):
            file = None
        in_hunk = line.startswith("@@ ") or (in_hunk and line[0] in " +-\\")
        continues = (
            number == previous + 1
            and bool(in_hunk or line[0] in "+-" or _CONTINUES.match(line))
            and not _OPENS_ENTRY.match(line)
        )
        gap = "\n" * (number - previous)
        blocks.append(Block(line, "line", gap, section=file, line=number, continues=continues))
        previous = number
    return blocks


def _runs_of_lines(text: str, size: int) -> Iterator[Block]:
    """Blocks of `size` lines, for a text that has too many for each to be a fact."""
    number, end = 1, 0
    for run in re.finditer(rf".+(?:\n+.+){{0,{size - 1}}}", text):
        gap = text[end : run.start()]
        number += len(gap)
        yield Block(run[0], "line", gap, line=number)
        number, end = number + run[0].count("\n"), run.end()


def with_margins(blocks: list[Block], text: str) -> list[Block]:
    """Add the leading and trailing newlines of `text`, so that the blocks reproduce it exactly."""
    before, after = len(text) - len(text.lstrip("\n")), len(text) - len(text.rstrip("\n"))
    if not blocks:
        return []
    first = replace(blocks[0], gap="\n" * before)
    return [Block("", "aside"), first, *blocks[1:], Block("", "aside", "\n" * after)]
