"""Text to keyword terms. Stored text and queries go through the same function."""

import re
import threading
from functools import lru_cache

import Stemmer

from semmem.text.patterns import lazy
from semmem.text.unicode import normalized

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: words there have no spaces around them.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff"
    "\uac00-\ud7af"
)
_INDIC_SIGNS = "\u0900-\u0963\u0966-\u0dff"  # `\w` leaves out their vowel signs
_WORD = rf"(?:[^\W_{UNSPACED}]|[{_INDIC_SIGNS}])+"
_JOINED = r"{0}(?:[-_./:]{0})*(?:\+\+|#(?!\w))?"
_TOKEN = lazy(f"([{UNSPACED}]+)|({_JOINED.format(_WORD)})")
# The same for ASCII. It compiles and matches several times as fast.
_ASCII_TOKEN = lazy(_JOINED.format("[a-zA-Z0-9]+"))
# Most runs are this simple, and need none of the rules for identifiers or other scripts.
_PLAIN_WORD = lazy(r'[("]*([A-Z]?[a-z]{1,40})[)",.;:]*')
_JOINERS = str.maketrans("-./:", "____")
_ACCENTS = lazy("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200c\u200d]")
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–", "-"))
_HUMP = lazy(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LONGEST_TERM = 80
_LONGEST_CACHED = 120
_PREFIX_LENGTH = 5

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being between both
    but by can could d did do does doing during each for from had has have having he her here
    hers him his how i if in into is it its just ll m many me much my of on or other our re s
    she should so some such t than that the their them then there these they this those through
    to too us ve very was we were what when where which while who whom whose why will with would
    you your""".split()  # noqa: SIM905
)

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def fold(text: str) -> str:
    """`text` without accents or typographic variants."""
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", normalized("NFKD", text))
    return normalized("NFC", bare).translate(_DASHES)


def terms(text: str) -> list[str]:
    """The distinct terms of `text`, in order."""
    found: list[str] = []
    for run in text.split():
        found += _known_terms(run) if len(run) <= _LONGEST_CACHED else _terms_of(run)
    return [*dict.fromkeys(found)]


def whole_terms(text: str) -> list[str]:
    """Those of its terms that are whole words."""
    return [term for term in terms(text) if not is_loose(term)]


def _terms_of(run: str) -> tuple[str, ...]:
    """The terms of a run of characters without white space."""
    if plain := _PLAIN_WORD.fullmatch(run):
        return _plain_terms(plain[1])
    found: list[str] = []
    if run.isascii():
        for word in _ASCII_TOKEN.findall(run):
            found += _word_terms(word[:1000])
        return tuple(found)
    for unspaced, word in _TOKEN.findall(fold(run)):
        if word:
            found += _word_terms(word[:1000])
        else:
            found += (unspaced[at : at + 2] for at in range(len(unspaced) - 1))
            found += (f"{sign}_" for sign in unspaced if len(unspaced) == 1 or sign >= "\u3400")
    return tuple(found)


_known_terms = lru_cache(maxsize=100_000)(_terms_of)


def as_words(code: str) -> str:
    """Code as plain words, for an embedder that knows prose: fetchRetry(x) is "fetch Retry x"."""
    return " ".join(re.findall(r"[^\W_]+", _HUMP.sub(" ", code)))


def is_loose(term: str) -> bool:
    """Whether `term` is only part of a word, and so weaker evidence than a whole one."""
    return term.endswith("_")


@lru_cache(maxsize=50_000)
def _word_terms(word: str) -> tuple[str, ...]:
    joined = word.replace("++", "plusplus").replace("#", "sharp").translate(_JOINERS)
    parts = joined.split("_")
    found = []
    if len(parts) > 1:  # an identifier such as CVE-2024-3094 is also a term as a whole
        whole = joined.casefold()
        found.append(whole[:_LONGEST_TERM])
        if word[0] in "vV" and word[1].isdecimal():  # v2.4.1 is 2.4.1
            found.append(whole[1:][:_LONGEST_TERM])
    for part in parts:
        found += _plain_terms(part)
    if word != word.lower():
        for part in filter(_HUMP.search, parts):
            for hump in _HUMP.split(part):
                found += _plain_terms(hump)
    return tuple(found)


@lru_cache(maxsize=50_000)
def _plain_terms(part: str) -> tuple[str, ...]:
    if part.isdecimal():
        return (part[:_LONGEST_TERM],)
    lowered, is_acronym = part.casefold(), len(part) > 1 and part.isupper()
    if not part or (lowered in STOP_WORDS and not is_acronym):
        return ()
    with _stemmer_lock:
        stem: str = _stemmer.stemWord(lowered)[:_LONGEST_TERM]
    # Add a prefix term, to match inflections in languages that the stemmer does not support.
    has_prefix = len(lowered) >= _PREFIX_LENGTH and lowered.isalpha()
    return (stem, f"{lowered[:_PREFIX_LENGTH]}_") if has_prefix else (stem,)
