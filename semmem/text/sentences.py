"""Where sentences start and end."""

from collections.abc import Iterator

import sentencex

from semmem.text.languages import ENGLISH, Language, language_of
from semmem.text.patterns import lazy

# About 200 tokens in any script. Anything longer is split, so that it can fit a small budget.
_LONGEST_BYTES = 900
_WINDOW = 20_000  # characters per call: sentencex is superlinear on some texts
_INITIAL_OR_NUMBER = lazy(r"(?:(?:^|[\s.])[A-Z]\.[A-Z]|^\W*(?:\d{1,3}|[ivx]{2,4}))\.\s*$")
_ABBREVIATION = lazy(
    r"\b(?:approx|ca|cf|vs|viz|resp|incl|excl|e\.g|i\.e|w\.r\.t|pp|"
    r"(?i:sect?|suppl|figs?|eqs?|eqn|refs?|tab|chap|vol|thm))\.\s*$"
)
_LAST_WORD = lazy(r"(?:^|[\s(\[„«'’])(?P<word>(?:\w{1,4}\.-?)*(?P<end>\w+))\.\s*$")
_FIRST_WORD = lazy(r"\s*(\w*)")
_CLOSING_MARKS = lazy(r"[*_]+\s*")
_BREAKS = [lazy(pattern) for pattern in (r"[.!?。]\S?\s", r"[;；]\s*", r"[,，、:]\s*", r"\s")]

Span = tuple[int, int]


def sentence_spans(text: str) -> Iterator[Span]:
    """Spans that together hold every visible character of one paragraph."""
    start = 0
    while start < len(text):
        window = text[start : start + _WINDOW]
        ends = _sentence_ends(window)
        if start + len(window) < len(text) and len(ends) > 1:
            ends.pop()  # the window may have truncated the last sentence
        base = start
        for end in ends:
            yield from bounded_spans(text, start, base + end)
            start = base + end


def bounded_spans(text: str, start: int, end: int) -> Iterator[Span]:
    """`text[start:end]` without outer spaces, split at its best breaks if it is too long."""
    while start < end:
        piece = text[start : min(end, start + _LONGEST_BYTES)]
        piece = piece.encode()[:_LONGEST_BYTES].decode(errors="ignore")
        if start + len(piece) < end:
            piece = piece[: _last_break(piece)]
        if visible := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            yield first, first + len(visible)
        start += len(piece)


def _sentence_ends(text: str) -> list[int]:
    language = language_of(text) if "." in text[:-1] else ENGLISH
    ends: list[int] = []
    start = 0
    for boundary in sentencex.get_sentence_boundaries(language.code, text)[:-1]:
        end = boundary["end_index"]
        if not text[end - 1 : end].isspace() and (marks := _CLOSING_MARKS.match(text, end)):
            end = marks.end()
        if language is not ENGLISH and _is_shortened(
            text[start:end], text[end : end + 20], language
        ):
            continue
        if start < end < len(text) and not _runs_on(text[start:end], text[end : end + 2]):
            ends.append(end)
            start = end
    return [*ends, len(text)]


def _runs_on(before: str, after: str) -> bool:
    if after[0] in ",;:)" or _INITIAL_OR_NUMBER.search(before[-12:]):
        return True
    is_dotted_name = before[-1] == "." and after[0].isascii() and after[0].isalnum()
    if is_dotted_name or _ABBREVIATION.search(before[-12:]):
        return True
    # Do not split "Panic! at the Disco", but do split text typed all in lower case.
    return after.islower() and before[0].isupper() and before.rstrip()[-1:] in '!?"”'


def _is_shortened(before: str, after: str, language: Language) -> bool:
    """Whether a full stop marks an abbreviation or an ordinal, outside English."""
    last, first = _LAST_WORD.search(before[-30:]), _FIRST_WORD.match(after)
    if not last or not first:
        return False
    if after.startswith("-") or (first[1].islower() and not before.islower()):
        return True
    if first[1].lower() in language.common and first[1][0].isupper() and len(last["end"]) != 1:
        return last["word"].istitle() and last["word"].lower() in language.abbreviations
    if last["end"].isdigit():
        is_ordinal = language.has_dotted_ordinals and last["word"].isdigit()
        return is_ordinal and len(last["word"]) <= 3 and first[1].lower() not in language.common
    if len(last["end"]) == 1:
        return first[1].lower() not in language.common
    return "." in last["word"] or last["word"].lower() in language.abbreviations


def _last_break(piece: str) -> int:
    for pattern in _BREAKS:
        if ends := [match.end() for match in pattern.finditer(piece, len(piece) // 3)]:
            return ends[-1]
    return len(piece)
