"""`remember` and `forget`, which may close a sentence that so far only a thread holds."""

from semmem.ingest.blocks import Note
from semmem.ingest.pipeline import Details
from semmem.ingest.remember import prepare_note, write_note
from semmem.ingest.session import Session
from semmem.records import Fact
from semmem.threads.thread import Thread
from semmem.upkeep import decay, withdrawing


def remember(
    session: Session, text: str, note: Note, details: Details, replaces: str | Fact | None
) -> Fact:
    batch = prepare_note(session.scope, text, note, details)  # a refused note must end no thread
    if replaces is not None:
        _end_threads_saying(session, replaces)
    fact, capture = write_note(session.scope, batch, replaces)
    session.embed_now([capture])
    session.wrote()
    return fact


def forget(session: Session, fact: str | Fact | None) -> list[Fact]:
    if fact is None:
        closed = decay.forget(session.scope)
    else:
        _end_threads_saying(session, fact)
        closed = withdrawing.forget(session.scope, fact)
    session.wrote()
    return closed


def _end_threads_saying(session: Session, fact: str | Fact) -> None:
    """Only what is stored can be closed, and a later `end` would store it as current."""
    for name in withdrawing.threads_awaited(session.scope, fact):
        Thread(session, name, None).end()
