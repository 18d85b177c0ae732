"""Finding erased words where they were repeated, whatever their case, spacing or markup."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from semmem import markup
from semmem.language.terms import fold

Span = tuple[int, int]

# The letter of a JSON escape such as \n is no part of the word after it.
_WORD = re.compile(r"\\[nrt]|((?:[^\W_]|[\u0300-\u036f])+)")
# Anything shorter, such as "Yes.", is also said by chance.
_FEWEST_LETTERS = 10


class Needles:
    def __init__(self, texts: Iterable[str], *, however_short: bool = False) -> None:
        self._by_opening: dict[tuple[str, ...], set[tuple[str, ...]]] = {}
        for text in texts:
            words = tuple(word for word, _ in _words(text))
            if words and (however_short or sum(map(len, words)) >= _FEWEST_LETTERS):
                self._by_opening.setdefault(words[:2], set()).add(words)

    def spans(self, text: str) -> Iterator[Span]:
        found = [*_words(text)] if self._by_opening else []
        words = tuple(word for word, _ in found)
        for at in range(len(words)):
            for opening in (words[at : at + 1], words[at : at + 2]):
                for needle in self._by_opening.get(opening, ()):
                    if words[at : at + len(needle)] == needle:
                        yield found[at][1][0], found[at + len(needle) - 1][1][1]

    def are_in(self, text: str) -> bool:
        return next(self.spans(text), None) is not None

    def blank(self, text: str) -> str:
        return blank(text, self.spans(text))


def blank(text: str, spans: Iterable[Span]) -> str:
    pieces, position = [], 0
    for start, end in sorted(spans):
        if end > position:
            pieces += [text[position:start], markup.ERASED * (end - max(start, position))]
            position = end
    return "".join([*pieces, text[position:]])


def _words(text: str) -> Iterator[tuple[str, Span]]:
    return ((fold(match[1]).casefold(), match.span()) for match in _WORD.finditer(text) if match[1])
