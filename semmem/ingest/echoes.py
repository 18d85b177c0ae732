"""Detects echoes (semmem's own output passed back as input), so they are not stored again.

Text is an echo only if all of it is stored under the label it cites, or its checksum was recorded
by a digest or an erasure. So dropping an echo loses nothing, and a page that merely imitates the
format is stored like any other.
"""

import json
import re
from collections.abc import Iterator
from functools import cache, partial

from semmem.retrieve.labels import label_lines, place_parts, squashed
from semmem.retrieve.read import captures_named, texts_under
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace, fingerprint
from semmem.store.tables import checksums, occurrences
from semmem.text import markup
from semmem.text.sentences import sentence_spans
from semmem.upkeep import overview

_PREFIX = re.compile("|".join(re.escape(prefix.strip()) for prefix in markup.PREFIXES.values()))
_REMARK = re.compile(r" \((?:outdated as of \d{4}-\d\d-\d\d|disagrees with S\d+(?:, S\d+)*)\)")
_SPEAKER = re.compile(r"\s*([^:]{1,100}:) (.*)")
_PAGE_LINE_OR_DAY = re.compile(
    r"p\. \d{1,5}|(?:lines? )?\d{1,7}(?:-\d{1,7})?|(?:outdated as of )?\d{4}-\d\d-\d\d|elsewhere"
)
_ONLY_MARKUP = re.compile(r"…(?: \d+ more like this)?|\| - \||`{3,}")
# Matches the notices that contain only semmem's fixed wording.
_NOTICE = re.compile(
    r"""\[semmem:\ (?:
    \d+\ more\ left\ out | nothing\ relevant\ is\ stored | continues\ at\ offset\ \d+
    | \d+\ row\(s\)\ match (?:;\ continues\ at\ offset\ \d+)?
    | \d+\ of\ \d+\ matches (?:;\ search\ with\ offset=\d+\ for\ more)?
    | \d+\ of\ \d+\ with\ "[^\s"]{1,80}"\ shown;
      \ search\ for\ that\ with\ exact=true(?:\ and\ source=S\d+)?\ for\ all
    | all\ \d+\ facts\ are\ stored\ as\ R\d+;\ search\ or\ read\ for\ more
    | stored\ as\ R\d+;\ search\ or\ read\ it | remembered\ under\ S\d+
    | stored\ \d+\ new\ facts\ from\ \d+\ source\(s\)
    | recalled\ evidence\ removed;\ search\ again\ if\ you\ need\ it
    | none\ of\ these\ facts\ holds\ any\ longer
    | partial\ search,\ by\ keyword\ alone:
      \ (?:the\ vector\ index\ is\ away | \d+\ source\(s\)\ await\ embedding)
    )\]""",
    re.VERBOSE,
)
_OUR_OPENING = re.compile(r"\[(?:[SR]\d+\]|semmem: )")
_WRAPPER_KEY = re.compile(r"[a-z_]{1,20}")


def drop_echoes(scope: Scope, text: str) -> str:
    """`text` without the parts that are semmem's own output."""
    if not _may_be_ours(text):
        return text
    if text.startswith(overview.OPENING):
        with scope.read() as sql:
            if set(text.splitlines()) <= set(overview.lines(sql, scope.namespace, scope.now())):
                return ""
    kept: list[str] = []
    echoed = False
    with scope.read() as sql:
        held_under = cache(partial(_Held, sql, scope.namespace))
        for label, lines in _sections(text.split("\n")):
            is_ours = lines[0].lstrip().startswith("[") and checksums.holds(
                sql, scope.namespace.id, squashed("".join(lines))
            )
            if is_ours or (label and held_under(label).explains(lines)):
                echoed = True
            else:
                kept += lines
    others = [line for line in kept if not _is_our_notice(scope, line.strip())]
    return "\n".join(others if echoed or not "".join(others).strip() else kept)


def note_as_shown(sql: Sql, namespace: Namespace, digest: str) -> bool:
    """Save a digest's checksums, to detect its echoes later. Returns whether any was new."""
    sections = (squashed("".join(lines)) for _, lines in _sections(digest.split("\n")))
    return checksums.add(sql, namespace.id, sections) > 0


def is_only_echoes(scope: Scope, text: str) -> bool:
    """Whether `text` is semmem's own output, at most wrapped as in {"result": ...}."""
    return _foreign_lines(scope, text) == []


def is_only_notices(scope: Scope, text: str) -> bool:
    """Whether all but its echoes reads as notices, such as another process's."""
    lines = _foreign_lines(scope, text)
    return lines is not None and all(map(markup.NOTICE_LINE.fullmatch, lines))


def unmistakable(scope: Scope, text: str) -> str:
    """`text` for a prompt, where only semmem's own output may look like a citation or a notice."""
    if not markup.imitates_us(text):
        return text
    foreign = set(drop_echoes(scope, text).split("\n"))
    lines = text.split("\n")
    return "\n".join(markup.without_imitations(line) if line in foreign else line for line in lines)


def _foreign_lines(scope: Scope, text: str) -> list[str] | None:
    """The lines that are no echoes, or `None` if `text` cannot be semmem's output."""
    if not _may_be_ours(text):
        return None
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = text
    while isinstance(value, dict | list) and len(value) == 1:
        if isinstance(value, dict) and not _WRAPPER_KEY.fullmatch(next(iter(value))):
            return None
        (value,) = value.values() if isinstance(value, dict) else value
    if not isinstance(value, str):
        return None
    return [line.strip() for line in drop_echoes(scope, value).split("\n") if line.strip()]


def _may_be_ours(text: str) -> bool:
    return bool(_OUR_OPENING.search(text)) or overview.OPENING in text[:1000]


def _is_our_notice(scope: Scope, line: str) -> bool:
    if not line.startswith("[semmem: "):
        return False
    return bool(_NOTICE.fullmatch(line)) or fingerprint(line) in scope.store.notices


def _sections(lines: list[str]) -> Iterator[tuple[str | None, list[str]]]:
    """Each label line with the evidence under it, and every other line alone."""
    position = 0
    while position < len(lines):
        label = markup.LABEL_LINE.fullmatch(lines[position].strip())
        end = _end_of_evidence(lines, position + 1) if label else position + 1
        yield (label[1] if label and end > position + 1 else None), lines[position:end]
        position = end


def _end_of_evidence(lines: list[str], start: int) -> int:
    end, fence = start, None
    for position in range(start, len(lines)):
        line = lines[position].rstrip("\r")
        if fence:
            if markup.LABEL_LINE.fullmatch(line):  # semmem would have escaped it
                break
            fence = None if line == fence else fence
        elif markup.FENCE.fullmatch(line):
            fence = line
        elif not (line.startswith(markup.EVIDENCE_OPENINGS) or _PREFIX.match(line)):
            break
        end = end if fence else position + 1
    return end


class _Held:
    """The stored text under one label (S1) or handle (R1), for checking suspected echoes."""

    def __init__(self, sql: Sql, namespace: Namespace, label: str) -> None:
        found = captures_named(sql, namespace, label)
        titles = (markup.shorten(capture.title or "", 120) for capture in found)
        headings = occurrences.headings(sql, [capture.id for capture in found])
        held = (*texts_under(sql, namespace, label), *titles, *headings)
        self._text = "\0".join(map(squashed, held))
        self._label_lines = set(map(squashed, label_lines(label, found)))
        self._was_shown = partial(checksums.holds, sql, namespace.id)

    def explains(self, section: list[str]) -> bool:
        label_line = squashed(section[0])
        is_ours = label_line in self._label_lines or self._was_shown(label_line)
        return is_ours and all(map(self._explains_line, section[1:]))

    def _explains_line(self, line: str) -> bool:
        if _ONLY_MARKUP.fullmatch(line.strip()) or self._has(line.strip().strip(markup.GAP_LINE)):
            return True
        if line.startswith("| ") and line.rstrip().endswith("|"):
            return all(map(self._has, markup.table_cells(line)))
        if line.startswith(markup.PLACE):
            parts = place_parts(line.removeprefix(markup.PLACE).strip())
            return all(_PAGE_LINE_OR_DAY.fullmatch(part) or self._has(part) for part in parts)
        passages = _REMARK.sub("", _PREFIX.sub("", line, count=1)).split(markup.GAP_LINE)
        return all(map(self._explains_passage, passages))

    def _explains_passage(self, passage: str) -> bool:
        if self._has(passage) or self._has_each_sentence(passage):
            return True
        spoken = _SPEAKER.fullmatch(passage)
        return bool(spoken and self._has(spoken[1]) and self._has_each_sentence(spoken[2]))

    def _has_each_sentence(self, passage: str) -> bool:
        return all(self._has(passage[start:end]) for start, end in sentence_spans(passage))

    def _has(self, text: str) -> bool:
        return squashed(text) in self._text or self._was_shown(squashed(text))
