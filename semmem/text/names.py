"""Finding names in text, and the subject of a title."""

from semmem.text.patterns import lazy
from semmem.text.terms import STOP_WORDS, fold

# Maps each phrase to the indexes of its first and last words.
Mentions = dict[str, tuple[int, int]]

_WORD = lazy(r"[^\W_]+")
_LETTERS_IN_LOWER_CASE = bytes(
    ord(c.lower() if c.isalnum() else " ") for c in map(chr, range(128))
).ljust(256)
_QUALIFIER = lazy(r"\s*\([^()]*\)$|\s+[|–—·-]\s+[^|–—·]{1,30}$")
_LONGEST_SUBJECT = 8


def words(text: str) -> list[str]:
    if text.isascii():  # several times quicker
        return text.encode().translate(_LETTERS_IN_LOWER_CASE).decode().split()
    return _WORD.findall(fold(text).casefold())


def subject_of(title: str | None) -> str | None:
    """What a title is about: "Mercury (planet) - Wikipedia" gives "mercury"."""
    bare = _QUALIFIER.sub("", _QUALIFIER.sub("", title or ""))
    found = words(bare)
    if found[:1] == ["the"]:
        del found[0]
    return " ".join(found) if 0 < len(found) <= _LONGEST_SUBJECT else None


def mentions(text: str, *, any_case: bool = False) -> Mentions:
    """The runs of words in `text` that could be a subject."""
    written = _WORD.findall(fold(text))[:200]
    lowered = [word.casefold() for word in written]
    is_name = [any_case or not word.islower() for word in written]
    found: Mentions = {}
    for first, word in enumerate(lowered):
        if not is_name[first]:
            continue
        run, plain_words = word, 0
        if word not in STOP_WORDS:
            found.setdefault(run, (first, first))
        for last in range(first + 1, min(first + _LONGEST_SUBJECT, len(lowered))):
            plain_words = 0 if is_name[last] else plain_words + 1
            if plain_words > 2:
                break
            run += " " + lowered[last]
            if is_name[last] or lowered[last] not in STOP_WORDS:
                found.setdefault(run, (first, last))
    return found
