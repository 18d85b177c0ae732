"""Finding given sentences in a text, whatever their case, spacing or punctuation."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from semmem.text.terms import UNSPACED, fold

Span = tuple[int, int]
Words = tuple[str, ...]

# A word, also in JSON-escaped text: the n of \n is not part of a word, and \u00e9 is a letter.
# In scripts without spaces, each character is a word.
_WORD = re.compile(
    rf"\\[nrt]|([{UNSPACED}]|\\u[3-9][0-9a-f]{{3}}"
    rf"|(?:[^\W_{UNSPACED}]|[\u0300-\u036f]|\\u0(?:0[c-f]|[1-9][0-9a-f])[0-9a-f])+)"
    r"|\\u[0-9a-f]{4}"
)

_JSON_CHARACTER = re.compile(
    r'(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\u[0-9a-f]{4}|\\["\\/bfnrt])|.', re.DOTALL
)


class Match(NamedTuple):
    words: Words
    start: int
    end: int


class Finder:
    """Finds many sentences in one pass, by anchoring each on its rarest word."""

    def __init__(self, sentences: Iterable[Words]) -> None:
        self.sentences = set(filter(None, sentences))
        frequency = Counter(word for sentence in self.sentences for word in sentence)
        # For each anchor word: its position in a sentence, and that sentence's length.
        self._anchors: dict[str, set[tuple[int, int]]] = {}
        for sentence in self.sentences:
            at = min(
                range(len(sentence)), key=lambda n: (frequency[sentence[n]], -len(sentence[n]))
            )
            self._anchors.setdefault(sentence[at], set()).add((at, len(sentence)))

    def matches(self, text: str) -> list[Match]:
        """Every match of the sentences in `text`, in order of position."""
        if not self._anchors or self._anchors.keys().isdisjoint(vocabulary(text)):
            return []
        found = [match for match in _WORD.finditer(text) if match[1]]
        words = tuple(_plain(match[1]) for match in found)
        places = {
            (position - offset, position - offset + length)
            for position, word in enumerate(words)
            for offset, length in self._anchors.get(word, ())
            if offset <= position <= len(words) + offset - length
        }
        return [
            Match(words[first:end], found[first].start(), found[end - 1].end())
            for first, end in sorted(places)
            if words[first:end] in self.sentences
        ]

    def spans(self, text: str) -> list[Span]:
        return [(match.start, match.end) for match in self.matches(text)]


def words_of(text: str) -> Words:
    return tuple(map(_plain, filter(None, _WORD.findall(text))))


def vocabulary(text: str) -> set[str]:
    return set(map(_plain, set(_WORD.findall(text)) - {""}))


def unescaped(text: str) -> tuple[str, list[int]]:
    """The strings of JSON text, each on lines of its own, and where each character stood."""
    characters, offsets = [], []
    for match in _JSON_CHARACTER.finditer(text):
        if match[0] == '"':
            characters.append("\n")
        else:
            characters.append(json.loads(f'"{match[0]}"') if match[1] else match[0])
        offsets.append(match.start())
    return "".join(characters), [*offsets, len(text)]


def in_original(original: str, clean: str, spans: Sequence[Span]) -> list[Span] | None:
    """Map spans of a cleaned text to the matching spans of its original.

    Returns:
        `None` if markup in the original prevents finding one of the spans.
    """
    finder = Finder(words_of(clean[start:end]) for start, end in spans)
    erased = {position for start, end in spans for position in range(start, end)}
    in_clean, in_raw = _by_words(finder.matches(clean)), _by_words(finder.matches(original))
    found: list[Span] = []
    for words, ours in in_clean.items():
        theirs = in_raw.get(words, [])
        # Repeated phrases are paired in order, so that only the erased ones are taken.
        if len(theirs) == len(ours):
            theirs = [b for a, b in zip(ours, theirs, strict=True) if a.start in erased]
        elif len(theirs) < len(ours) or any(match.start not in erased for match in ours):
            return None
        found += ((match.start, match.end) for match in theirs)
    return found


def _by_words(matches: Iterable[Match]) -> dict[Words, list[Match]]:
    grouped: dict[Words, list[Match]] = {}
    for match in matches:
        grouped.setdefault(match.words, []).append(match)
    return grouped


@lru_cache(maxsize=100_000)
def _plain(word: str) -> str:
    return fold(json.loads(f'"{word}"') if "\\" in word else word).casefold()
