"""From statements to the rows that store them, with their keywords and fact ids."""

from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import groupby
from operator import attrgetter

from semmem.ingest.blocks import Document
from semmem.ingest.split import Statement
from semmem.store.fact_ids import fact_id, literal_ids
from semmem.store.ids import fingerprint
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.claims import claim_of
from semmem.text.terms import terms
from semmem.text.times import day_in_words

_SETTING = attrgetter("type", "heading", "speaker", "turn", "names")
# valid_to, closed_at, closed_because and replaced_by
_NOT_CLOSED = (None, None, None, None)


def as_occurrences(
    namespace: int, about: Document | Capture, statements: Iterable[Statement]
) -> list[Occurrence]:
    """A row for each statement, with its keywords. Duplicates get the same `fact` id."""
    source, title = str(about.source), about.title
    its_day = None if about.date is None else day_in_words(about.date)
    times = about.times if isinstance(about, Document) else ()
    own_terms = cache(_spaced_terms)  # a log has many of its lines more than once
    rows: list[Occurrence] = []
    previous: list[str] = []
    for (type, heading, speaker, turn, names), alike in groupby(statements, _SETTING):
        said_at = times[turn] if times and turn is not None else None
        day = its_day if said_at is None else day_in_words(said_at)
        added = [*terms(" ".join(names)), *_context_terms(title, day, heading, speaker)]
        named = "\n".join(names) or None
        id_of = None if type == "prose" else literal_ids(namespace, source, type, speaker, heading)
        for each in alike:
            own = own_terms(each.text)
            claim = "" if type in ("code", "line") else claim_of(own.split())
            # By position, since so many keyword arguments take three times as long.
            row = Occurrence(
                len(rows),
                namespace,
                id_of(each.text) if id_of else 0,
                each.origin,
                each.text,
                each.quote,
                each.start,
                each.end,
                each.block,
                each.block_size,
                each.antecedent,
                heading,
                each.page,
                speaker,
                each.kind,
                each.importance,
                each.key,
                named,
                " ".join(dict.fromkeys(own.split() + added)) if added else own,
                fingerprint(claim, speaker) if claim else None,
                *_NOT_CLOSED,
                each.role,
                type,
                each.line,
                each.layout,
                each.twin,
                None,  # appended_at
                said_at,
            )
            rows.append(row if id_of else row._replace(fact=fact_id(source, title, row, previous)))
            previous.append(each.text)
    return rows


def _spaced_terms(text: str) -> str:
    return " ".join(terms(text))


@lru_cache(maxsize=256)
def _context_terms(*context: str | None) -> list[str]:
    return terms(" ".join(part[:450] for part in context if part))
