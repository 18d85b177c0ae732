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
from semmem.store.settings import counter
from semmem.upkeep import overview

_PREFIX = re.compile("|".join(re.escape(prefix.strip()) for prefix in markup.PREFIXES.values()))
_REMARK = re.compile(r" \((?:outdated as of [\d-]+|disagrees with [S\d, ]+)\)")
_SPEAKER = re.compile(r"[^:]{1,100}: ")
_MOST_NOTICES = 3
_COUNTERS = {"S": "labels", "R": "results"}


def drop_echoes(scope: Scope, text: str) -> str:
    if text.startswith(overview.OPENING):
        with scope.read() as sql:
            if set(text.splitlines()) <= set(overview.lines(sql, scope.namespace)):
                return ""
    if "[S" not in text and "[R" not in text and "[semmem: " not in text:
        return text

    @cache
    def stored(label: str) -> str:
        with scope.read() as sql:
            texts = "\0".join(map(_squash, texts_under(sql, scope.namespace, label)))
            given_out = counter(sql, scope.namespace.id, _COUNTERS[label[0]])
            return texts or markup.ERASED * (0 < int(label[1:]) <= given_out)

    def is_echo(label: str, lines: list[str]) -> bool:
        # What was shown before an erasure can no longer be compared, and must not come back.
        held = stored(label)
        return markup.ERASED in held or (bool(held) and all(_is_held(each, held) for each in lines))

    kept: list[str] = []
    echoed = False
    for label, lines in _sections(text.split("\n")):
        if label and is_echo(label, lines[1:]):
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
    passages = _REMARK.sub("", _PREFIX.sub("", line, count=1)).split(markup.GAP.strip())
    return all(
        _squash(passage) in stored or _squash(_SPEAKER.sub("", passage, count=1)) in stored
        for passage in passages
    )


def _squash(text: str) -> str:
    return "".join(markup.printable(text).replace("⟦", "[").split())
