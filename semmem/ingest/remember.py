"""`remember`: one fact, as written."""

from typing import get_args

from semmem import checks, limits
from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document, Note
from semmem.ingest.own_output import without_own_output
from semmem.ingest.pipeline import Details, prepare
from semmem.ingest.write import Batch, write
from semmem.records import Fact, Kind
from semmem.retrieve.facts import facts_at
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.tables import notes, occurrences
from semmem.text.policy import refuse_secrets
from semmem.upkeep import closing
from semmem.upkeep.withdrawing import statements_named

_LONGEST_KEY = 200


def prepare_note(scope: Scope, text: str, note: Note, details: Details) -> Batch:
    kind, importance, key = note
    text = checks.text(text, "text", limits.FACT_CHARACTERS)
    if kind not in get_args(Kind):
        raise InputError(f"kind must be one of {', '.join(get_args(Kind))}, not {kind!r}.")
    key = None if key is None else checks.text(key, "key", _LONGEST_KEY)
    refuse_secrets(scope.policy, f"{key}: {text}" if key else text)
    if not without_own_output(scope, text).strip():
        raise InputError("This text came from the memory, so it is already stored.")
    note = Note(kind, checks.fraction(importance, "importance"), key)
    document = Document([Block(text)], text, partial=True, origin="note", note=note)
    return prepare(scope, document, details)


def write_note(
    sql: Sql, scope: Scope, batch: Batch, replaces: str | Fact | None
) -> tuple[Fact, int]:
    """Returns the fact and its capture's id."""
    replaced = []
    if replaces is not None:
        replaced = statements_named(sql, scope.namespace, replaces, scope.now())
    (capture,) = write(sql, scope, batch).captures
    (row,) = occurrences.of_capture(sql, capture.id)
    notes.give_name(sql, row)
    replaced = closing.with_spoken_quotes(sql, replaced)
    closing.replace(sql, replaced, row, capture.valid_from, scope.now(), "replaced")
    closing.settle_key(sql, row, capture.valid_from, scope.now())
    return facts_at(sql, occurrences.of_capture(sql, capture.id), scope.now())[0], capture.id
