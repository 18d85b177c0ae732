"""Recognizing semmem's own output when it is passed back in, so that it is not stored again.

Text is our own only if all of it is stored under the label it cites, or its checksum was recorded
by a digest or an erasure. So dropping it loses nothing, and a page that merely imitates the format
is stored like any other.
"""

import json
import re
from functools import cache, partial

from semmem import present
from semmem.present import Evidence, Notice, Section, squashed
from semmem.retrieve.named import captures_named, texts_under
from semmem.retrieve.runs import label_lines
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace, fingerprint
from semmem.store.tables import checksums, positions
from semmem.text.sentences import sentence_spans
from semmem.upkeep import overview

_SPEAKER = re.compile(r"\s*([^:]{1,100}:) (.*)")
_WRAPPER_KEY = re.compile(r"[a-z_]{1,20}")


def without_own_output(scope: Scope, text: str) -> str:
    if not _may_be_ours(text):
        return text
    with scope.read() as sql:
        if text.startswith(overview.OPENING) and set(text.splitlines()) <= set(
            overview.lines(sql, scope.namespace, scope.now())
        ):
            return ""
        held_under = cache(partial(_Held, sql, scope.namespace))

        def is_ours(section: Section) -> bool:
            if not present.may_be_ours(section.text):
                return False
            shown = squashed(section.text)
            is_recent = fingerprint(shown) in scope.store.replies
            if is_recent or checksums.holds(sql, scope.namespace.id, shown):
                return True
            evidence = [each for each in section.parts if isinstance(each, Evidence)]
            return bool(evidence) and all(held_under(e.source.label).explains(e) for e in evidence)

        found = [*present.sections(text)]
        kept = [section for section in found if not is_ours(section)]
    others = [section for section in kept if not _is_harmless(section)]
    # In a page that quotes nothing of ours, a line that reads like a notice is the page's own.
    is_foreign = len(kept) == len(found) and any(section.text.strip() for section in others)
    return "\n".join(section.text for section in (kept if is_foreign else others))


def note_as_shown(sql: Sql, namespace: Namespace, digest: str) -> None:
    """Save a digest's checksums, since it may say what no stored text does, such as a count."""
    checksums.add(sql, namespace.id, (squashed(each.text) for each in present.sections(digest)))


def is_own_output(scope: Scope, text: str) -> bool:
    """Whether all of `text` is semmem's own output, at most wrapped as in {"result": ...}."""
    return _foreign_sections(scope, text) == []


def is_only_notices(scope: Scope, text: str) -> bool:
    """Whether all that is not known as ours reads as notices, such as another process's."""
    found = _foreign_sections(scope, text)
    return found is not None and all(section.looks_like_a_notice for section in found)


def unmistakable(scope: Scope, text: str) -> str:
    """`text` for a prompt, where only semmem's own output may look like a citation or a notice."""
    if not present.imitates_us(text):
        return text
    foreign = set(without_own_output(scope, text).split("\n"))
    lines = text.split("\n")
    return "\n".join(present.unforged(line) if line in foreign else line for line in lines)


def _foreign_sections(scope: Scope, text: str) -> list[Section] | None:
    """What is not our own in `text`, or `None` if none of it can be."""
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
    return [s for s in present.sections(without_own_output(scope, value)) if s.text.strip()]


def _may_be_ours(text: str) -> bool:
    return present.may_be_ours(text) or overview.OPENING in text[:1000]


def _is_harmless(section: Section) -> bool:
    return any(isinstance(part, Notice) and part.has_only_our_words for part in section.parts)


class _Held:
    """The stored text under one label (S1) or handle (R1)."""

    def __init__(self, sql: Sql, namespace: Namespace, label: str) -> None:
        found = captures_named(sql, namespace, label)
        titles = (present.short_title(capture.title or "") for capture in found)
        headings = positions.headings(sql, [capture.id for capture in found])
        held = (*texts_under(sql, namespace, label), *titles, *headings)
        self._text = "\0".join(map(squashed, held))
        self._sources = label_lines(sql, label, found)
        self._was_shown = partial(checksums.holds, sql, namespace.id)

    def explains(self, part: Evidence) -> bool:
        is_ours = part.source in self._sources or self._was_shown(squashed(str(part.source)))
        return is_ours and all(map(self._explains_words, part.stored_words()))

    def _explains_words(self, words: str) -> bool:
        if self._has(words) or self._has_each_sentence(words):
            return True
        spoken = _SPEAKER.fullmatch(words)
        return bool(spoken and self._has(spoken[1]) and self._has_each_sentence(spoken[2]))

    def _has_each_sentence(self, words: str) -> bool:
        return all(self._has(words[start:end]) for start, end in sentence_spans(words))

    def _has(self, text: str) -> bool:
        return squashed(text) in self._text or self._was_shown(squashed(text))
