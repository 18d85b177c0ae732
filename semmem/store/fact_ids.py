"""A fact's id, which decides which statements are the same fact.

Only the same words about the same subject merge. Cosine similarity cannot decide this, since
"$4.2 billion" and "$4.7 billion" have nearly the same vector.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence

from semmem.store.db.protocol import Sql
from semmem.store.ids import fingerprint, framed, hashed
from semmem.store.tables.occurrences import Occurrence
from semmem.text.pronouns import lacks_subject, opens_with_pronoun, points_elsewhere

TYPOGRAPHY = str.maketrans(
    {**dict.fromkeys("‘’‚‛", "'"), **dict.fromkeys("“”„«»", '"'), **dict.fromkeys("‐‑‒–—−", "-")}
    | {"…": "...", "\u200b": ""}
)
_SPACE_BEFORE_STOP = re.compile(r" (?=[,.;:!?](?: |$))")


def normal_form(text: str) -> str:
    """`text` without differences of spacing and typography. Case counts: 5 mW is not 5 MW."""
    # NFC, since NFKC would make 10² the same as 102.
    plain = text if text.isascii() else unicodedata.normalize("NFC", text).translate(TYPOGRAPHY)
    return _SPACE_BEFORE_STOP.sub("", " ".join(plain.split())).removesuffix(".")


def fact_id(source: str, title: str | None, row: Occurrence, earlier: Sequence[str]) -> int:
    """A hash that duplicate statements share. `earlier` holds the preceding statements' texts."""
    text = row.text
    if row.type != "prose":
        return literal_ids(row.namespace, source, row.type, row.speaker, row.heading)(text)
    about: tuple[object, ...] = ()
    if opens_with_pronoun(text) or (row.speaker and lacks_subject(text)):
        about = (source, row.heading, normal_form(earlier[-1] if earlier else ""))
    elif row.antecedent:
        about = (source, row.heading, normal_form(earlier[-row.antecedent]))
    elif points_elsewhere(text):
        about = (source, row.heading)
    elif row.origin == "source" and lacks_subject(text):
        about = (normal_form(title or "") or source, row.heading)
    return fingerprint("fact", row.namespace, normal_form(text), row.speaker, row.key, *about)


def literal_ids(
    namespace: int, source: str, type: str, speaker: str | None, heading: str | None
) -> Callable[[str], int]:
    """Gives the id of any text but prose in one place. Only the very same text shares it."""
    before, after = framed(type, namespace), framed(speaker, source, heading)
    return lambda text: hashed(before + framed(text) + after)


def with_kept_ids(sql: Sql, namespace: int, rows: Sequence[Occurrence]) -> Sequence[Occurrence]:
    """`rows`, where a fact that was first stored under another id has that id again."""
    if not sql.one("SELECT 1 FROM kept_ids WHERE namespace = ? LIMIT 1", namespace):
        return rows
    statement = "SELECT computed, fact FROM kept_ids WHERE namespace = ? AND computed IN [?]"
    kept: dict[int, int] = dict(sql.all(statement, namespace, [row.fact for row in rows]))
    return [row._replace(fact=kept.get(row.fact, row.fact)) for row in rows]


def clear_kept_ids(sql: Sql, namespace: int) -> None:
    sql.run("DELETE FROM kept_ids WHERE namespace = ?", namespace)
