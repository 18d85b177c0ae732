"""Extraction by a chat model: one call for each chunk, and only checked facts are kept."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from semmem.ingest.distil.replacements import close_replaced, line, near_statements
from semmem.ingest.distil.verify import Passage, grounded
from semmem.ingest.duplicates import as_occurrences
from semmem.ingest.write import Batch, Draft, write
from semmem.models.chat import ChatModel, Prompt, Reply, instructions, strict_object
from semmem.models.replies import listed
from semmem.records import Kind
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.ids import FIRST_DISTILLED, capture_of, id_range, occurrence_id
from semmem.store.tables import captures, jobs, occurrences, settings
from semmem.store.tables.jobs import Job
from semmem.store.tables.occurrences import Occurrence
from semmem.text.times import day_in_words, iso_day

_MAX_TOKENS = 1_600
_MOST_FACTS = 40
# The quote comes first, so that the model writes each fact after its evidence.
_FIELDS: dict[str, dict[str, Any]] = {
    "quote": {"type": "string"},
    "text": {"type": "string"},
    "kind": {"type": "string", "enum": [*get_args(Kind)]},
    "importance": {"type": "number"},
    "names": {"type": "array", "items": {"type": "string"}},
}


def distil(scope: Scope, model: ChatModel, job: Job) -> None:
    with scope.read() as sql:
        passage = _passage(sql, job)
        near = near_statements(sql, passage.sentences) if passage and passage.is_spoken else []
    items: list[Any] = []
    if passage:
        subject = f"{passage.context}\n{passage.text}"
        shown = {row.id for row in (*passage.sentences, *near)}
        prompt = _prompt(passage, near)
        items = scope.meter.ask(model, "extraction", prompt, _facts, shown, subject)
    with scope.write() as sql:
        # The text is read again, since some of it may have been erased while the model worked.
        if jobs.finish(sql, job) and (passage := _passage(sql, job)):
            stored = _store(sql, scope, capture_of(job.first_id), passage, items)
            statements = [*near, *(row for row, _ in stored), *passage.sentences]
            for row, item in stored:
                close_replaced(sql, row, item.get("replaces"), statements, scope.now())


def _prompt(passage: Passage, near: Sequence[Occurrence]) -> Prompt:
    system, fields = instructions("extract"), _FIELDS
    if passage.is_spoken:
        system += "\n" + instructions("replace")
        fields = fields | {"replaces": {"type": ["string", "null"]}}
    earlier = "".join(f"\n- {line(row)}" for row in near)
    parts = (passage.context, near and f"Earlier statements:{earlier}", f"Passage:\n{passage.text}")
    schema = strict_object(facts={"type": "array", "items": strict_object(**fields)})
    return Prompt(system, "\n\n".join(str(part) for part in parts if part), _MAX_TOKENS, schema)


def _facts(reply: Reply) -> list[Any]:
    return listed(reply.text, "facts", "quote")[:_MOST_FACTS]


def _passage(sql: Sql, job: Job) -> Passage | None:
    sentences = occurrences.between(sql, job.first_id, job.last_id)
    if not sentences:
        return None
    first = sentences[0]
    capture = captures.by_id(sql, [first.capture])[first.capture]
    date = capture.date if first.said_at is None else first.said_at
    shown = {
        "Title": capture.title,
        "Date": None if date is None else f"{day_in_words(date)} ({iso_day(date)})",
        "Section": first.heading,
        "First speaker": first.speaker,
    }
    return Passage(
        captures.excerpt(sql, capture.id, first.span_start, sentences[-1].span_end),
        first.span_start,
        sentences,
        "\n".join(f"{name}: {value}" for name, value in shown.items() if value),
    )


def _store(
    sql: Sql, scope: Scope, capture_id: int, passage: Passage, items: Sequence[Any]
) -> list[tuple[Occurrence, Any]]:
    """Verify and store the model's facts. Returns each stored row with its item from the reply."""
    capture = captures.by_id(sql, [capture_id])[capture_id]
    checked = [grounded(item, passage) for item in items]
    settings.add_to_counter(sql, scope.namespace.id, "rejected", checked.count(None))
    distilled = occurrences.between(
        sql, occurrence_id(capture_id, FIRST_DISTILLED), id_range(capture_id)[1]
    )
    known = {row.text for row in distilled}
    kept = {
        each.text: (each, item)
        for each, item in zip(checked, items, strict=True)
        if each and each.text not in known and scope.policy.redact(each.text) == each.text
    }
    statements = [statement for statement, _ in kept.values()]
    rows = as_occurrences(scope.namespace.id, capture, statements)
    # Ranking treats adjacent ids as neighbouring sentences, so space extracted facts' ids by 2.
    spaced = [row._replace(id=2 * row.id) for row in _timed_as_their_quotes(rows, passage)]
    written = write(sql, scope, Batch([Draft(capture, spaced)]))
    return [(row, kept[row.text][1]) for row in written.rows]


def _timed_as_their_quotes(rows: Sequence[Occurrence], passage: Passage) -> Iterator[Occurrence]:
    for row in rows:
        quoted = next(each for each in passage.sentences if each.span_end > row.span_start)
        yield row._replace(
            said_at=quoted.said_at,
            valid_to=quoted.valid_to,
            closed_at=quoted.closed_at,
            closed_because=quoted.closed_because,
            replaced_by=quoted.replaced_by,
        )
