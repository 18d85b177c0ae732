"""Recognising semmem's own output, so that a memory never feeds on itself.

Text counts as an echo only if the store really holds its words under the label it carries. So
leaving it out loses nothing, and a page that imitates the format is stored like any other.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from semmem import markup
from semmem.retrieval.reading import texts_under
from semmem.scope import Scope

_PREFIX = re.compile("|".join(re.escape(prefix.strip()) for prefix in markup.PREFIXES.values()))
_OUTDATED = re.compile(r" \(outdated as of [\d-]+\)")
_SPEAKER = re.compile(r"[^:]{1,100}: ")
_MOST_NOTICES = 3


def drop_echoes(scope: Scope, text: str) -> str:
    if "[S" not in text and "[R" not in text and "[semmem: " not in text:
        return text

    @cache
    def stored(label: str) -> str:
        with scope.read() as sql:
            return "\0".join(map(_squash, texts_under(sql, scope.namespace, label)))

    kept: list[str] = []
    echoed = False
    for label, lines in _sections(text.split("\n")):
        if label and stored(label) and all(_is_held(line, stored(label)) for line in lines[1:]):
            echoed = True
        else:
            kept += lines
    others = [line for line in kept if not markup.NOTICE_LINE.fullmatch(line.strip())]
    only_notices = not "".join(others).strip()
    if len(kept) - len(others) <= _MOST_NOTICES and (echoed or only_notices):
        kept = others
    return "\n".join(kept)


def _sections(lines: list[str]) -> Iterator[tuple[str | None, list[str]]]:
    """Each label line with the evidence under it, and every other line alone."""
    position = 0
    while position < len(lines):
        label = markup.LABEL_LINE.fullmatch(lines[position].strip())
        end = position + 1
        while label and end < len(lines) and _is_evidence(lines[end]):
            end += 1
        yield (label[1] if label and end > position + 1 else None), lines[position:end]
        position = end


def _is_evidence(line: str) -> bool:
    return line.startswith(markup.PLACE) or _PREFIX.match(line) is not None


def _is_held(line: str, stored: str) -> bool:
    if line.startswith(markup.PLACE):
        return True
    passages = _OUTDATED.sub("", _PREFIX.sub("", line, count=1)).split(markup.GAP.strip())
    return all(
        _squash(passage) in stored or _squash(_SPEAKER.sub("", passage, count=1)) in stored
        for passage in passages
    )


def _squash(text: str) -> str:
    return "".join(markup.printable(text).replace("⟦", "[").split())
