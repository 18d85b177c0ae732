"""`remember` and `forget`, which may close a sentence that so far only a thread holds."""

from collections.abc import Iterator
from contextlib import contextmanager

from semmem.errors import StoreError
from semmem.ingest.blocks import Note
from semmem.ingest.pipeline import Details
from semmem.ingest.remember import prepare_note, write_note
from semmem.ingest.session import Session
from semmem.records import Fact
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.tables import threads
from semmem.store.tables.threads import MessageRow
from semmem.text.names import words
from semmem.threads.ending import Ending
from semmem.upkeep import decay, withdrawing


def remember(
    session: Session, text: str, note: Note, details: Details, replaces: str | Fact | None
) -> Fact:
    batch = prepare_note(session.scope, text, note, details)
    with _having_ended_threads(session, replaces) as sql:
        fact, capture = write_note(sql, session.scope, batch, replaces)
    session.embed_now([capture])
    session.wrote()
    return fact


def forget(session: Session, fact: str | Fact | None) -> list[Fact]:
    if fact is None:
        closed = decay.forget(session.scope)
    else:
        with _having_ended_threads(session, fact) as sql:
            closed = withdrawing.forget(sql, session.scope, fact)
    session.wrote()
    return closed


@contextmanager
def _having_ended_threads(session: Session, fact: str | Fact | None) -> Iterator[Sql]:
    """A transaction that first ends the threads which have said `fact` since their last end.

    Only what is stored can be closed, and a later end would store it as current. If the call is
    then refused, the ends are undone with it.
    """
    scope, stored = session.scope, []
    endings = [] if fact is None else [*_saying(scope, fact)]
    with scope.write() as sql:
        for ending in endings:
            current = threads.find(sql, scope.namespace.id, ending.thread.name)
            if not (written := current and ending.write(sql, scope, current)):
                raise StoreError("An erasure has just changed a thread that says this; try again.")
            stored.append(written)
        yield sql
    for written in stored:
        session.finish(written)


def _saying(scope: Scope, fact: str | Fact) -> Iterator[Ending]:
    with scope.read() as sql:
        wanted = withdrawing.sentences_named(sql, scope.namespace, fact)
        waiting = threads.not_ended(sql, scope.namespace.id) if wanted else []
        unended = [(each, threads.messages(sql, each, each.ingested_to)) for each in waiting]
    for thread, said in unended:
        if any(_may_say(message, sentence) for message in said for sentence in wanted):
            ending = Ending.of(scope, thread, said)
            rows = (row for draft in ending.batch.drafts for row in draft.rows)
            if any(withdrawing.says(row, wanted) for row in rows):
                yield ending


def _may_say(message: MessageRow, sentence: str) -> bool:
    """A quick test. Only the readers know a message's sentences, since they drop its markup."""
    letters = "".join(words(f"{message.speaker or message.role} {message.content}"))
    return all(word in letters for word in words(sentence))
