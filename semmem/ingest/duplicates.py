"""Deduplication: decides which statements are the same fact.

Only the same words about the same subject merge. Cosine similarity cannot decide this, since
"$4.2 billion" and "$4.7 billion" have nearly the same vector.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from semmem.ingest.blocks import Document
from semmem.ingest.split import Statement
from semmem.store.ids import fingerprint
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.claims import claim_of
from semmem.text.pronouns import lacks_subject, opens_with_pronoun, points_elsewhere
from semmem.text.terms import terms
from semmem.text.times import day_in_words

TYPOGRAPHY = str.maketrans(
    {**dict.fromkeys("‘’‚‛", "'"), **dict.fromkeys("“”„«»", '"'), **dict.fromkeys("‐‑‒–—−", "-")}
    | {"…": "...", "\u200b": ""}
)
_SPACE_BEFORE_STOP = re.compile(r" (?=[,.;:!?](?: |$))")


def as_occurrences(
    namespace: int, about: Document | Capture, statements: Iterable[Statement]
) -> list[Occurrence]:
    """A row for each statement, with its keywords. Duplicates get the same `fact` id."""
    source, title = str(about.source), about.title
    day = None if about.date is None else day_in_words(about.date)
    rows = []
    previous: list[str] = []
    for position, statement in enumerate(statements):
        context = _context_terms(title, day, statement.heading, statement.speaker)
        own = terms(statement.text)
        names = terms(" ".join(statement.names)) if statement.names else []
        claim = "" if statement.type in ("code", "line") else claim_of(own)
        rows.append(
            Occurrence(
                id=position,
                namespace=namespace,
                fact=fact_id(namespace, source, title, statement, previous),
                origin=statement.origin,
                text=statement.text,
                quote=statement.quote,
                span_start=statement.start,
                span_end=statement.end,
                block=statement.block,
                block_size=statement.block_size,
                antecedent=statement.antecedent,
                heading=statement.heading,
                page=statement.page,
                speaker=statement.speaker,
                role=statement.role,
                kind=statement.kind,
                importance=statement.importance,
                key=statement.key,
                names="\n".join(statement.names) or None,
                terms=" ".join(dict.fromkeys([*own, *names, *context])),
                type=statement.type,
                line=statement.line,
                layout=statement.layout,
                twin=statement.twin,
                claim=fingerprint(claim, statement.speaker) if claim else None,
            )
        )
        previous.append(statement.text)
    return rows


def normal_form(text: str) -> str:
    """`text` without differences of spacing and typography. Case counts: 5 mW is not 5 MW."""
    # NFC, since NFKC would make 10² the same as 102.
    plain = text if text.isascii() else unicodedata.normalize("NFC", text).translate(TYPOGRAPHY)
    return _SPACE_BEFORE_STOP.sub("", " ".join(plain.split())).removesuffix(".")


def fact_id(
    namespace: int,
    source: str,
    title: str | None,
    statement: Statement | Occurrence,
    earlier: Sequence[str],
    form: Callable[[str], str] = normal_form,
) -> int:
    """A hash that duplicate statements share. `earlier` holds the preceding statements' texts."""
    text = statement.text
    if statement.type != "prose":
        return fingerprint(
            statement.type, namespace, text, statement.speaker, source, statement.heading
        )
    about: tuple[object, ...] = ()
    if opens_with_pronoun(text) or (statement.speaker and lacks_subject(text)):
        about = (source, statement.heading, form(earlier[-1] if earlier else ""))
    elif statement.antecedent and form is normal_form:
        about = (source, statement.heading, form(earlier[-statement.antecedent]))
    elif points_elsewhere(text):
        about = (source, statement.heading)
    elif statement.origin == "source" and lacks_subject(text):
        about = (form(title or "") or source, statement.heading)
    return fingerprint("fact", namespace, form(text), statement.speaker, statement.key, *about)


@lru_cache(maxsize=256)
def _context_terms(*context: str | None) -> list[str]:
    return terms(" ".join(part[:450] for part in context if part))
