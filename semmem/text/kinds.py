"""Classifies a chat sentence as a preference, a rule or a plain fact. English only."""

from typing import Literal, TypeAlias

from semmem.records import Kind
from semmem.text.patterns import lazy

Role: TypeAlias = Literal["user", "assistant", "tool"]

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("assistant", "model", "ai"), "assistant"),
    **dict.fromkeys(("tool", "function", "ipython"), "tool"),
}
_ADVERBS = (
    r"(?:(?:really|also|absolutely|just|much|generally|usually|still|do|do not|don't"
    r"|now|actually|currently|no longer) )*"
)
_PREFERENCE = lazy(
    rf"\b(?:i|we) {_ADVERBS}(?:like|love|prefer|enjoy|adore|hate|dislike|can't stand)\b"
    r"(?! (?:it|that|this|those|them|how|you|your|what)\b)"
    r"|\b(?:my|our) (?:least )?(?:favou?rite|preferred|preference)\b"
    r"|\b(?:i|we)(?:'d| would) (?:rather|prefer)\b"
    r"|\bi (?:don't|do not|never|no longer) (?:eat|drink)\b"
    r"|\bi(?:'m| am) (?:not |now |no longer )?(?:a )?(?:big |huge )?"
    r"(?:vegetarian|vegan|pescatarian|fan of)\b"
)
_RULE = lazy(
    r"^(?:(?:and|also|please),? )*(?:always|never|(?:don't|do not) ever) "
    r"(?!mind\b|been\b|good\b|great\b|nice\b|happy\b|here\b|a\b|thought\b|\w*[^\We]ed\b)"
    r"|\bfrom now on\b|^please (?:don't|do not) |^do not "
    r"|\b(?:you|we) (?:must|(?:should|are to) (?:always|never))\b(?! (?:be|have)\b)"
)
# One with no question mark is known by its word order.
_QUESTION = lazy(
    r"[?？؟]|^(?:who|what|when|where|why|how|which|is|are|does|did|can|could|should|would"
    r"|do(?! not))\b.*[^.!]$"
)


def role_of(name: str) -> Role:
    """Map a provider's role name to a `Role`. Unknown names count as "user"."""
    return _ROLES.get(name.casefold(), "user")


def stated_kind(sentence: str, role: Role | None) -> Kind:
    """Classify a sentence. Only a user's sentence can be a rule or a preference."""
    if role != "user" or sentence.endswith("?"):
        return "fact"
    plain = sentence.casefold().replace("’", "'")
    if _RULE.search(plain):
        return "rule"
    return "preference" if _PREFERENCE.search(plain) else "fact"


def standing_at(plain: str) -> int | None:
    """Where a rule or a preference starts in a case-folded sentence, if it has one."""
    matches = (pattern.search(plain) for pattern in (_RULE, _PREFERENCE))
    return min((match.start() for match in matches if match), default=None)


def without_stance(sentence: str) -> str:
    """What a rule or a preference is about: the sentence, less the words that make it one."""
    return _RULE.sub(" ", _PREFERENCE.sub(" ", sentence.casefold().replace("’", "'")))


def is_question(sentence: str) -> bool:
    return bool(_QUESTION.search(sentence.casefold()))
