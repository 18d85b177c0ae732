"""A text in lower case, in which about a hundred stems are looked for."""

from collections.abc import Iterable
from functools import cache

# In characters. A shorter text is scanned sooner than its words are listed.
LONG_TEXT = 10_000


class Lowered:
    def __init__(self, text: str) -> None:
        self.text = text.replace("İ", "I").lower()  # the one letter that grows when lowercased
        # Output repeats itself, so its distinct words rule out most stems far sooner.
        self._words = _distinct_words(self.text) if len(text) >= LONG_TEXT else None

    def places(self, *stems: str) -> list[int]:
        """Where any of `stems` starts."""
        if (words := self._words) is None:
            return occurrences(self.text, stems)
        return occurrences(self.text, (stem for stem in stems if _longest_word(stem) in words))


def occurrences(text: str, stems: Iterable[str]) -> list[int]:
    """Where any of `stems` starts. Many times faster than a pattern with alternatives."""
    found = []
    for stem in stems:
        at = text.find(stem)
        while at >= 0:
            found.append(at)
            at = text.find(stem, at + len(stem))
    found.sort()
    return found


def _distinct_words(text: str) -> str:
    lines = set(_without_digits(text).split(b"\n"))
    return b" ".join(set(b" ".join(lines).split())).decode()


@cache
def _longest_word(stem: str) -> str:
    return max(_without_digits(stem).split(), key=len, default=b"").decode()


def _without_digits(text: str) -> bytes:
    return text.encode(errors="replace").translate(None, b"0123456789")
