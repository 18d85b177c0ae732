"""A text in lower case, in which about a hundred stems are looked for."""

from functools import cache


class Lowered:
    def __init__(self, text: str) -> None:
        self.text = text.replace("İ", "I").lower()  # the one letter that grows when lowercased
        # Output repeats itself, so its distinct words rule out most stems far sooner.
        lines = set(_without_digits(self.text).split(b"\n"))
        self._words = b" ".join(set(b" ".join(lines).split())).decode()

    def places(self, *stems: str) -> list[int]:
        """Where any of `stems` starts."""
        possible = [stem for stem in stems if _longest_word(stem) in self._words]
        return occurrences(self.text, *possible) if possible else []


def occurrences(text: str, *stems: str) -> list[int]:
    """Where any of `stems` starts. Many times faster than a pattern with alternatives."""
    found = []
    for stem in stems:
        at = text.find(stem)
        while at >= 0:
            found.append(at)
            at = text.find(stem, at + len(stem))
    return sorted(found)


def _without_digits(text: str) -> bytes:
    return text.encode(errors="replace").translate(None, b"0123456789")


@cache
def _longest_word(stem: str) -> str:
    return max(_without_digits(stem).split(), key=len, default=b"").decode()
