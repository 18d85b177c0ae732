"""Taking a question apart: its clauses, the items of its lists, and what it asks about them."""

import re
from collections.abc import Collection

from semmem.text.terms import whole_terms

_ASKING = r"(?:what|which|who|whom|whose|when|where|why|how)\b"
_CLAUSE_BREAK = re.compile(
    rf"(?<=[?？])\s+|(?<=？)|;\s+"
    rf"|,? and (?={_ASKING})|, (?={_ASKING}.*\band {_ASKING})",
    re.IGNORECASE,
)
_ITEM_BREAK = re.compile(r"\s*[,;:?]\s*(?:and |or )?| (?:and|or|with|vs\.?|versus) ")
_SOURCES = r"(?:papers|documents|articles|studies|sources|reports|files|PDFs)"
_SOURCE = r"(?:paper|document|article|study|report)\b"
_JOINT = r"(?:,? (?:and|or|with|vs\.?|versus) |, )"
_ALL_SOURCES = re.compile(
    rf"\b(?:(?:each|all|both)(?: of)? (?:the |these |those )?|(?:the|these|those) )"
    rf"(?:\w+ ){{0,2}}?{_SOURCES}\b['’]?"
    rf"|\b(?:each|every|which) {_SOURCE}"
    r"|(?:across )?\ball (?:of them|three|four|five)(?=\W*$| (?:on|in|by)\b)"
    r"|(?<=compare )(?:them|these)\b",
    re.IGNORECASE,
)
_COMPARING = re.compile(
    r"\b(?:compare[sd]?|comparison|contrast|differ(?:s|ences?)?|summari[sz]e"
    r"|versus|vs|in terms of)\b",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(r"\b(?:it|its|they|them|their|each|both|he|she|his|her)\b", re.IGNORECASE)


def clauses(question: str) -> list[str]:
    """The separate things that it asks, as in "When was it built, and who paid?"."""
    found = (clause.strip(" ,") for clause in _CLAUSE_BREAK.split(question))
    return [clause for clause in found if clause]


def items(text: str) -> list[str]:
    return [item for item in _ITEM_BREAK.split(text) if keywords(item)]


def keywords(text: str) -> set[str]:
    return set(whole_terms(_COMPARING.sub(" ", text)))


def is_about_all_sources(question: str) -> bool:
    """As in "How do the three papers differ?"."""
    return bool(_ALL_SOURCES.search(question))


def compares(question: str) -> bool:
    return bool(_COMPARING.search(question))


def refers_back(clause: str) -> bool:
    return bool(_REFERS_BACK.search(clause))


def without(text: str, phrases: Collection[str]) -> str:
    """`text` without these items of a list, and without the commas and articles around them."""
    listed = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))
    item = rf"(?:\b[Tt]he )?[\"“]?(?<!\w)(?:{listed})(?!\w)[\"”]?(?: {_SOURCE})?"
    return re.sub(rf"{item}(?:{_JOINT}{item})*", "they", text) if phrases else text


def bare_name(thing: str) -> str:
    """As "Facebook", of "the Facebook study"."""
    return re.sub(rf"^[Tt]he | {_SOURCE}$", "", thing)


def aspect(question: str) -> str:
    """What is asked of each source, without the words that ask to compare them."""
    return " ".join(_COMPARING.sub(" ", _ALL_SOURCES.sub("they", question)).split()).strip(" ,:;.")
