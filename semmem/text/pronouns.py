"""Whether a sentence stands alone, or takes its subject from what surrounds it."""

import re

from semmem.text.patterns import lazy

# English, German, French, Spanish, Italian, Portuguese, Dutch and Russian.
_OPENING_PRONOUN = lazy(
    r"""\W*(?:(?:it|its|he|she|they|his|her|their|this|these|those
    |er|sie|dies\w{0,2}|seine?|ihre?|il|ils|elle|elles|cela|él|ella|ellos|ellas|esto|esso|essa
    |ele|ela|eles|hij|zij|он|она|оно|они|это|его|её|их|es(?=\s+(?:ist|wurde|war|hat)))\b
    |[它他她这該该其彼そ])""",
    re.IGNORECASE | re.VERBOSE,
)
_POINTING_WORDS = frozenset(
    """i me my we our you your it its he him his she her they them their this that these those
    here there today yesterday tomorrow ich wir es er sie je nous il elle yo""".split()  # noqa: SIM905
)
_ARTICLES = frozenset(
    "the der die das le la les l el los las lo o os de het both each".split()  # noqa: SIM905
)
_ANSWERING = lazy(r"\d|n['’]t\b|\b(?:yes|no|not|never|stop|i|we|my)\b", re.IGNORECASE)
_WORD = lazy(r"[^\W_]+")
# A sentence of this many words is specific enough to mean the same in any source.
_DISTINCTIVE_WORDS = 14


def opens_with_pronoun(sentence: str) -> bool:
    match = _OPENING_PRONOUN.match(sentence)
    return match is not None and match[0].strip() != "IT"


def is_interjection(sentence: str) -> bool:
    """Whether `sentence` is a short exclamation with no information, such as "Wow, nice!"."""
    return len(sentence) <= 16 and sentence.endswith("!") and not _ANSWERING.search(sentence)


def points_elsewhere(sentence: str) -> bool:
    """Whether a pronoun comes before any name that it could stand for."""
    if opens_with_pronoun(sentence):
        return True
    for position, word in enumerate(_WORD.findall(sentence[:200])[:8]):
        if word.casefold() in _POINTING_WORDS:
            return position < 5 and not (position and word in ("that", "this"))
        if position and word[0].isupper():
            return False
    return False


def lacks_subject(sentence: str) -> bool:
    """Whether `sentence` names no specific subject, as in "The museum opened in 1998."."""
    found: list[str] = _WORD.findall(sentence)
    if len(found) >= _DISTINCTIVE_WORDS or len(sentence.encode()) >= 9 * _DISTINCTIVE_WORDS:
        return False
    if len(found) < 3 or not sentence.rstrip("\"'”’)").endswith((".", "!", "?", "。")):
        return True
    first = found[0].casefold()
    if first in _ARTICLES:
        return first != "the" or (found[1].islower() and not found[2].istitle())
    return first in _GENERIC_OPENINGS or first.endswith("ed") or first.isdigit()


_GENERIC_OPENINGS = frozenset(
    """in on at as by for since after before however also admission entry tickets prices price
    revenue sales profit profits shares construction attendance shipping opening""".split()  # noqa: SIM905
)
