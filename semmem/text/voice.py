"""Telling what a user says in their own voice from what they paste, quote or have translated.

Text can be handed over in endless ways, so the test runs the other way: a statement is the user's
own only if all that leads up to it is plainly theirs. In doubt, it is not. English only.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from semmem.text.kinds import Role, standing_at, stated_kind
from semmem.text.patterns import lazy
from semmem.text.sentences import sentence_spans

# A longer message is taken for a document, unless it is all rules and preferences.
_MOST_OTHER_SENTENCES = 8
# In characters. A reply this short did no work on a text, so the text may be still to come.
_BRIEF_REPLY = 160

_OPENERS = lazy(
    r"(?:(?:[-*•]|\d+[.)]) +|(?:(?:hi|hello|hey)(?: \w+(?=[,.!]))?|thanks|thank you|ok|okay|yes|no|"
    r"oh|sure|great|good \w+(?=[,.!])|sorry|so|and|but|also|actually|by the way|btw|fyi|"
    r"(?:please )?remember(?: that)?|one more thing|for the record|about me)\b[,.!:]* *)*"
)
# Punctuation and markup that set text apart: a colon, quotation marks, a fence, a tag, a rule.
_SET_APART = lazy(r""":(?![\d/])|["“”„«»‹「『：`<>|#\[]|(?<!\w)['‘](?!\s)|---|===""")
_POINTER = lazy(
    r"\b(?:this|these|next|following|follows|below|above|here)\b"
    r"(?! (?:morning|evening|\w*day|week|weekend|month|year|time|spring|summer|autumn|winter)\b)"
)
_TEXT_WORK = lazy(
    r"\b(?:translat|proof-?read|re(?:writ|word|phras)|paraphras|summari[sz]|transcri|spell|gramma|"
    r"typo|past(?:e|ing)|quot|role-?play|pretend|repeat|edit(?:ing)?\b|mean(?:s|ing)?\b)"
)
_SPEECH = lazy(
    r"\b(?:says?|said|wrote|writes|written|reads|told|tells|texted|sent|copied|forwarded|according)\b"
)
_A_TEXT = lazy(
    r"\b(?:text|sentence|phrase|line|paragraph|passage|excerpt|message|e-?mail|letter|note|label|"
    r"sign|post|review|draft|version|lyric|example)s?\b"
)
_LANGUAGE = lazy(
    r"\b(?:in|into|to) (?:\w{3,}(?:ish|ese)|french|german|italian|dutch|russian|ukrainian|korean|"
    r"arabic|hindi|greek|latin|czech|hebrew|norwegian|thai)\b"
)
# An "it" that a request acts on, as in "Make it shorter".
_IT = lazy(r"(?<!keep) it\b")
_ABOUT_US = lazy(
    r"(?:i(?:'m| am)\b(?! \w+ing\b)|i (?:live|work (?:as|at|in|for))\b|my name\b|call me\b"
    r"|that\b|you(?:'re| are| were| keep)\b|your\b)"
)
_FIRST_PERSON = lazy(r"\b(?:i|we|me an?)\b")
# One who has come by something, or is composing it, may show it next.
_HAS_MATERIAL = lazy(r"\b(?:got|found|received|saw|read|heard|help|writ|draft)")
_CLAUSE_START = lazy(r"(?:^|[,;]|\b(?:and|but|so|because|since|i think|\w+ly)) *$")
_CLAUSE_END = lazy(r"[,;(—–?]| - |->|$")
_MANY = lazy(r"\b(?:each|every|everything|anything|whatever|these|some|few|several)\b")
_FINISHED = lazy(r"(?:ok(?:ay)?\W+)?(?:stop|enough|thanks|thank you|that's (?:all|it))\b")


class Said(NamedTuple):
    role: Role
    text: str


class Conversation:
    """Messages as they were sent, with their markup, oldest first."""

    def __init__(self, messages: Sequence[Said]) -> None:
        plain = [Said(role, text.casefold().replace("’", "'").strip()) for role, text in messages]
        self._unprompted = [(_words(text), text) for text in _unprompted(plain)]

    def is_own(self, statement: str) -> bool:
        """Whether the user said these words for themselves, in any of their messages."""
        wanted = _words(statement.casefold())
        holders = (text for words, text in self._unprompted if wanted in words)
        return any(wanted in _words(" ".join(_own_sentences(text))) for text in holders)


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text)), ""])


def _unprompted(messages: Sequence[Said]) -> Iterator[str]:
    """The user's messages, less those that the messages around them show to be material."""
    last, reply, is_series = "", None, False
    for at, (role, text) in enumerate(messages):
        if role != "user":
            reply = text
            continue
        is_series = is_series and not _FINISHED.match(text)
        added = "".join(each.text for each in messages[at + 1 : at + 2] if each.role == "user")
        is_referred_to = _TEXT_WORK.search(added) and not _SET_APART.search(added)
        if not (is_series or is_referred_to or _announces(last, reply)):
            yield text
        if _TEXT_WORK.search(text) and _MANY.search(text) and not _holds_material(text):
            is_series = True
        last, reply = text, None


def _announces(message: str, reply: str | None) -> bool:
    """Whether the user's next message is to bring the text that this one speaks of."""
    if message.endswith((":", "：")) or (reply and re.search(r"\bpaste\b", reply)):
        return True
    if _holds_material(message) or standing_at(message) == 0:
        return False
    if reply is None:
        return _speaks_of_text(message)
    if len(reply) > _BRIEF_REPLY:
        return False
    is_asked_for = reply.endswith("?") and _refers_back(message)
    return is_asked_for or any(sign.search(message) for sign in (_TEXT_WORK, _A_TEXT, _LANGUAGE))


def _holds_material(message: str) -> bool:
    return bool(_SET_APART.search(message.rstrip(":："))) or "\n" in message


def _speaks_of_text(words: str) -> bool:
    return any(sign.search(words) for sign in (_POINTER, _TEXT_WORK, _SPEECH, _A_TEXT, _LANGUAGE))


def _own_sentences(message: str) -> Iterator[str]:
    sentences = [
        (number, line[start:end])
        for number, line in enumerate(message.splitlines())
        for start, end in sentence_spans(line)
    ]
    bare = [_OPENERS.sub("", sentence, count=1) for _, sentence in sentences]
    others = [at for at, each in enumerate(bare) if each and not _is_standing(each)]
    if len(others) > _MOST_OTHER_SENTENCES:
        return
    for at, (line, sentence) in enumerate(sentences):
        # A rule shows no speaker, and pasted text often starts a line, so both need a surer lead.
        is_strict = stated_kind(bare[at], "user") == "rule"
        leads_up = all(
            _is_personal(bare[other], strict=is_strict or sentences[other][0] != line)
            for other in others
            if other < at
        )
        refers_back = any(_refers_back(bare[other]) for other in others if other > at)
        if leads_up and not refers_back and _stands_alone(bare[at]):
            yield sentence
        if bare[at].endswith(":"):
            return


def _is_standing(sentence: str) -> bool:
    return standing_at(sentence) is not None and _stands_alone(sentence)


def _stands_alone(sentence: str) -> bool:
    """Whether nothing within the sentence reports or frames what it states."""
    start = standing_at(sentence)
    if start is None:
        return not any(sign.search(sentence) for sign in (_SET_APART, _TEXT_WORK, _SPEECH))
    before, after = sentence[:start], _CLAUSE_END.split(sentence[start:], maxsplit=1)[-1]
    if _SET_APART.search(before) or _SPEECH.search(f"{before} {after}"):
        return False
    if sentence.startswith("from now on", start):  # the rule itself is on either side
        return not re.search(r"\b(?:how|what|translate)\b", before)
    if _speaks_of_text(before) or _TEXT_WORK.search(after) or _LANGUAGE.match(after.strip()):
        return False
    return bool(_CLAUSE_START.search(before))


def _is_personal(sentence: str, *, strict: bool) -> bool:
    """Whether it is plainly about the user or the assistant, and so introduces no other voice."""
    if _SET_APART.search(sentence) or _speaks_of_text(sentence):
        return False
    if _ABOUT_US.match(sentence):
        return True
    return (
        not strict and bool(_FIRST_PERSON.search(sentence)) and not _HAS_MATERIAL.search(sentence)
    )


def _refers_back(sentence: str) -> bool:
    """Whether it treats what came before as a text, or names its author."""
    if "remember" in sentence:
        return False
    if sentence.startswith(("—", "–", "--", "~")) or re.search(r"\bthat\W*$", sentence):
        return True
    if _IT.search(sentence) and not sentence.startswith(("i ", "i'", "we ")):
        return True
    return _speaks_of_text(re.sub(r"\ban? \w+", "", sentence))  # "an email" is a new one
