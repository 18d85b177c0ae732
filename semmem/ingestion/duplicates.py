"""When two statements are one fact.

Cosine cannot tell: "$4.2 billion" and "$4.7 billion" are nearly the same vector. So only the
same words merge, and only when they are about the same thing.
"""

from __future__ import annotations

import re
import unicodedata

from semmem.ingestion.extraction import Statement
from semmem.language.reference import lacks_subject, opens_with_pronoun, points_elsewhere
from semmem.store.ids import fingerprint

TYPOGRAPHY = str.maketrans(
    {**dict.fromkeys("‘’‚‛", "'"), **dict.fromkeys("“”„«»", '"'), **dict.fromkeys("‐‑‒–—−", "-")}
    | {"…": "...", "\u200b": ""}
)
_SPACE_BEFORE_STOP = re.compile(r" (?=[,.;:!?](?: |$))")


def normal_form(text: str) -> str:
    # NFC, since NFKC would make 10² the same as 102.
    plain = unicodedata.normalize("NFC", text).translate(TYPOGRAPHY).casefold()
    return _SPACE_BEFORE_STOP.sub("", " ".join(plain.split())).removesuffix(".")


def fact_id(
    namespace: int, source: str, title: str | None, statement: Statement, previous: str
) -> int:
    """Equal for statements that are one fact. `previous` is the sentence before this one."""
    text = statement.text
    about: tuple[object, ...] = ()
    if opens_with_pronoun(text) or (statement.speaker and lacks_subject(text)):
        about = (source, statement.heading, normal_form(previous))
    elif points_elsewhere(text):
        about = (source, statement.heading)
    elif statement.origin == "source" and lacks_subject(text):
        about = (normal_form(title or "") or source, statement.heading)
    return fingerprint(
        "fact", namespace, normal_form(text), statement.speaker, statement.key, *about
    )
