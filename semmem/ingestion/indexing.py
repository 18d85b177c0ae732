"""What a fact is found by: its keywords, and the text that is embedded for it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from semmem.ingestion.duplicates import fact_id
from semmem.ingestion.extraction import Statement
from semmem.language.claims import claim_of
from semmem.language.terms import terms
from semmem.store.captures import Capture
from semmem.store.ids import fingerprint
from semmem.store.occurrences import Occurrence
from semmem.times import day_in_words

_LONGEST_TITLE = 150


def occurrences_for(
    namespace: int,
    source: str,
    title: str | None,
    date: int | None,
    statements: Iterable[Statement],
) -> list[Occurrence]:
    """Rows for `statements`, with ids that count from 0 until they are given a capture."""
    day = None if date is None else day_in_words(date)
    rows = []
    previous = ""
    for position, statement in enumerate(statements):
        context = _context_terms(title, day, statement.heading, statement.speaker)
        own, names = terms(statement.text), terms(" ".join(statement.names))
        claim = claim_of(own)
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
                claim=fingerprint(claim, statement.speaker) if claim else None,
            )
        )
        previous = statement.text
    return rows


def embedded_text(capture: Capture, row: Occurrence) -> str:
    # No date: an unchanged sentence in a new version of its page then needs no new vector.
    title = (capture.title or "")[:_LONGEST_TITLE]
    return ": ".join(filter(None, (title, row.heading, row.speaker, row.text)))


@lru_cache(maxsize=256)
def _context_terms(*context: str | None) -> list[str]:
    return terms(" ".join(part[: 3 * _LONGEST_TITLE] for part in context if part))
