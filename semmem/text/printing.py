"""Stored text and names, made printable and short."""

import re
from collections.abc import Iterable

# Replaces each erased character, so that offsets stay valid.
ERASED = "█"
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Replace terminal control and bidirectional override characters with U+FFFD."""
    return _CONTROLS.sub("\ufffd", text)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def short_name(source: str, folders: int) -> str:
    is_path = re.match(r"/|[A-Za-z]:\\", source)
    return ("/".join(re.split(r"[/\\]", source)[-1 - folders :]) if is_path else "") or source


def folders_needed(source: str, others: Iterable[str]) -> int:
    """How many parent folders are needed to distinguish `source` from files of the same name."""
    folders, rivals = 0, set(others) - {source}
    while rivals := {r for r in rivals if short_name(r, folders) == short_name(source, folders)}:
        if folders > len(source):
            break
        folders += 1
    return folders
