"""From statements to the rows that store them, with their keywords and fact ids."""

from collections.abc import Iterable
from functools import lru_cache

from semmem.ingest.blocks import Document
from semmem.ingest.split import Statement
from semmem.store.fact_ids import fact_id
from semmem.store.ids import fingerprint
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.claims import claim_of
from semmem.text.terms import terms
from semmem.text.times import day_in_words


def as_occurrences(
    namespace: int, about: Document | Capture, statements: Iterable[Statement]
) -> list[Occurrence]:
    """A row for each statement, with its keywords. Duplicates get the same `fact` id."""
    source, title = str(about.source), about.title
    its_day = None if about.date is None else day_in_words(about.date)
    times = about.times if isinstance(about, Document) else ()
    rows = []
    previous: list[str] = []
    for position, statement in enumerate(statements):
        said_at = times[statement.turn] if times and statement.turn is not None else None
        day = its_day if said_at is None else day_in_words(said_at)
        context = _context_terms(title, day, statement.heading, statement.speaker)
        own = terms(statement.text)
        added = [*terms(" ".join(statement.names)), *context] if statement.names else context
        claim = "" if statement.type in ("code", "line") else claim_of(own)
        row = Occurrence(
            id=position,
            namespace=namespace,
            fact=0,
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
            terms=" ".join(dict.fromkeys(own + added) if added else own),
            type=statement.type,
            line=statement.line,
            layout=statement.layout,
            twin=statement.twin,
            said_at=said_at,
            claim=fingerprint(claim, statement.speaker) if claim else None,
        )
        rows.append(row._replace(fact=fact_id(source, title, row, previous)))
        previous.append(statement.text)
    return rows


@lru_cache(maxsize=256)
def _context_terms(*context: str | None) -> list[str]:
    return terms(" ".join(part[:450] for part in context if part))
