"""Logs of failed builds, and the measure of how much of their cause a text shows."""

import json
import lzma
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TypedDict

from semmem.ingest.readers.decode import plain_lines
from semmem.text.templates import stamp_length

_COMPARED_CHARACTERS = 160


class Build(TypedDict):
    name: str
    log: str
    # For each marked line, the spellings that count.
    cause: list[list[str]]


def builds(data: Path, name: str, most: int | None = None) -> list[Build]:
    with lzma.open(data / f"builds/{name}.jsonl.xz", "rt", encoding="utf-8") as lines:
        return [*map(json.loads, islice(lines, most))]


def words(line: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", line.casefold()))


def marked_words(spellings: Sequence[str]) -> list[frozenset[str]]:
    return [found for each in spellings if (found := words(each[:_COMPARED_CHARACTERS]))]


def shows(line: frozenset[str], marked: frozenset[str]) -> bool:
    return 4 * len(line & marked) >= 3 * len(marked)


def cause_shown(build: Build, text: str) -> float:
    """The share of marked lines that have three quarters of their words in one line of `text`."""
    lines = [words(line[stamp_length(line) :]) for line in plain_lines(text).split("\n")]
    found = [
        any(shows(line, marked) for marked in marked_words(spellings) for line in lines)
        for spellings in build["cause"]
    ]
    return sum(found) / len(found)


def signs_shown(signs: Sequence[str], text: str) -> float:
    """The share of what a tool said of planted faults, as patterns, that is in `text`."""
    return sum(bool(re.search(sign, text)) for sign in signs) / len(signs)
